package sim_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim"
)

func inRegions(warmUp int64, regions ...sim.Region) sim.Options {
	return sim.Options{Timed: true, Regions: regions, WarmUp: warmUp}
}

func (r *rig) totals() sim.Totals {
	r.t.Helper()
	r.finish()
	_, totals := r.Stats()
	return totals
}

// randomRegions draws regions over three launches of so many thread instructions each.
func randomRegions(t *rapid.T, each int64) (regions []sim.Region) {
	var points []sim.Point
	for id := 1; id <= 3; id++ {
		for _, p := range []sim.Point{
			{ID: id}, {ID: id, Unit: sim.Cycles, Count: 20}, {Name: "test", Nth: id, Unit: sim.Insts, Count: each / 4},
			{Unit: sim.Insts, Count: int64(id)*each - each/2}, {ID: id, Unit: sim.Blocks, Count: randomBlocks - 1},
		} {
			if rapid.IntRange(0, 2).Draw(t, "a boundary") == 0 {
				points = append(points, p)
			}
		}
	}
	for points = append(points, sim.Point{}); len(points) >= 2; points = points[2:] {
		regions = append(regions, sim.Region{From: points[0], To: points[1]})
	}
	return regions
}

func TestRandomRegionsComputeTheSameAndSurviveCheckpoints(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ptx, once := randomProgram(t)
		gpu := randomGPU(t)
		thrice := func(o sim.Options) *rig {
			return newRig(t, gpu, o, ptx, 4*len(once)).launch(randomBlocks, randomThreads).launch(randomBlocks, randomThreads).launch(randomBlocks, randomThreads)
		}
		plain := thrice(sim.Options{})
		each, want := plain.totals().Total.ThreadInsts/3, plain.words()
		o := inRegions(rapid.Int64Range(0, 2*each).Draw(t, "warm-up"), randomRegions(t, each)...)
		whole := thrice(o)
		o.Threads = 2
		parts := thrice(o)
		kernels, pieces := whole.finish(), []sim.KernelStats(nil)
		for range 6 {
			check(t, parts.runTo(sim.Point{Unit: sim.Insts, Count: parts.Progress().ThreadInsts + rapid.Int64Range(1, each).Draw(t, "instructions")}))
			pieces = append(pieces, parts.TakeFinished()...)
			parts.restore()
		}
		pieces = append(pieces, parts.finish()...)
		totals := whole.totals()
		if diff := cmp.Diff(kernels, pieces) + cmp.Diff(totals, parts.totals()) + cmp.Diff(want, whole.words()) + cmp.Diff(want, parts.words()); diff != "" {
			t.Fatalf("%v: %s\n%s", o.Regions, diff, ptx)
		}
		var cycles, insts int64
		for _, r := range totals.Regions {
			cycles, insts = cycles+r.Cycles, insts+r.TimedThreadInsts
		}
		if sum := &totals.Total; sum.ThreadInsts/3 != each || len(o.Regions) > 0 && sum.Timed != nil && (sum.Cycles != cycles || sum.TimedThreadInsts != insts) {
			t.Fatalf("the regions %+v do not add up to %+v", totals.Regions, sum.Timed)
		}
	})
}

// reread has each thread load its word, and count to 40.
var reread = kernelOf("ld.global.u32 r0, [mine]; mov.u32 r1, 0; L: add.u32 r1, r1, 1; setp.lt.u32 p0, r1, 40; @p0 bra L;")

func TestRegionsThatTileARunAddUpToIt(t *testing.T) {
	t.Parallel()
	run := func(o sim.Options) sim.Totals {
		return newRig(t, smallGPU(), o, reread, 64<<10).launch(64, 256).launch(64, 256).totals()
	}
	a, b := sim.Point{Unit: sim.Cycles, Count: 700}, sim.Point{ID: 2, Unit: sim.Blocks, Count: 30}
	want, got := run(timing()), run(inRegions(0, sim.Region{To: a}, sim.Region{From: a, To: b}, sim.Region{From: b}))
	if w, g := want.Total, got.Total; g.Cycles != w.Cycles || g.L1 != w.L1 || g.L2 != w.L2 || g.DRAM != w.DRAM || g.Mode != "timing" || got.Regions[0].Cycles != a.Count {
		t.Errorf("got %+v in %+v, want %+v", g.Timed, got.Regions, w.Timed)
	}
}

func TestARegionInsideALaunchMeasuresNeitherItsFillNorItsRamp(t *testing.T) {
	t.Parallel()
	const from, to, issuedInACycle = 3_000_000, 4_000_000, 8 * 32
	run := func(o sim.Options) sim.Totals {
		return newRig(t, smallGPU(), o, reread, 256<<10).launch(256, 256).totals()
	}
	whole, part := run(timing()).Total, run(inRegions(0, sim.Region{From: sim.Point{Unit: sim.Insts, Count: from}, To: sim.Point{Unit: sim.Insts, Count: to}}))
	if got := part.Total; got.Mode != "mixed" || got.LaunchCycles != 0 || part.WarmUp.FillInsts == 0 || part.WarmUp.FillInsts > from/2 ||
		max(got.TimedThreadInsts-(to-from), to-from-got.TimedThreadInsts) > issuedInACycle || got.IPC < 0.95*whole.IPC || got.IPC > 1.05*whole.IPC {
		t.Errorf("got %+v after %+v; the whole launch has IPC %v", got.Timed, part.WarmUp, whole.IPC)
	}
}

func TestARegionCanEndAtTheVeryStartOfAnOverlappingLaunch(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallGPU(), inRegions(0, sim.Region{To: sim.Point{ID: 2, Unit: sim.Insts}}), reread, 4096)
	for stream := 1; stream <= 2; stream++ {
		l := r.launchOf(4, 256)
		l.Stream.ID = stream
		must(r.Launch(l))
	}
	if totals := r.totals(); len(totals.Regions) != 1 || totals.Regions[0].Unfinished || totals.Regions[0].TimedThreadInsts != 0 {
		t.Errorf("the regions are %+v", totals.Regions)
	}
}

func TestWarmingGoesThroughTheConfiguredPoliciesOverTheWindow(t *testing.T) {
	t.Parallel()
	const sectors = 32 << 10 / 32
	store := kernelOf("ld.global.u32 r0, [mine]; st.global.u32 [mine+32768], r0;")
	for name, c := range map[string]struct {
		warmUp int64
		set    []string
		hits   int64
	}{
		"loads and stores":      {1e9, nil, 2 * sectors},
		"no warm-up":            {0, nil, 0},
		"stores do not stay":    {1e9, []string{"l2.write_allocate=false"}, sectors},
		"a cache that is small": {1e9, []string{"l2.size=16KiB", "l2.sets=1"}, 0},
	} {
		gpu := smallGPU(slices.Concat([]string{"l2.size=128KiB", "l2.sets=1", "core.max_blocks=1"}, c.set)...)
		r := newRig(t, gpu, inRegions(c.warmUp, sim.Region{From: sim.Point{ID: 2}}), store, 64<<10).launch(32, 256).launch(32, 256)
		kernels := r.finish()
		if got := kernels[1].L2; kernels[0].Timed != nil || got.Accesses != 2*sectors || got.Hits != c.hits {
			t.Errorf("%s: got %+v, want %d hits", name, got, c.hits)
		}
	}
}

// Eight blocks sweep twice L2's size side by side, so LRU has lost every line before it is read again.
// Had they been warmed one after another, the last four would find all their first lines.
func TestWarmingTakesResidentBlocksInTurns(t *testing.T) {
	t.Parallel()
	const bytes = 128 << 10
	sweep := kernelOf(`mov.u32 r1, 0;
L:	ld.global.u32 r0, [mine]; add.u32 r1, r1, r0; add.u64 mine, mine, 1024; add.u32 r1, r1, 1; setp.lt.u32 p0, r1, 128; @p0 bra L;`)
	r := newRig(t, smallGPU("l2.sets=1"), inRegions(1e9, sim.Region{From: sim.Point{ID: 2}}), sweep, bytes).launch(8, 32).launch(8, 32)
	if got := r.finish()[1].L2; got.Accesses != bytes/32 || got.Hits != 0 {
		t.Errorf("got %+v, want %d accesses and no hits", got, bytes/32)
	}
}

func TestAnIdleGPUPlacesALaunchAlikeWhateverRanBefore(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallGPU(), timing(), kernelOf("mov.u32 r0, %smid; st.global.u32 [mine], r0;"), 8).launch(1, 1).launch(2, 1)
	r.finish()
	if got := r.words(); !slices.Equal(got, []uint32{0, 1}) {
		t.Errorf("the blocks ran on the SMs %v", got)
	}
}

func TestWarmingCoversLittleMoreThanItsWindow(t *testing.T) {
	t.Parallel()
	each := newRig(t, smallGPU(), sim.Options{}, reread, 4096).launch(4, 256).finish()[0].ThreadInsts
	r := newRig(t, smallGPU(), inRegions(3*each, sim.Region{From: sim.Point{Name: "test", Nth: 40}}), reread, 4096)
	for range 40 {
		r.launch(4, 256)
	}
	// The first launch is warmed too, since nothing is known then.
	if got := r.totals().WarmUp.FunctionalInsts; got < 3*each || got > 5*each {
		t.Errorf("%d thread instructions were warmed, in launches of %d", got, each)
	}
}

func TestMarkedRangesChooseAndSumLaunches(t *testing.T) {
	t.Parallel()
	o := timing()
	o.Ranges = must(sim.ParseSelection("step#2"))
	r := newRig(t, smallGPU(), o, reread, 4096).launch(1, 32)
	for pass := 1; pass <= 3; pass++ {
		r.BeginRange("step")
		r.BeginRange("step")
		r.launch(1, 32).EndRange("step")
		r.launch(1+pass%2*pass, 32).EndRange("step")
		r.EndRange("never begun")
		r.restore()
	}
	var timed []int
	kernels := r.launch(1, 32).finish()
	for _, k := range kernels {
		if k.Timed != nil {
			timed = append(timed, k.ID)
		}
	}
	got, block := r.totals().ByRange, kernels[0].ThreadInsts
	if !slices.Equal(timed, []int{4, 5}) || len(got) != 1 || got[0].Launches != 6 || got[0].ThreadInsts != 10*block || got[0].Largest != (sim.Span{First: 6, Last: 7, ThreadInsts: 5 * block}) {
		t.Errorf("launches %v were timed, and the ranges are %+v", timed, got)
	}
}

// A launch that goes on functionally after a region has timed statistics that both the device and a snapshot hold.
func TestASnapshotAfterARegionDoesNotChangeWithTheDevice(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallGPU(), inRegions(0, sim.Region{To: sim.Point{ID: 1, Unit: sim.Blocks, Count: 2}}), kernelOf("st.u32 [mine], id;"), 4*512*64).launch(512, 64)
	check(t, r.runTo(sim.Point{ID: 1, Unit: sim.Blocks, Count: 400}))
	snapshot := must(r.Snapshot())
	snapshot.Release()
	before := must(snapshot.MarshalCBOR())
	if k := r.finish()[0]; k.Mode != "mixed" || !slices.Equal(before, must(snapshot.MarshalCBOR())) {
		t.Errorf("finishing a %s launch has changed the snapshot", k.Mode)
	}
}
