package sim_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

const storeResult = "\nst.u32 [mine], r3;"

func TestWarpInstructions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		body string
		want func(lane uint32) uint32
	}{
		"shuffle down, with its predicate": {
			"shfl.sync.down.b32 r3|p0, r0, 3, 31, -1; @!p0 add.u32 r3, r3, 100;", func(l uint32) uint32 { return pick(l < 29, l+3, l+100) },
		},
		"shuffle up in eights": {"shfl.sync.up.b32 r3, r0, 2, 0x1800, -1;", func(l uint32) uint32 { return pick(l%8 < 2, l, l-2) }},
		"butterfly in place":   {"mov.u32 r3, r0; shfl.sync.bfly.b32 r3, r3, 5, 31, -1;", func(l uint32) uint32 { return l ^ 5 }},
		"index in sixteens":    {"shfl.sync.idx.b32 r3, r0, 19, 0x101f, -1;", func(l uint32) uint32 { return l&16 + 3 }},
		"ballot":               {"setp.ge.u32 p0, r0, 5; vote.sync.ballot.b32 r3, !p0, -1;", func(uint32) uint32 { return 31 }},
		"vote in halves": {
			"setp.lt.u32 p0, r0, 16; selp.b32 r1, 0xffff, 0xffff0000, p0; setp.eq.u32 p1, r0, 20; vote.sync.any.pred p2, p1, r1; selp.u32 r3, 1, 0, p2;",
			func(l uint32) uint32 { return l / 16 },
		},
		"match":  {"and.b32 r1, r0, 3; match.any.sync.b32 r3, r1, -1;", func(l uint32) uint32 { return 0x11111111 << (l % 4) }},
		"reduce": {"redux.sync.add.u32 r3, r0, -1;", func(uint32) uint32 { return 31 * 32 / 2 }},
		"paths meet again at the post-dominator": {
			"setp.lt.u32 p0, r0, 8; @p0 bra low; activemask.b32 r1; bra met; low: activemask.b32 r1; met: activemask.b32 r2; and.b32 r2, r2, 0x80000001; xor.b32 r3, r1, r2;",
			func(l uint32) uint32 { return pick[uint32](l < 8, 0xff, 0xffffff00) ^ 0x80000001 },
		},
		"lanes at different instructions of one kind exchange values": {
			"and.b32 r1, r0, 1; setp.eq.u32 p0, r1, 0; add.u32 r2, r0, 100; @p0 bra even;" +
				"shfl.sync.bfly.b32 r3, r2, 1, 31, -1; redux.sync.max.u32 r4, r2, -1; vote.sync.ballot.b32 r5, !p0, -1; bra met;" +
				"even: shfl.sync.bfly.b32 r3, r0, 3, 31, -1; redux.sync.max.u32 r4, r0, -1; setp.lt.u32 p1, r0, 8; vote.sync.ballot.b32 r5, p1, -1; met: mad.lo.u32 r3, r4, 256, r3; xor.b32 r3, r3, r5;",
			func(l uint32) uint32 { return (131*256 + pick(l%2 == 0, l^3+100, l^1)) ^ 0xaaaaaaff },
		},
		"a shuffle waits for lanes on another path": {
			"setp.lt.u32 p0, r0, 8; setp.eq.u32 p1, r0, 99; @p0 bra there; @p1 bra away; add.u32 r0, r0, 100; there: shfl.sync.bfly.b32 r3, r0, 8, 31, -1; away:",
			func(l uint32) uint32 { return l ^ 8 + pick[uint32](l^8 < 8, 0, 100) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectWords(t, kernelOf("mov.u32 r0, %laneid;"+c.body+storeResult), 2, 64, func(id uint32) uint32 { return c.want(id % 32) })
		})
	}
}

const (
	tile     = ".shared .align 16 .b8 tile[4096];"
	toTile   = "mov.u32 r4, tile; mad.lo.u32 r5, tid, 4, r4;"
	fromLast = "sub.u32 r6, 69, tid; mad.lo.u32 r6, r6, 4, r4; ld.shared.u32 r3, [r6];"
)

func TestBarriers(t *testing.T) {
	t.Parallel()
	reversed := func(id uint32) uint32 { return pick(id%128 < 70, id/128*128+69-id%128, 0) }
	for name, c := range map[string]struct {
		body string
		want func(id uint32) uint32
	}{
		"threads that return early are not waited for": {
			"setp.ge.u32 p0, tid, 70; @p0 bra out; st.shared.u32 [r5], id; bar.sync 0;" + fromLast + storeResult + "out:", reversed,
		},
		"reached along two paths": {
			"setp.ge.u32 p0, tid, 70; @p0 exit; and.b32 r0, tid, 1; setp.eq.u32 p0, r0, 0; @p0 bra even;" +
				"st.shared.u32 [r5], id; barrier.sync 0; bra met; even: st.shared.u32 [r5], id; barrier.sync 0; met:" + fromLast + storeResult, reversed,
		},
		"reductions": {
			"setp.lt.u32 p0, tid, 45; bar.red.popc.u32 r3, 0, p0; bar.red.and.pred p1, 1, p0; bar.red.or.pred p2, 2, !p0; @p1 mov.u32 r3, 0; @p2 add.u32 r3, r3, 1;" + storeResult,
			func(uint32) uint32 { return 46 },
		},
		"a producer arrives and goes on": {
			"setp.lt.u32 p0, tid, 32; setp.ge.u32 p1, tid, 96; @p0 bra consume; @!p1 ret; st.shared.u32 [r5], id; bar.arrive 3, 64; ret;" +
				"consume: bar.sync 3, 64; ld.shared.u32 r3, [r5+384];" + storeResult,
			func(id uint32) uint32 { return pick(id%128 < 32, id+96, 0) },
		},
	} {
		t.Run(name, func(t *testing.T) { expectWords(t, kernelOf(toTile+c.body, tile), 3, 128, c.want) })
	}
}

func TestSpacesAndCalls(t *testing.T) {
	t.Parallel()
	const triple = `.func (.param .b32 out) triple(.param .b32 in) {
		.reg .b32 x; .reg .pred small;
		ld.param.b32 x, [in]; setp.lt.u32 small, x, 10; st.param.b32 [out], x; @small ret;
		mul.lo.u32 x, x, 3; st.param.b32 [out], x; ret; }`
	for name, c := range map[string]struct {
		declarations, body string
		want               func(id uint32) uint32
	}{
		"local memory is each thread's own": {
			"", ".local .align 16 .b8 frame[32]; st.local.v4.u32 [frame+16], {1, id, 3, 4}; cvta.local.u64 d0, frame; ld.u32 r3, [d0+20];",
			func(id uint32) uint32 { return id },
		},
		"constants with an initialiser": {
			".const .u16 table[2][4] = {{1, 2}, {5, 6, 7, 8}};", "and.b32 r0, id, 7; mov.u64 d0, table; mad.wide.u32 d0, r0, 2, d0; ld.const.u16 r3, [d0];",
			func(id uint32) uint32 { return []uint32{1, 2, 0, 0, 5, 6, 7, 8}[id%8] },
		},
		"a pointer in an initialiser": {
			".global .u32 pair[2] = {7, 11}; .global .u64 second = generic(pair)+4;", "ld.global.u64 d0, [second]; ld.u32 r3, [d0];", func(uint32) uint32 { return 11 },
		},
		"one generic access to two spaces": {
			tile, toTile + "st.shared.u32 [r5], 1; st.u32 [mine], 2; cvt.u64.u32 d0, r5; cvta.shared.u64 d0, d0; setp.lt.u32 p0, tid, 7; selp.u64 d0, d0, mine, p0; ld.u32 r3, [d0];",
			func(id uint32) uint32 { return pick[uint32](id%40 < 7, 1, 2) },
		},
		"a call that some lanes make, and leave at different places": {
			triple, "mov.u32 r3, 1; setp.lt.u32 p0, id, 70; { .param .b32 a, b; st.param.b32 [a], id; @p0 call (b), triple, (a); @p0 ld.param.b32 r3, [b]; }",
			func(id uint32) uint32 { return pick(id < 10, id, pick(id < 70, 3*id, 1)) },
		},
	} {
		t.Run(name, func(t *testing.T) { expectWords(t, kernelOf(c.body+storeResult, c.declarations), 2, 40, c.want) })
	}
}

func TestPathsThatWaitSurviveACheckpoint(t *testing.T) {
	t.Parallel()
	ptx := kernelOf(`spin: atom.shared.exch.b32 r0, [tile], 1; setp.ne.u32 p0, r0, 0; @p0 bra spin;
		atom.shared.add.u32 r1, [tile+4], 1; st.volatile.shared.u32 [tile], 0;
		and.b32 r0, tid, 1; setp.eq.u32 p0, r0, 0; @p0 bra even; bar.warp.sync -1; barrier.red.popc.u32 r2, 0, p0; bra met;
		even: bar.warp.sync -1; barrier.red.popc.u32 r2, 0, p0;
		met: shfl.sync.bfly.b32 r3, r1, 1, 31, -1; mad.lo.u32 r3, r2, 1000, r3;`+storeResult, tile)
	inEveryEngine(t, func(t *testing.T, o sim.Options) {
		t.Helper()
		whole, parts := newRig(t, tinyGPU(), o, ptx, 4*36).launch(1, 36), newRig(t, tinyGPU(), o, ptx, 4*36).launch(1, 36)
		total := whole.finish()[0].ThreadInsts
		// Throughout the contest for the lock, and at every step after it.
		for left := total; !parts.Done(); left = total - parts.Progress().ThreadInsts {
			check(t, parts.runTo(sim.Point{Unit: sim.Insts, Count: total - left + 1 + left/500*40}))
			parts.restore()
		}
		tickets := slices.Sorted(slices.Values(parts.words()))
		if !slices.Equal(whole.words(), parts.words()) || len(slices.Compact(tickets)) != 36 || tickets[0] != 18000 || tickets[35] != 18035 {
			t.Errorf("got %v, and %v without stopping", parts.words(), whole.words())
		}
	})
}

func TestFunctionalAtomicsGoInThreadOrderOnAnyNumberOfThreads(t *testing.T) {
	t.Parallel()
	const blocks, threads = 5000, 40
	for _, o := range []sim.Options{{Threads: 1}, {Threads: 7}} {
		r := newRig(t, smallGPU(), o, kernelOf("atom.global.add.u32 r3, [next], 1;"+storeResult, ".global .u32 next;"), 4*blocks*threads).launch(blocks, threads)
		if r.finish(); !slices.IsSorted(r.words()) || r.words()[blocks*threads-1] != blocks*threads-1 {
			t.Errorf("on %d threads the tickets are not in order", o.Threads)
		}
	}
}

// Some blocks end at once, and others outlast their budget and one call of Advance.
func TestLongRoundsGiveTheSameOnAnyNumberOfThreadsStoppedOrNot(t *testing.T) {
	t.Parallel()
	const blocks = 4500
	ptx := kernelOf(`rem.u32 r0, block, 7; setp.eq.u32 p1, r0, 0; @p1 ret; mul.lo.u32 r0, r0, 250;
		again: sub.u32 r0, r0, 1; setp.ne.u32 p0, r0, 0; @p0 bra again; atom.global.add.u32 r3, [next], 1;`+storeResult, ".global .u32 next;")
	var digests []string
	for _, threads := range []int{1, 2, 5} {
		r := newRig(t, smallGPU(), sim.Options{Threads: threads}, ptx, 4*blocks).launch(blocks, 1)
		for calls := 0; !r.Done(); calls++ {
			if must(r.Advance(nil)); threads == 5 && calls%2 == 0 {
				r.restore()
			}
		}
		if digests = append(digests, r.MemoryDigest()); slices.Max(r.words()) != blocks-(blocks+6)/7-1 || digests[0] != r.MemoryDigest() {
			t.Errorf("on %d threads the last ticket is %d, and the digests are %v", threads, slices.Max(r.words()), digests)
		}
	}
}

func TestAWarpThatSpinsLetsALaterOneRun(t *testing.T) {
	t.Parallel()
	for _, poll := range []string{"ld.volatile.shared.u32 r3, [tile];", "membar.cta; ld.shared.u32 r3, [tile];"} {
		body := "setp.ge.u32 p0, tid, 32; @p0 bra give; wait:" + poll + "setp.eq.u32 p0, r3, 0; @p0 bra wait;" + storeResult + "ret; give: st.volatile.shared.u32 [tile], 5;"
		expectWords(t, kernelOf(body, tile), 1, 64, func(id uint32) uint32 { return pick[uint32](id < 32, 5, 0) })
	}
}

func TestInstructionsAreCountedAsTheInterfaceSays(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(t *testing.T, o sim.Options) {
		t.Helper()
		k := newRig(t, smallGPU(), o, kernelOf("setp.lt.u32 p0, tid, 5; @p0 add.u32 r0, r0, 1; @!p0 bra out; st.u32 [mine], r0; out: ret;"), 4096).launch(2, 40).finish()[0]
		// The prologue of 6, setp and ret for all 40; add and st for 5; the branch for the 35 that take it.
		threads, warps := int64(2*(8*40+2*5+35)), int64(2*(11+10))
		if k.ThreadInsts != threads || k.WarpInsts != warps || k.Stores != 2 || k.ByOpcode["bra"] != 4 || k.ByClass["mad"] != 8 || k.BySpace["param"] != 4 {
			t.Errorf("got %+v, want %d thread and %d warp instructions", k.Work, threads, warps)
		}
	})
}

func TestFaultsSayWhatAndWhere(t *testing.T) {
	t.Parallel()
	const one = "setp.eq.u32 p0, id, 75; @p0 "
	for body, want := range map[string]string{
		one + "ld.global.u32 r0, [mine+0x40000000];": "kernel 1 (test), block (1,0,0), thread (11,0,0): the 4-byte global load at address 0x20004000012c is at offset 1073742124 of buffer, which has only 512 bytes\n  test.ptx:11: @p0 ld",
		one + "st.u64 [mine], 0;":                    "thread (11,0,0): the 8-byte global store at address 0x20000000012c is misaligned",
		one + "ld.u32 r0, [0];":                      "load at address 0x0 is outside every allocation",
		one + "st.shared.u32 [tile+4096], 0;":        "outside the block's 4096 bytes of shared memory",
		one + "trap;":                                "thread (11,0,0): the thread executed a trap",
		"shr.u32 r0, tid, 5; bar.sync r0;":           "deadlock: no warp of the block can go on\n  warp 0 waits on line 11 at barrier 0, which 32 of 64 threads have reached\n  warp 1 waits on line 11 at barrier 1",
	} {
		inEveryEngine(t, func(t *testing.T, o sim.Options) {
			t.Helper()
			if err := newRig(t, smallGPU(), o, kernelOf(body, tile), 512).launch(2, 64).runTo(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v, want %q", body, err, want)
			}
		})
	}
}

func TestAnAccessInPaddingWorksAndIsReportedOnce(t *testing.T) {
	t.Parallel()
	var warnings []string
	o := sim.Options{Warn: func(message string) { warnings = append(warnings, message) }}
	r := newRig(t, smallGPU(), o, kernelOf("st.u32 [mine+256], id;\nbar.sync 0; setp.lt.u32 p0, id, 64; @!p0 ret; ld.u32 r3, [mine+256];"+storeResult), 256)
	r.launch(1, 64).launch(1, 64).finish()
	if r.words()[63] != 63 || len(warnings) != 2 || !strings.Contains(warnings[0], "offset 256 of buffer") {
		t.Errorf("got %v and the warnings %q", r.words(), warnings)
	}
}

func TestReadingJustBeforeTheFirstAllocationWorks(t *testing.T) {
	t.Parallel()
	expectWords(t, kernelOf("st.u32 [mine+-512], id; ld.u32 r3, [mine+-512];"+storeResult), 1, 32, func(id uint32) uint32 { return id })
}

func TestLaunchesThatCannotRunAreRefusedByName(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		body   string
		change func(*sim.Launch)
		kind   error
		want   string
	}{
		{"frobnicate.u32 r0;", nil, sim.ErrBadPTX, "test.ptx:11: the instruction frobnicate is not supported"},
		{"add.odd.u32 r0, r0, r0;", nil, sim.ErrBadPTX, "the modifier .odd is not supported"},
		{"add.u32 r0, r0;", nil, sim.ErrBadPTX, "too few operands"},
		{"add.u32 r0, r0, r0, r0;", nil, sim.ErrBadPTX, "more than 3 operands"},
		{"add.u64 r0, d0, d0;", nil, sim.ErrBadPTX, "r0 is a .b32 register, which cannot hold a .u64"},
		{"add.u32 r0, r9, 1;", nil, sim.ErrBadPTX, "r9 is not declared"},
		{"bra nowhere;", nil, sim.ErrBadPTX, "not a label"},
		{"", func(l *sim.Launch) { l.Block[0] = 2048 }, sim.ErrBadGeometry, "from 1 to 1024"},
		{"", func(l *sim.Launch) { l.Grid[1] = 0 }, sim.ErrBadGeometry, "a grid's y"},
		{"", func(l *sim.Launch) { l.Registers = 128 }, sim.ErrDoesNotFit, "core.registers_per_block"},
		{"", func(l *sim.Launch) { l.DynamicShared = 100 << 10 }, sim.ErrDoesNotFit, "shared.per_block"},
		{"", func(l *sim.Launch) { l.Params = nil }, sim.ErrBadArgument, "takes 8 bytes"},
	} {
		r := newRig(t, smallGPU(), sim.Options{}, kernelOf(c.body), 4)
		launch := r.launchOf(1, 1024)
		if c.change != nil {
			c.change(launch)
		}
		if _, err := r.Launch(launch); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
