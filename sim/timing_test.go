package sim_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func timeOneWarp(t *testing.T, body string, overrides ...string) sim.KernelStats {
	t.Helper()
	return newRig(t, smallGPU(overrides...), timing(), kernelOf(toTile+body, tile), 1<<20).launch(1, 32).finish()[0]
}

// only is a histogram of one occurrence of n.
func only(n int) []int64 { return append(make([]int64, n), 1) }

func TestSectorsOfOneWarp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		stride  int
		access  string
		sectors int
	}{
		{0, "ld.global.u32 r0, [d0]", 1}, {1, "ld.global.u8 r0, [d0]", 1}, {4, "ld.global.u32 r0, [d0]", 4}, {4, "ld.u32 r0, [d0+4]", 5},
		{8, "ld.global.u32 r0, [d0]", 8}, {16, "ld.global.v4.u32 {r0, r1, r2, r3}, [d0]", 16}, {128, "ld.global.u32 r0, [d0]", 32},
	} {
		k := timeOneWarp(t, fmt.Sprintf("mad.wide.u32 d0, id, %d, data; %s;", c.stride, c.access))
		if n := int64(c.sectors); k.L1.Accesses != n || k.L2.Accesses != n || k.DRAM.Reads != n || !slices.Equal(k.GlobalLoads, only(c.sectors)) || !slices.Equal(k.AllAccesses, only(c.sectors)) {
			t.Errorf("%s at stride %d: got %+v, want %d sectors", c.access, c.stride, k.Counters, n)
		}
	}
	if k := timeOneWarp(t, "setp.lt.u32 p0, id, 9; @p0 st.global.u32 [mine], 0;"); !slices.Equal(k.GlobalStores, only(2)) || k.DRAM.Reads != 0 {
		t.Errorf("a store of 9 words: got %+v", k.Counters)
	}
	if k := timeOneWarp(t, ".local .align 8 .b8 frame[400]; ld.local.u64 d0, [frame+8];"); k.L1.Accesses != 8 {
		t.Errorf("two interleaved words of local memory take %d sectors, want 8", k.L1.Accesses)
	}
	if k := timeOneWarp(t, "and.b32 r0, id, 7; mad.wide.u32 d0, r0, 4, data; red.global.add.u32 [d0], 1;"); k.L1.Accesses != 0 || k.L2.Accesses != 4 {
		t.Errorf("atomics of 4 lanes on each word of a sector: got %+v", k.Counters)
	}
}

func TestBankConflicts(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		stride int
		access string
		passes int
	}{
		{0, "ld.shared.u32 r0, [r6]", 1}, {1, "ld.shared.u8 r0, [r6]", 1}, {4, "ld.shared.u32 r0, [r6]", 1}, {8, "ld.shared.u32 r0, [r6]", 2},
		{12, "st.shared.u32 [r6], 0", 1}, {128, "ld.shared.u32 r0, [r6]", 32}, {8, "ld.shared.u64 d0, [r6]", 2},
		{16, "ld.shared.v4.u32 {r0, r1, r2, r3}, [r6]", 4}, {0, "red.shared.add.u32 [r6], 1", 2 * 32},
	} {
		if k := timeOneWarp(t, fmt.Sprintf("mad.lo.u32 r6, id, %d, r4; %s;", c.stride, c.access)); !slices.Equal(k.SharedPasses, only(c.passes)) {
			t.Errorf("%s at stride %d: got %v, want %d passes", c.access, c.stride, k.SharedPasses, c.passes)
		}
	}
}

func TestCacheCounters(t *testing.T) {
	t.Parallel()
	// Every lane reads one word; membar waits for the reads before it.
	read := func(offsets ...int) (body string) {
		for i, offset := range offsets {
			body += pick(offset < 0, "membar.gl;", fmt.Sprintf("{ .reg .b32 x%d; ld.global.u32 x%[1]d, [data+%d]; }", i, offset))
		}
		return body
	}
	const wait = -1
	twoLines := []string{"shared.carve_outs=[]", "l1.sets=1", "l1.size=256"}
	k := timeOneWarp(t, read(0, 4, 32, wait, 8, 128, wait, 0, 256, wait, 0), twoLines...)
	if c := k.L1; c.Accesses != 8 || c.Hits != 4 || c.PendingHits != 1 || c.LineMisses != 3 || c.SectorMisses != 1 || c.Evictions != 1 || c.ReservationFailures != 0 {
		t.Errorf("got %+v", c)
	}
	reused := read(0, wait, 0, 128, wait, 256, wait, 0)
	for policy, hits := range map[string]int64{"lru": 1, "fifo": 1, "srrip": 2} {
		if got := timeOneWarp(t, reused, append(twoLines, "l1.replacement="+policy)...).L1.Hits; got != hits {
			t.Errorf("%s has %d hits on a line that is reused across a scan, want %d", policy, got, hits)
		}
	}
	if got := timeOneWarp(t, read(0, 128, wait, 0, 256, wait, 0), append(twoLines, "l1.replacement=fifo")...).L1.Hits; got != 1 {
		t.Errorf("fifo has %d hits, want 1: a hit does not save a line", got)
	}
	if c := timeOneWarp(t, read(0, 128), "l1.mshrs=1").L1; c.ReservationFailures < 200 {
		t.Errorf("with one MSHR, the second miss should wait for a trip to DRAM: %+v", c)
	}
	if k := timeOneWarp(t, "mov.u64 d0, data; ld.global.nc.u32 r0, [d0]; ld.const.u32 r1, [d0+512];", "texture_cache.size=1KiB", "constant_cache.size=1KiB"); k.L1.Accesses != 0 || k.Texture.LineMisses != 1 || k.Constant.LineMisses != 1 {
		t.Errorf("got %+v", k.Counters)
	}
}

func TestTimeFollowsTheConfig(t *testing.T) {
	t.Parallel()
	const chase = "cvt.u64.u32 d0, r0; add.u64 d0, d0, data;"
	for _, c := range []struct {
		name, operation, overrides string
		cycles                     int64
	}{
		{"latency", "mul.lo.u32 r0, r0, r0;", "instructions.int_mul.latency=77", 77},
		{"interval", "{ .reg .b32 x; sqrt.approx.ftz.f32 x, r0; }", "instructions.approximate.interval=13", 13},
		{"shared", "ld.shared.u32 r0, [r0];", "shared.latency=40", 40},
		{"L1", chase + "ld.global.u32 r0, [d0];", "l1.latency=50", 8 + 50},
		{"L2", chase + "ld.global.cg.u32 r0, [d0];", "l1.latency=50 interconnect.latency=7 l2.latency=300", 8 + 50 + 2*(1+7) + 300},
	} {
		cycles := func(n int) int64 {
			return timeOneWarp(t, strings.Repeat(c.operation, n), strings.Fields(c.overrides)...).Cycles
		}
		if got := cycles(30) - cycles(20); got != 10*c.cycles {
			t.Errorf("%s: ten more take %d cycles, want %d", c.name, got, 10*c.cycles)
		}
	}
}

func TestLoadsOfAWindowOverlap(t *testing.T) {
	t.Parallel()
	var copies, aliased string
	for i := range 8 {
		copies += fmt.Sprintf("{ .reg .b32 x; ld.global.u32 x, [mine+%d]; st.shared.u32 [r5], x; }", 128*i)
		aliased += fmt.Sprintf("{ .reg .b32 x; ld.global.u32 x, [mine+%d]; st.global.u32 [data], x; }", 128*i)
	}
	const trip = 400 // to DRAM, roughly
	hoisted, inOrder := timeOneWarp(t, copies).Cycles, timeOneWarp(t, copies, "core.hoists_loads=false").Cycles
	if hoisted < trip || hoisted > 2*trip || inOrder < 7*trip || timeOneWarp(t, aliased).Cycles < 7*trip {
		t.Errorf("eight copies take %d cycles, and %d in order; a store that may alias must keep the order", hoisted, inOrder)
	}
}

// issuesOf counts a kernel's machine operations.
func issuesOf(k sim.KernelStats) int64 {
	o := k.Activity.Operations
	return o.Int + o.FP16 + o.FP32 + o.FP64 + o.SFU + o.Tensor + o.Memory + o.Other
}

func TestEveryCycleOfAWarpIsAccountedFor(t *testing.T) {
	t.Parallel()
	body := toTile + "ld.global.u32 r0, [mine]; st.shared.u32 [r5], r0; bar.sync 0; again: div.u32 r1, r1, 3; add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 5; @p0 bra again;"
	k := newRig(t, smallGPU(), timing(), kernelOf(body, tile), 1<<20).launch(40, 256).finish()[0]
	s := k.Stalls
	causes := []int64{s.Barrier, s.Fetch, s.Memory, s.Execution, s.Pipeline, s.NotSelected}
	total := issuesOf(k) + s.LoadStore
	for _, cycles := range causes {
		total += cycles
	}
	if total != k.WarpCycles || slices.Contains(causes, 0) || !strings.HasPrefix(k.HotLines[0].Text, "div") {
		t.Errorf("issues and stalls make %d cycles of %d: %+v, %+v", total, k.WarpCycles, s, k.HotLines[0])
	}
}

func TestOccupancyLimits(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		threads, registers, shared, blocks int
		limit                              string
	}{
		{32, 16, 0, 32, "blocks"}, {512, 16, 0, 4, "threads"}, {256, 65, 0, 3, "registers"}, {64, 16, 20 << 10, 4, "shared memory"},
	} {
		r := newRig(t, smallGPU("core.count=1"), timing(), kernelOf("ld.global.u32 r0, [mine]; add.u32 r0, r0, 1;"), 1<<20)
		launch := r.launchOf(100, c.threads)
		launch.Registers, launch.DynamicShared = c.registers, c.shared
		must(r.Launch(launch))
		check(t, r.runTo(sim.Point{ID: 1, Unit: sim.Cycles, Count: 100}))
		resident := len(must(must(r.Snapshot()).Blocks()))
		if k := r.finish()[0]; resident != c.blocks || k.BlocksPerCore != c.blocks || k.OccupancyLimit != c.limit {
			t.Errorf("%+v: %d blocks were resident, and the limit is given as %d by %s", c, resident, k.BlocksPerCore, k.OccupancyLimit)
		}
	}
}

func TestStreamsOverlapUnlessOrdered(t *testing.T) {
	t.Parallel()
	one, two, free := sim.Stream{ID: 1}, sim.Stream{ID: 2}, sim.Stream{ID: 3, NonBlocking: true}
	for _, c := range []struct {
		first, second  sim.Stream
		event, overlap bool
	}{
		{one, one, false, false}, {one, two, false, true}, {one, two, true, false},
		{sim.Stream{}, two, false, false}, {one, sim.Stream{}, false, false}, {sim.Stream{}, free, false, true},
	} {
		r := newRig(t, smallGPU(), timing(), kernelOf(strings.Repeat("div.u32 r0, r0, 3;", 10)), 4)
		for _, stream := range []sim.Stream{c.first, c.second} {
			launch := r.launchOf(1, 32)
			launch.Stream = stream
			if must(r.Launch(launch)); c.event {
				r.RecordEvent(stream.ID, stream)
				r.WaitForEvent(two, one.ID)
			}
		}
		check(t, r.runTo(sim.Point{Unit: sim.Cycles, Count: 500}))
		r.restore()
		k := r.finish()
		_, totals := r.Stats()
		sum := k[0].Cycles + k[1].Cycles + k[0].LaunchCycles + k[1].LaunchCycles
		if want := pick(c.overlap, sum/2, sum); totals.Total.Cycles != want || k[0].LaunchCycles != 10 || k[1].Stream != c.second.ID {
			t.Errorf("%+v: the total is %d cycles, want %d", c, totals.Total.Cycles, want)
		}
	}
}

func traceOf(t *testing.T, gpu *sim.Config, o sim.TraceOptions, body string, blocks int) (string, sim.KernelStats) {
	t.Helper()
	var text strings.Builder
	o.Output = &text
	k := newRig(t, gpu, sim.Options{Timed: true, Trace: o}, kernelOf(body), 1<<20).launch(blocks, 96).finish()[0]
	return text.String(), k
}

func TestSchedulersIssueInTheirOrder(t *testing.T) {
	t.Parallel()
	for scheduler, want := range map[string]string{"lrr": "012012", "gto": "000001", "two_level core.scheduler_options.active_warps=2": "010101"} {
		gpu := smallGPU(strings.Fields("core.sub_cores=1 assembler.enabled=false core.hoists_loads=false instructions.move.latency=1 instructions.param_load.latency=1 " +
			"instructions.int_mad.latency=9 core.scheduler=" + scheduler)...)
		text, _ := traceOf(t, gpu, sim.TraceOptions{Streams: []string{"WARP_SCHEDULER"}}, "", 1)
		var order []string
		for _, match := range regexp.MustCompile(`Core 0 - Scheduler 0 - warp (\d)`).FindAllStringSubmatch(text, len(want)) {
			order = append(order, match[1])
		}
		if strings.Join(order, "") != want {
			t.Errorf("%s issues from the warps %s, want %s", scheduler, order, want)
		}
	}
}

func TestTracesAreSelectedAndChangeNothing(t *testing.T) {
	t.Parallel()
	const body = "ld.global.u32 r0, [mine]; ld.global.u32 r1, [mine+4096]; div.u32 r0, r0, r1; membar.gl; ld.global.u32 r0, [mine+8192]; membar.gl; ld.global.u32 r0, [mine+16384];"
	all, traced := traceOf(t, smallGPU(), sim.TraceOptions{Streams: sim.TraceStreams(), Core: -1}, body, 2)
	none, plain := traceOf(t, smallGPU(), sim.TraceOptions{}, body, 2)
	if none != "" || traced.Cycles != plain.Cycles || traced.Stalls != plain.Stalls || int64(strings.Count(all, ": INSTRUCTIONS - ")) != issuesOf(plain) {
		t.Errorf("traced: %+v; plain: %+v", traced.Timed, plain.Timed)
	}
	for _, stream := range sim.TraceStreams() {
		isTable := stream == "MEMORY_ACCESSES" || stream == "THREAD_BLOCKS"
		if !isTable && !regexp.MustCompile(`(?m)^GPGPU-Sim Cycle \d+: `+stream+` - `).MatchString(all) {
			t.Errorf("there is no line of %s", stream)
		}
	}
	some, _ := traceOf(t, smallGPU("instruction_cache.size=0"), sim.TraceOptions{Streams: []string{"scoreboard"}, Core: 1, From: 12, To: 19}, body, 2)
	if !regexp.MustCompile(`^(GPGPU-Sim Cycle 1[2-9]: SCOREBOARD - Core 1 - .*\n)+$`).MatchString(some) {
		t.Errorf("got %s", some)
	}
}
