package sample_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/sample"
	"github.com/warpsim/warpsim/sim"
)

// launch is a made-up launch, with the cycles that timing it is to give.
type launch struct {
	name          string
	blocks, insts int64 // the second for each warp
	overlapsFrom  int
	// sharedPasses is for each warp, and longestWarp is that warp's instructions, if it is longer than the others.
	sharedPasses, longestWarp int64
	cycles                    float64
}

const warpsPerBlock = 8

func basis() sample.Basis {
	gpu, _, err := gpuconfig.Load("v100", nil)
	if err != nil {
		panic(err)
	}
	return sample.BasisOf(gpu)
}

func profileOf(run []launch, regions ...sim.Region) *sample.Profile {
	p := sample.NewProfile(basis(), basis(), &sim.Options{Timed: true, Regions: regions})
	for i, l := range run {
		warps := l.blocks * warpsPerBlock
		var k sim.KernelStats
		text := fmt.Sprintf(`{"id":%d,"name":%[2]q,"symbol":%[2]q,"grid":[%d,1,1],"block":[256,1,1],"warp_insts":%d,"thread_insts":%d,"simt_efficiency":1,
			"profile":{"basic_blocks":[%[6]d,%[4]d],"accesses":%[6]d,"sectors":%[7]d,"block_sectors":%[7]d,"footprint_bytes":%d,"shared_passes":%d,
			"extents":[{"address":4096,"bytes":%[8]d}],"blocks":{"longest_warp":%[10]d}}}`,
			i+1, l.name, l.blocks, warps*l.insts, warps*l.insts*32, warps, 4*warps, 128*warps, warps*l.sharedPasses, max(l.insts, l.longestWarp))
		err := json.Unmarshal([]byte(text), &k)
		if err == nil {
			err = p.Add(&k, func() (sample.Prelude, error) { return sample.Prelude{OverlapsFrom: l.overlapsFrom}, nil })
		}
		if err != nil {
			panic(err)
		}
	}
	return p
}

// carryOut does a plan's jobs by looking their cycles up, and returns how many samples they had.
func carryOut(t *testing.T, run []launch, profile *sample.Profile, d *sample.Design) (*sample.Plan, int) {
	t.Helper()
	p, err := sample.NewPlan(profile, d, map[string]*sample.Measurement{})
	if err != nil {
		t.Fatal(err)
	}
	for jobs := p.Next(); len(jobs) > 0; jobs = p.Next() {
		for _, j := range jobs {
			for _, s := range j.Samples {
				if p.Measured[s.Key()] != nil {
					t.Fatalf("launch %d is timed twice", s.First)
				}
				m := &sample.Measurement{TimedThreadInsts: s.End - s.Start}
				m.Cycles = total(run[s.First-1:s.Last]) * float64(s.End-s.Start) / float64(s.LaunchEnd-s.LaunchStart)
				m.Counters.Policies = map[string]int64{"tenths": int64(10 * (m.Cycles - 5000))}
				p.Measured[s.Key()] = m
			}
		}
	}
	if p.TimeAll != "" && len(p.Measured) > 0 {
		t.Fatalf("it gave up after %d samples", len(p.Measured))
	}
	return p, len(p.Measured)
}

func total(run []launch) (cycles float64) {
	for _, l := range run {
		cycles += l.cycles
	}
	return cycles
}

// madeUp returns 3,000 launches whose cycles the rough cost foresees only in part.
func madeUp(noise float64, shape func(i int) (name string, blocks int64, slowness float64)) (run []launch) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		name, blocks, slowness := shape(i)
		cycles := 5000 + (500+float64(blocks)*2)*slowness*math.Exp(noise*random.NormFloat64())
		run = append(run, launch{name: name, blocks: blocks, insts: 40, cycles: cycles})
	}
	return run
}

func alike(int) (string, int64, float64) { return "a", 4000, 1 }

func TestTheIntervalHoldsTheTruthNineTimesInTen(t *testing.T) {
	t.Parallel()
	for name, run := range map[string][]launch{
		"alike":     madeUp(0.01, alike),
		"noisy":     madeUp(0.08, alike),
		"drifting":  madeUp(0.01, func(i int) (string, int64, float64) { return "a", 4000, 1 + float64(i)/6000 }),
		"shrinking": madeUp(0.02, func(i int) (string, int64, float64) { return "a", int64(1 + i*i/1000), 1 + float64(i/2000)/2 }),
		"many kernels": madeUp(0.02, func(i int) (string, int64, float64) {
			return fmt.Sprint("k", i%30), int64(8000 / (1 + i%30)), 1 + float64(i%30%7)/4
		}),
	} {
		const seeds = 60
		inside, errors, profile := 0, 0.0, profileOf(run)
		for seed := range uint64(seeds) {
			p, _ := carryOut(t, run, profile, &sample.Design{Basis: profile.Basis, Error: 0.02, Seed: seed})
			e, _ := p.Estimate()
			if truth := int64(total(run)); e.Low <= truth && truth <= e.High {
				inside++
			}
			if errors += float64(e.Cycles)/total(run) - 1; float64(e.High-e.Cycles) > 0.0201*float64(e.Cycles) {
				t.Fatalf("%s, seed %d: the interval is wider than was asked: %+v", name, seed, e)
			}
		}
		if inside < seeds*9/10 || math.Abs(errors/seeds) > 0.005 {
			t.Errorf("%s: the truth is inside %d of %d intervals, and the mean error is %.2f%%", name, inside, seeds, 100*errors/seeds)
		}
	}
}

func TestMoreIsTimedWhereLaunchesDisagree(t *testing.T) {
	t.Parallel()
	run := append(madeUp(0.002, alike), madeUp(0.15, func(int) (string, int64, float64) { return "b", 4000, 1 })...)
	p, _ := carryOut(t, run, profileOf(run), &sample.Design{Basis: basis(), Error: 0.02, Seed: 1})
	e, _ := p.Estimate()
	groups, launches, weight := map[string]int{}, 0, 0.0
	for _, g := range e.Groups {
		groups[g.Name]++
		launches, weight = launches+g.Launches, weight+g.Weight
	}
	if groups["b"] <= groups["a"] || launches != len(run) || math.Abs(weight-1) > 1e-9 {
		t.Errorf("the groups are %v, of %d launches and weight %v", groups, launches, weight)
	}
}

func TestADesignGivesAnotherGPUTheSameSamplesAndANarrowSpeedup(t *testing.T) {
	t.Parallel()
	const seeds = 40
	run, random := madeUp(0.08, alike), rand.New(rand.NewPCG(3, 4))
	faster := append([]launch(nil), run...)
	for i := range faster {
		faster[i].cycles /= 1.02 + 0.005*random.NormFloat64()
	}
	inside, profile := 0, profileOf(run)
	for seed := range uint64(seeds) {
		design := &sample.Design{Basis: basis(), Error: 0.04, Seed: seed}
		first, jobs := carryOut(t, run, profile, design)
		second, sameJobs := carryOut(t, faster, profile, design)
		base, _ := first.Estimate()
		other, _ := second.Estimate()
		_, low, high, paired := sample.Speedup(base, other)
		if !paired || jobs != sameJobs || low <= 1 {
			t.Fatalf("seed %d: %d and %d jobs give a speed-up from %v to %v", seed, jobs, sameJobs, low, high)
		}
		if truth := total(run) / total(faster); low <= truth && truth <= high {
			inside++
		}
	}
	if inside < seeds*9/10 {
		t.Errorf("the truth is inside %d of %d intervals", inside, seeds)
	}
}

func TestRegionsCutLaunchesAndOverlappingOnesStayTogether(t *testing.T) {
	t.Parallel()
	const each = 4000 * warpsPerBlock * 40 * 32
	run := madeUp(0, alike)
	for i := 0; i < len(run); i += 3 {
		run[i+1].overlapsFrom = i + 1
	}
	region := sim.Region{From: sim.Point{ID: 3, Unit: sim.Blocks, Count: 1000}, To: sim.Point{Name: "a", Nth: 2001, Unit: sim.Insts, Count: each / 2}}
	p, _ := carryOut(t, run, profileOf(run, region), &sample.Design{Basis: basis(), Error: 0.02})
	e, _ := p.Estimate()
	if want := run[0].cycles * 1998.25; e.ThreadInsts != each*199825/100 || math.Abs(float64(e.Cycles)/want-1) > 0.005 {
		t.Errorf("got %d cycles for %d thread instructions, want %v", e.Cycles, e.ThreadInsts, want)
	}
	for _, g := range e.Groups {
		if s := g.Sample; s.From.ID%3 == 2 || s.To.ID%3 == 2 {
			t.Errorf("the sample %+v parts launches that overlap", s)
		}
	}
}

func TestWhereSamplingCannotPayItSaysWhy(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		run   []launch
		error float64
	}{
		"too small":   {madeUp(0, func(int) (string, int64, float64) { return "a", 10, 1 })[:20], 0.02},
		"too large a": {madeUp(0, func(i int) (string, int64, float64) { return fmt.Sprint("k", i), 4000, 1 })[:40], 0.02},
		"no room":     {madeUp(0, alike), 0.001},
	} {
		if p, _ := carryOut(t, c.run, profileOf(c.run), &sample.Design{Basis: basis(), Error: c.error}); !strings.Contains(p.TimeAll, want) {
			t.Errorf("got the reason %q, want one with %q", p.TimeAll, want)
		}
	}
}

func TestAPlanGoesOnFromAnyNumberOfFinishedJobs(t *testing.T) {
	t.Parallel()
	run := madeUp(0.08, alike)
	profile := profileOf(run)
	whole, _ := carryOut(t, run, profile, &sample.Design{Basis: basis(), Error: 0.02})
	want, _ := whole.Estimate()
	design, measured := &sample.Design{Basis: basis(), Error: 0.02}, map[string]*sample.Measurement{}
	for {
		p, err := sample.NewPlan(profile, design, measured)
		if err != nil {
			t.Fatal(err)
		}
		if jobs := p.Next(); len(jobs) > 0 {
			for _, s := range jobs[len(jobs)-1].Samples {
				measured[s.Key()] = whole.Measured[s.Key()]
			}
			continue
		}
		if got, _ := p.Estimate(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		return
	}
}

func TestRareLaunchesThatStandOutAreAlwaysTimed(t *testing.T) {
	t.Parallel()
	for name, slow := range map[string]launch{
		"a long warp":    {name: "a", blocks: 4000, insts: 40, longestWarp: 20_000, cycles: 150_000},
		"bank conflicts": {name: "a", blocks: 4000, insts: 40, sharedPasses: 320, cycles: 150_000},
	} {
		run := madeUp(0.002, alike)
		for i := 100; i < len(run); i += 300 {
			run[i] = slow
		}
		profile := profileOf(run)
		for seed := range uint64(10) {
			p, samples := carryOut(t, run, profile, &sample.Design{Basis: basis(), Error: 0.02, Seed: seed})
			e, _ := p.Estimate()
			if truth := int64(total(run)); truth < e.Low || truth > e.High || samples > 10 {
				t.Errorf("%s, seed %d: %d samples give %d to %d cycles, for %d", name, seed, samples, e.Low, e.High, truth)
			}
		}
	}
}

func TestRepeatedLaunchesNeedAFewSamplesWhateverTheirSize(t *testing.T) {
	t.Parallel()
	for _, blocks := range []int64{1200, 40_000} {
		run := madeUp(0.002, func(int) (string, int64, float64) { return "a", blocks, 1 })[:40]
		p, samples := carryOut(t, run, profileOf(run), &sample.Design{Basis: basis(), Error: 0.02})
		if p.TimeAll != "" || samples > 8 {
			t.Errorf("launches of %d blocks take %d samples; %s", blocks, samples, p.TimeAll)
		}
	}
}

func TestACounterThatNothingListsIsEstimatedWithAnInterval(t *testing.T) {
	t.Parallel()
	run := madeUp(0.03, func(i int) (string, int64, float64) { return fmt.Sprint("k", i%3), int64(1000 + 3000*(i%3)), 1 })
	p, _ := carryOut(t, run, profileOf(run), &sample.Design{Basis: basis(), Error: 0.02})
	e, _ := p.Estimate()
	truth, low, high := int64(10*(total(run)-5000*float64(len(run)))), e.CountersLow.Policies["tenths"], e.CountersHigh.Policies["tenths"]
	if got := e.Policies["tenths"]; truth < low || truth > high || got <= low || got >= high || high-low > truth/5 {
		t.Errorf("got %d, from %d to %d, for %d", got, low, high, truth)
	}
}

func TestALaunchThatWaitsForOneWarpIsNotSurveyed(t *testing.T) {
	t.Parallel()
	for longestWarp, want := range map[int64]bool{20_000: true, 40_000: false} {
		run := slices.Repeat([]launch{{name: "a", blocks: 20, insts: 20_000, longestWarp: longestWarp}}, 40)
		p := must(sample.NewPlan(profileOf(run), &sample.Design{Basis: basis(), Error: 0.02}, nil))
		if got := p.Next()[0].Samples[0].Survey != nil; got != want {
			t.Errorf("with a longest warp of %d instructions, that it is surveyed is %v", longestWarp, got)
		}
	}
}
