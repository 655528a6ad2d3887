package sim_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// loop has each warp load a line and do some dependent arithmetic, so many times.
func loop(trips string) string {
	return kernelOf(trips + `; L: ld.global.u32 r0, [mine]; mad.lo.u32 r2, r0, r2, 1; mad.lo.u32 r2, r2, r2, r1; xor.b32 r2, r2, id;
		sub.u32 r1, r1, 1; setp.gt.s32 p0, r1, 0; @p0 bra L; st.global.u32 [mine], r2;`)
}

func TestASurveyIsCloseToTimingTheWholeLaunch(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ptx    string
		blocks int
		set    []string
	}{
		"short blocks":                 {loop("mov.u32 r1, 4"), 1200, nil},
		"a last wave that is not full": {loop("mov.u32 r1, 200"), 37, nil},
		"round-robin scheduling":       {loop("mov.u32 r1, 200"), 37, []string{"core.scheduler=lrr"}},
		"one block that outlasts all":  {loop("setp.eq.u32 p1, block, 9; selp.u32 r1, 6000, 200, p1"), 16, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gpu := smallGPU(c.set...)
			whole := newRig(t, gpu, timing(), c.ptx, c.blocks*1024).launch(c.blocks, 256)
			want := whole.finish()[0]
			plan := sim.SurveyPlan{Length: 64, WarmUp: want.ThreadInsts / 16, WarpInsts: want.WarpInsts}
			for i := range int64(3) {
				plan.At = append(plan.At, want.ThreadInsts*(2*i+1)/6)
			}
			r := newRig(t, gpu, sim.Options{}, c.ptx, c.blocks*1024).launch(c.blocks, 256)
			got := must(r.Survey(&plan, func(bool) error { return nil }))
			if math.Abs(got.Cycles/float64(want.Cycles)-1) > 0.05 || got.LaunchCycles != float64(want.LaunchCycles) ||
				got.WarpInsts != want.WarpInsts || got.TimedThreadInsts > want.ThreadInsts/4 || !slices.Equal(r.words(), whole.words()) {
				t.Errorf("got %+v, want %d cycles for %d thread instructions", got, want.Cycles, want.ThreadInsts)
			}
		})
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
