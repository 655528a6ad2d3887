package sim_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func profileOf(t *testing.T, ptx string, blocks int) *sim.Profile {
	t.Helper()
	return newRig(t, smallGPU(), sim.Options{Profile: true}, ptx, 1<<20).launch(blocks, 256).finish()[0].Profile
}

func TestAProfileCountsThePassesOfBankConflicts(t *testing.T) {
	t.Parallel()
	const blocks, warps = 256, 256 * 8
	for stride, passes := range map[int]int64{0: 1, 1: 1, 2: 2, 8: 8, 32: 32, 33: 1} {
		body := fmt.Sprintf("and.b32 r0, tid, 31; mov.u32 r1, table; mad.lo.u32 r0, r0, %d, r1; ld.shared.u32 r2, [r0];", 4*stride)
		if got := profileOf(t, kernelOf(body, ".shared .align 4 .b8 table[8192];"), blocks).SharedPasses; got != passes*warps {
			t.Errorf("a stride of %d words takes %d passes, want %d", stride, got, passes*warps)
		}
	}
}

func TestAProfileTellsContendedAtomicsFromSpreadOnes(t *testing.T) {
	t.Parallel()
	const blocks, warps = 1024, 1024 * 8
	spread, same := profileOf(t, kernelOf("red.global.add.u32 [mine], 1;"), blocks), profileOf(t, kernelOf("red.global.add.f32 [data], 1.0;"), blocks)
	if spread.AtomicRequests != 4*warps || spread.ContendedAtomics > warps/4 || spread.FloatAtomicBytes != nil {
		t.Errorf("to a word each: %+v", spread)
	}
	if same.AtomicRequests != 32*warps || same.ContendedAtomics < 31*warps || same.AtomicLines != 1 || !slices.Equal(same.FloatAtomicBytes, []int{4}) {
		t.Errorf("to one word: %+v", same)
	}
}

func TestAProfileFindsTheLongestWarpAndTheHeaviestBlock(t *testing.T) {
	t.Parallel()
	const blocks, usual, rare, instsPerTrip = 100, 10, 5000, 7
	ptx := loop(fmt.Sprintf("setp.eq.u32 p1, id, %d; selp.u32 r1, %d, %d, p1", 77*256+40, rare, usual))
	got := profileOf(t, ptx, blocks).Blocks
	// One block has this much more work than each of the others.
	const extra = (rare - usual) * instsPerTrip
	spread := extra * math.Sqrt(blocks-1) / float64(blocks*(got.HeaviestInsts-extra)+extra)
	if got.Heaviest != 77 || got.LongestWarpLoads != rare || got.LongestWarp/100 != rare*instsPerTrip/100 || math.Abs(got.Spread-spread) > 0.001 {
		t.Errorf("got %+v, want a spread of %v", got, spread)
	}
	usualInsts := float64(blocks * (got.HeaviestInsts - extra))
	if want := (usualInsts + 8*extra) / (usualInsts + extra); math.Abs(got.Imbalance-want) > 0.001 {
		t.Errorf("got an imbalance of %v, want %v", got.Imbalance, want)
	}
}

func TestAProfileDependsOnNeitherThreadsNorStops(t *testing.T) {
	t.Parallel()
	want := newRig(t, smallGPU(), sim.Options{Profile: true}, rarePhase, 4<<20).launch(3000, 256).finish()[0]
	r := newRig(t, smallGPU(), sim.Options{Profile: true, Threads: 3}, rarePhase, 4<<20).launch(3000, 256)
	if got := r.finishInPieces(want.ThreadInsts/5 + 1)[0].Profile; !reflect.DeepEqual(got, want.Profile) {
		t.Errorf("got %+v, want %+v", got, want.Profile)
	}
}

func TestAProfileScalesUpTheBlocksThatItWatches(t *testing.T) {
	t.Parallel()
	const blocks, warps = 2048, 2048 * 8
	// Each warp loads a line twice, and stores one word in each of 32 sectors of its own.
	ptx := kernelOf(fmt.Sprintf("ld.global.u32 r0, [mine]; ld.global.u32 r1, [mine]; mad.wide.u32 d0, id, 32, data; st.global.u32 [d0+%d], r0;", warps*128))
	for threads := 1; threads <= 3; threads += 2 {
		r := newRig(t, smallGPU(), sim.Options{Profile: true, Threads: threads}, ptx, warps*(128+1024)).launch(blocks, 256)
		check(t, r.runTo(sim.Point{ID: 1, Unit: sim.Blocks, Count: blocks / 3}))
		r.restore()
		p := r.finish()[0].Profile
		if span := float64(p.FootprintBytes) / (warps * (128 + 1024)); p.Accesses != 3*warps || p.Sectors != 40*warps || p.Written != 32*warps ||
			p.BlockSectors != 36*warps || span < 0.9 || span > 1 || !slices.Equal(p.BasicBlocks, []int64{warps}) {
			t.Errorf("got %+v", p)
		}
	}
}

func TestAProfileSaysWhichLaunchesMayOverlap(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallGPU(), sim.Options{Profile: true}, reread, 4096)
	for i, stream := range []int{1, 1, 2, 0, 1, 2} {
		if i == 5 {
			r.RecordEvent(1, sim.Stream{ID: 1})
			r.WaitForEvent(sim.Stream{ID: 2}, 1)
		}
		l := r.launchOf(1, 32)
		l.Stream.ID = stream
		must(r.Launch(l))
	}
	var got []int
	for _, k := range r.finish() {
		got = append(got, k.Profile.OverlapsUpTo)
	}
	if want := []int{3, 3, 0, 0, 0, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAProfileCountsLocalMemoryApartFromGlobal(t *testing.T) {
	t.Parallel()
	const blocks, warps = 256, 256 * 8
	p := profileOf(t, kernelOf(".local .b32 frame[4]; st.volatile.local.u32 [frame], id; st.global.u32 [mine], id;"), blocks)
	if p.LocalSectors != 4*warps || p.Written != 8*warps || len(p.Extents) != 1 || p.Extents[0].Bytes != 128*warps {
		t.Errorf("got %+v", p)
	}
}

func TestAProfileSeesALateAccessOfASmallGrid(t *testing.T) {
	t.Parallel()
	ptx := kernelOf("mov.u32 r1, 300; L: sub.u32 r1, r1, 1; setp.gt.s32 p0, r1, 0; @p0 bra L; mad.wide.u32 d0, id, 32, data; st.global.u32 [d0], id;")
	for blocks := 1; blocks < 10; blocks++ {
		if p := profileOf(t, ptx, blocks); p.Sectors != int64(256*blocks) || len(p.Extents) != 1 || p.Extents[0].Bytes != uint64(32*256*blocks) {
			t.Errorf("with %d blocks, got %+v", blocks, p)
		}
	}
}
