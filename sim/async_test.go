package sim_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestAsynchronousCopiesAndBarriers(t *testing.T) {
	t.Parallel()
	const declarations = tile + ".shared .b64 gate; .global .align 16 .u32 source[4] = {0x11111111, 0x22222222, 0x33333333, 0x44444444}; .const .u32 fixed;"
	const start = "mov.u32 r4, tile; mad.lo.u32 r5, tid, 16, r4; st.shared.v4.u32 [r5], {9, 9, 9, 9};" +
		"setp.eq.u32 p3, tid, 0; @p3 mbarrier.init.shared.b64 [gate], size; bar.sync 0;"
	const neighbour = "xor.b32 r6, tid, 32; mad.lo.u32 r6, r6, 16, r4; ld.shared.u32 r3, [r6];"
	for name, c := range map[string]struct {
		body string
		want func(id uint32) uint32
	}{
		"a copy fills with zeros what it does not read": {
			"and.b32 r0, id, 15; createpolicy.fractional.L2::evict_last.b64 d0, 1.0; cp.async.cg.shared.global.L2::cache_hint [r5], [source], 16, r0, d0;" +
				"cp.async.commit_group; cp.async.wait_group 0; ld.shared.u32 r3, [r5+8];",
			func(id uint32) uint32 { return uint32(0x33333333 & mask(8*min(max(int(id%16)-8, 0), 4))) },
		},
		"a source that is ignored need not exist": {
			"setp.lt.u32 p0, id, 9; mov.u64 d0, source; selp.u64 d0, 0, d0, p0; cp.async.ca.shared.global [r5], [d0+4], 4, p0; cp.async.wait_all; ld.shared.v2.u32 {r0, r1}, [r5]; add.u32 r3, r0, r1;",
			func(id uint32) uint32 { return pick[uint32](id < 9, 0, 0x22222222) + 9 },
		},
		"two phases of an mbarrier": {
			`st.shared.u32 [r5], id; mbarrier.arrive.shared.b64 d0, [gate]; first: mbarrier.test_wait.shared.b64 p0, [gate], d0; @!p0 nanosleep.u32 20; @!p0 bra first;` + neighbour +
				`mbarrier.arrive.shared.b64 _, [gate]; second: mbarrier.test_wait.parity.shared.b64 p0, [gate], 1; @!p0 bra second; st.shared.u32 [r5], 0;`,
			func(id uint32) uint32 { return id ^ 32 },
		},
		"copies arrive at an mbarrier": {
			"cp.async.ca.shared.global [r5], [source+8], 8; cp.async.mbarrier.arrive.shared.b64 [gate]; cp.async.mbarrier.arrive.noinc.shared.b64 [gate];" +
				"wait: mbarrier.test_wait.parity.shared.b64 p0, [gate], 0; @!p0 bra wait;" + neighbour, func(uint32) uint32 { return 0x33333333 },
		},
		"threads drop out of later phases": {
			"setp.lt.u32 p1, tid, 10; @p1 mbarrier.arrive_drop.shared.b64 d0, [gate]; @!p1 mbarrier.arrive.shared.b64 d0, [gate]; bar.sync 0; mov.u32 r3, 0;" +
				"@p3 mbarrier.arrive.noComplete.shared.b64 d0, [gate], 4; @p3 mbarrier.arrive.noComplete.shared.b64 d0, [gate], 1; @p3 mbarrier.pending_count.b64 r3, d0; @p3 mbarrier.inval.shared.b64 [gate];",
			func(id uint32) uint32 { return pick[uint32](id%64 == 0, 50, 0) },
		},
		"hints change nothing": {
			"prefetch.global.L2 [mine+0x10000000]; prefetchu.L1 [mine]; applypriority.global.L2::evict_normal [data], 128; pmevent 1; fence.proxy.alias; ld.global.L2::cache_hint.u32 r3, [source], d0;",
			func(uint32) uint32 { return 0x11111111 },
		},
		"128 bits": {".reg .b128 q, s; ld.relaxed.gpu.global.b128 q, [source]; mov.b128 s, q; mov.b128 {r0, r1, r2, r3}, s; mov.b128 s, {r1, r0, r2, r3}; mov.b128 {d0, d1}, s; cvt.u32.u64 r3, d1;", func(uint32) uint32 { return 0x33333333 }},
		"special registers": {
			"mov.v4.u32 {r0, r1, r2, r3}, %ntid; mov.u32 r2, %nwarpid; mad.lo.u32 r3, r2, 1000, r3; add.u32 r3, r3, r0;" +
				"mov.u32 r0, %reserved_smem_offset_1; mad.lo.u32 r0, tid, 4, r0; st.shared.u32 [r0], r3; ld.shared.u32 r3, [r0];", func(uint32) uint32 { return 64064 },
		},
		"constants are not global": {
			"cvta.const.u64 d0, fixed; isspacep.const p0, d0; isspacep.global p1, d0; isspacep.const p2, mine; selp.u32 r3, 1, 0, p0; @p1 mov.u32 r3, 2; @p2 mov.u32 r3, 3;", func(uint32) uint32 { return 1 },
		},
	} {
		t.Run(name, func(t *testing.T) { expectWords(t, kernelOf(start+c.body+storeResult, declarations), 2, 64, c.want) })
	}
}

// elapsed is the cycles, by the kernel's own clock, that some code takes one warp.
func elapsed(t *testing.T, o sim.Options, before, body string) int {
	t.Helper()
	r := newRig(t, smallGPU(), o, kernelOf(toTile+before+"mov.u32 r6, %clock;"+body+"mov.u32 r7, %clock; sub.u32 r3, r7, r6;"+storeResult, tile), 1<<20)
	r.launch(1, 32).finish()
	return int(r.words()[0])
}

func TestWaitsTakeTheirTime(t *testing.T) {
	t.Parallel()
	const memory = 300 // less than DRAM takes, and far more than anything else here
	copies := func(offset int) string {
		return fmt.Sprintf("cp.async.ca.shared.global [r5], [mine+%d], 4; cp.async.commit_group;", offset)
	}
	for body, waits := range map[string]bool{
		copies(4096): false, copies(4096) + "cp.async.wait_group 1;": false, copies(4096) + "cp.async.wait_group 0;": true,
		copies(4096) + "cp.async.commit_group; cp.async.wait_group 1;": true, copies(4096) + "cp.async.wait_all;": true,
		"ld.u32 r0, [mine+4096]; add.u32 r0, r0, 1;": true, "ld.u32 r0, [mine+8192]; add.u32 r0, r0, 1;": false,
	} {
		if got := elapsed(t, timing(), "prefetch.global.L1 [mine+8192]; nanosleep.u32 2000;", body); got > memory != waits {
			t.Errorf("%s takes %d cycles", body, got)
		}
	}
	for _, o := range []sim.Options{{}, timing()} {
		if got, want := float64(elapsed(t, o, "", "nanosleep.u32 5000;")), 5*smallGPU().Core.ClockMHz; math.Abs(got-want) > 20 {
			t.Errorf("a sleep of %v cycles takes %v", want, got)
		}
	}
}

// A sub-core of a V100 does 128 multiply-adds of halves in a cycle, or twice as many of bytes.
func TestTensorCoresTakeTimeByTheirWork(t *testing.T) {
	t.Parallel()
	for form, want := range map[string]int{
		"m16n8k8.row.col.f16.f16.f16.f16 {_, _}, {0, 0}, {0}, {0, 0};":                     16 * 8 * 8 / 128,
		"m16n8k32.row.col.s32.s8.s8.s32 {_, _, _, _}, {0, 0, 0, 0}, {0, 0}, {0, 0, 0, 0};": 16 * 8 * 32 / 256,
	} {
		repeated := func(n int) int { return elapsed(t, timing(), "", strings.Repeat("mma.sync.aligned."+form, n)) }
		if got := (repeated(30) - repeated(20)) / 10; got != want {
			t.Errorf("%s takes %d cycles, want %d", form, got, want)
		}
	}
}
