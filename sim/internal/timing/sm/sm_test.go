package sm

import (
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

func TestAWarpWaitsAsLongAsItsOperationsSay(t *testing.T) {
	jump, sleep, fence, sameBank := control(), control(), control(), add(0)
	jump.event, sleep.event = program.Jumped, 40
	fence.Class, fence.Fence = program.Fence, true
	sameBank.Operands = []int32{0, 2, 4}
	stalling := control()
	stalling.Stall = 5
	const miss = l1Latency + roundTrip
	for name, c := range map[string]struct {
		steps []step
		gaps  []int64
	}{
		"a dependence takes the latency":            {[]step{add(0), control(0)}, []int64{addLatency}},
		"so does writing the same register":         {[]step{add(0), add(0), control()}, []int64{addLatency, 1}},
		"independent operations take the interval":  {[]step{add(0), add(1), add(2), control()}, []int64{addInterval, addInterval, 1}},
		"operands in one bank are read in turn":     {[]step{sameBank, control(0)}, []int64{addLatency + 2}},
		"a jump refills the instruction buffer":     {[]step{jump, control()}, []int64{1 + branchLatency}},
		"an operation may stall its warp":           {[]step{stalling, control()}, []int64{5}},
		"a warp sleeps":                             {[]step{sleep, control()}, []int64{40}},
		"a miss adds the round trip to a hit":       {[]step{load(program.Global, 0, 0, 4), control(0), load(program.Global, 1, 0, 4), control(1)}, []int64{miss, 1, l1Latency}},
		"two misses overlap":                        {[]step{load(program.Global, 0, 0, 4), load(program.Global, 1, 128, 4), control(0, 1)}, []int64{1, miss}},
		"a load of sectors on their way waits less": {[]step{load(program.Global, 0, 0, 4), load(program.Global, 1, 0, 4), control(1)}, []int64{1, miss - 1}},
		"lines that share a bank go one by one":     {[]step{load(program.Global, 0, 0, 128), control(0)}, []int64{miss + 31}},
		"shared memory without conflicts":           {[]step{load(program.Shared, 0, 0, 4), control(0)}, []int64{sharedLatency}},
		"one word is broadcast":                     {[]step{load(program.Shared, 0, 0, 0), control(0)}, []int64{sharedLatency}},
		"eight words in a bank take eight passes":   {[]step{load(program.Shared, 0, 0, 32), control(0)}, []int64{sharedLatency + 7}},
		"a store holds nothing up but a fence":      {[]step{store(), control(), fence, control()}, []int64{1, miss - 1, 1}},
	} {
		if got := gaps(t, testGPU(), c.steps...); !slices.Equal(got, c.gaps) {
			t.Errorf("%s: the gaps are %v, and not %v", name, got, c.gaps)
		}
	}
}

func TestASecondIssueSlotTakesAnotherPipeline(t *testing.T) {
	g := testGPU()
	g.Core.IssueWidth = 2
	if got := gaps(t, g, add(0), control(), control()); !slices.Equal(got, []int64{0, 1}) {
		t.Errorf("the gaps are %v", got)
	}
}

func TestAnOperationThatIsHeldIssuesInTheNextEpoch(t *testing.T) {
	held := control()
	held.event = program.Held
	r := newRig(t, testGPU(), 1, held)
	b := r.assign()
	r.run()
	if !slices.Equal(b.issuedAt[0], []int64{epochEnd}) {
		t.Errorf("it issues at %v", b.issuedAt[0])
	}
}

func TestLanesAreCoalescedIntoSectorsOfLines(t *testing.T) {
	for stride, want := range map[uint64][2]int{0: {1, 1}, 4: {1, 4}, 8: {2, 8}, 64: {16, 32}, 4096: {32, 32}} {
		r := newRig(t, testGPU(), 1, load(program.Global, 0, 0, stride), control())
		r.assign()
		r.run()
		sectors := 0
		for _, request := range r.requests {
			sectors += request.Access.Sectors.Count()
		}
		if got := [2]int{len(r.requests), sectors}; got != want {
			t.Errorf("a stride of %d makes requests and sectors %v, and not %v", stride, got, want)
		}
	}
}

func TestAMissWaitsForRoomInThePort(t *testing.T) {
	r := newRig(t, testGPU(), 1, load(program.Global, 0, 0, 4), control())
	r.roomAt = 77
	r.assign()
	r.run()
	if len(r.requests) != 1 || r.requests[0].Access.Cycle != 77 {
		t.Errorf("it sends %+v", r.requests)
	}
}

func TestABarrierOpensAfterItsLastWarp(t *testing.T) {
	barrier := control(0)
	barrier.Barrier = true
	r := newRig(t, testGPU(), 2, add(0), barrier, control())
	b := r.assign()
	r.run()
	opens := max(b.issuedAt[0][1], b.issuedAt[1][1]) + 1 + barrierLatency
	if after := []int64{b.issuedAt[0][2], b.issuedAt[1][2]}; slices.Min(after) != opens || slices.Max(after) != opens+1 {
		t.Errorf("the warps issue at %v", b.issuedAt)
	}
}

func TestABlockTakesThePlaceOfOneWhoseStoresHaveEnded(t *testing.T) {
	r := newRig(t, testGPU(), 2, store(), control())
	first, second := r.assign(), r.assign()
	r.run()
	left := r.sm.News.Departed[0].At
	if lastStore := first.issuedAt[1][0]; left != lastStore+l1Latency+roundTrip || min(second.issuedAt[0][0], second.issuedAt[1][0]) != left+1 {
		t.Errorf("the first issues at %v and leaves at %d, and the second issues at %v", first.issuedAt, left, second.issuedAt)
	}
}

func TestEveryCycleOfAWarpIsAnIssueOrAStallWithACause(t *testing.T) {
	r := newRig(t, testGPU(), 1, load(program.Global, 0, 0, 4), add(1, 0), control(1))
	r.assign()
	r.run()
	counted := r.kernel.Instructions()
	if counted[1].Stalls != (stats.Stalls{Memory: l1Latency + roundTrip - 1}) || counted[2].Stalls != (stats.Stalls{Execution: addLatency - 1}) {
		t.Errorf("the instructions have %+v", counted)
	}
	total := int64(0)
	for _, instruction := range counted {
		total += instruction.IssueCycles + instruction.Stalls.Total()
	}
	if warpCycles := r.sm.Counters.Of(0).WarpCycles; total != warpCycles {
		t.Errorf("%d of %d cycles are accounted for", total, warpCycles)
	}
}

func TestColdCodeIsFetchedSomeLinesAtATime(t *testing.T) {
	const latency, ahead, lines = 100, 2, 9
	g := testGPU()
	g.Core.InstructionBuffer = 1
	g.InstructionCache = config.InstructionCache{Size: 16 * config.LineBytes, MissLatency: latency, PrefetchLines: ahead}
	r := newRig(t, g, 2, slices.Repeat([]step{control()}, lines*opsPerLine)...)
	first, second := r.assign(), r.assign()
	r.run()
	// A line is asked for when a warp comes to the one that is so many before it.
	if at := first.issuedAt[0]; at[0] != latency || at[len(at)-1]/latency != (lines+ahead)/(ahead+1) {
		t.Errorf("the first block issues at %v", at)
	}
	if at := second.issuedAt[0]; at[len(at)-1]-at[0] > 2*lines*opsPerLine {
		t.Errorf("the second block finds the code in the cache, but issues at %v", at)
	}
}

func TestL1TakesItsIntervalForEachAccess(t *testing.T) {
	g := testGPU()
	g.L1.AccessInterval = 2.5
	hit := func(result program.Register) step { return load(program.Global, result, 0, 4) }
	got := gaps(t, g, hit(0), control(0), hit(1), hit(2), hit(3), hit(4), hit(5), control(5))
	if last := got[len(got)-1]; last != 4*2.5-4+l1Latency {
		t.Errorf("the gaps are %v", got)
	}
}

func TestAWideAccessIsServedInParts(t *testing.T) {
	for name, c := range map[string]struct {
		size    uint64
		element func(lane uint64) uint64
		passes  int
	}{
		"doubles in a row":             {8, func(lane uint64) uint64 { return lane }, 2},
		"one double":                   {8, func(uint64) uint64 { return 0 }, 1},
		"both halves want the same":    {8, func(lane uint64) uint64 { return lane % 16 }, 2},
		"one vector":                   {16, func(uint64) uint64 { return 0 }, 2},
		"a vector for each two lanes":  {16, func(lane uint64) uint64 { return lane / 2 }, 2},
		"each quarter in two of eight": {16, func(lane uint64) uint64 { return lane%8*4 + lane/8 }, 4 * 4},
	} {
		var addresses [program.WarpSize]uint64
		for lane := range addresses {
			addresses[lane] = c.element(uint64(lane)) * c.size
		}
		if got := splitPasses(&program.Addresses{Size: c.size, Lanes: ^uint32(0), Wide: &addresses}, 32); got != c.passes {
			t.Errorf("%s: %d passes, want %d", name, got, c.passes)
		}
	}
}
