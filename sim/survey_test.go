package sim_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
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
		"short blocks":                   {loop("mov.u32 r1, 4"), 1200, nil},
		"a last wave that is not full":   {loop("mov.u32 r1, 200"), 37, nil},
		"round-robin scheduling":         {loop("mov.u32 r1, 200"), 37, []string{"core.scheduler=lrr"}},
		"moves that the assembler drops": {strings.Replace(loop("mov.u32 r1, 500"), "sub.u32 r1, r1, 1;", "mov.u32 r3, r1; mov.u32 r4, r3; mov.u32 r3, r4; sub.u32 r1, r3, 1;", 1), 8, nil},
		"one block that outlasts all":    {loop("setp.eq.u32 p1, block, 9; selp.u32 r1, 6000, 200, p1"), 16, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gpu := smallGPU(c.set...)
			whole := newRig(t, gpu, timing(), c.ptx, c.blocks*1024).launch(c.blocks, 256)
			want := whole.finish()[0]
			plan := sim.SurveyPlan{Length: 64, WarmUp: want.ThreadInsts / 16, WarpInsts: want.WarpInsts}
			plan.At = []int64{want.ThreadInsts / 2}
			r := newRig(t, gpu, sim.Options{}, c.ptx, c.blocks*1024).launch(c.blocks, 256)
			got := must(r.Survey(&plan, func(bool) error { return nil }))
			if math.Abs(got.Cycles/float64(want.Cycles)-1) > 0.05 || got.LaunchCycles != float64(want.LaunchCycles) ||
				got.WarpInsts != want.WarpInsts || got.TimedThreadInsts > want.ThreadInsts/3 || !slices.Equal(r.words(), whole.words()) {
				t.Errorf("got %v cycles from timing %d thread instructions, want %d from %d", got.Cycles, got.TimedThreadInsts, want.Cycles, want.ThreadInsts)
			}
		})
	}
}

// scatteredShare tells the phases of a launch apart by their sectors for each instruction.
func scatteredShare(_, warpInsts int64, p *sim.Profile) sim.WorkSignature {
	sectors := float64(p.Sectors) / float64(max(warpInsts, 1))
	return sim.WorkSignature{Cost: 1 + sectors, Features: []float64{math.Log1p(sectors)}}
}

// rarePhase has 120 of its 3,000 blocks scatter their loads. All run the same instructions.
var rarePhase = kernelOf(`sub.u32 r3, block, 1900; setp.lt.u32 p1, r3, 120; selp.u32 r3, 1031, 1, p1; mov.u32 r1, 4;
	L: mad.lo.u32 r4, r1, 77777, id; mul.lo.u32 r4, r4, r3; and.b32 r4, r4, 0xfffff; mad.wide.u32 d0, r4, 4, data; ld.global.u32 r0, [d0];
	add.u32 r2, r2, r0; sub.u32 r1, r1, 1; setp.gt.s32 p0, r1, 0; @p0 bra L;`)

func rarePhasePlan(warpInsts int64) *sim.SurveyPlan {
	return &sim.SurveyPlan{
		At: []int64{warpInsts * 32 / 8, warpInsts * 32 * 3 / 8, warpInsts * 32 * 7 / 8}, Length: 64, WarmUp: warpInsts, WarpInsts: warpInsts,
		Tolerance: 0.02, Describe: scatteredShare, Usual: scatteredShare(0, 11, &sim.Profile{Sectors: 4}),
	}
}

func TestASurveyFindsARarePhaseBetweenItsPlannedWindows(t *testing.T) {
	t.Parallel()
	want := newRig(t, smallGPU(), timing(), rarePhase, 4<<20).launch(3000, 256).finish()[0]
	survey := func(plan *sim.SurveyPlan) *sim.SurveyResult {
		return must(newRig(t, smallGPU(), sim.Options{}, rarePhase, 4<<20).launch(3000, 256).Survey(plan, func(bool) error { return nil }))
	}
	plan := rarePhasePlan(want.WarpInsts)
	got := survey(plan)
	if off := math.Abs(got.Cycles - float64(want.Cycles)); off > 0.03*got.Cycles || math.Abs(float64(got.Counters.L1.Accesses)/float64(want.L1.Accesses)-1) > 0.1 {
		t.Errorf("got %v cycles and %d accesses to L1, want %d and %d", got.Cycles, got.Counters.L1.Accesses, want.Cycles, want.L1.Accesses)
	}
	plan.Describe, plan.Tolerance = nil, 0
	if blind := survey(plan); blind.Cycles > 0.9*float64(want.Cycles) {
		t.Errorf("the planned windows alone give %v of %d cycles, so this kernel tests nothing", blind.Cycles, want.Cycles)
	}
}

func TestASurveyGoesOnExactlyFromASnapshot(t *testing.T) {
	t.Parallel()
	// A region that is never reached keeps the caches in snapshots, and times nothing.
	options := sim.Options{Timed: true, Regions: []sim.Region{{From: sim.Point{ID: 9}}}}
	plan := rarePhasePlan(newRig(t, smallGPU(), sim.Options{}, rarePhase, 4<<20).launch(3000, 256).finish()[0].WarpInsts)
	want := must(newRig(t, smallGPU(), options, rarePhase, 4<<20).launch(3000, 256).Survey(plan, func(bool) error { return nil }))

	r := newRig(t, smallGPU(), options, rarePhase, 4<<20).launch(3000, 256)
	surveyor, chances := must(r.BeginSurvey(plan, nil)), 0
	got := must(surveyor.Step())
	for ; got == nil; got = must(surveyor.Step()) {
		if !surveyor.CanSuspend() {
			continue
		}
		chances++
		if chances%5 == 0 {
			state := must(surveyor.Suspend())
			r.restore()
			surveyor = must(r.BeginSurvey(plan, state))
		}
	}
	if chances < 21 || !reflect.DeepEqual(got, want) {
		t.Errorf("with %d chances to stop, got %+v, want %+v", chances, got, want)
	}
}
