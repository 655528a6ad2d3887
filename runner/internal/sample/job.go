package sample

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/warpsim/warpsim/sim"
)

const (
	// Each resident warp issues between so many instructions in a span of a window, at an error of usualError or more.
	shortestSpan, longestSpan = 64, 256
	usualError                = 0.02
	// A survey's start and end take at least endSpans, and each window between them windowSpans.
	endSpans, windowSpans = 7, 3
	// surveyGain is by how many times a launch must be longer than that.
	surveyGain = 3
)

// Sample is a unit that has been drawn, and how it is to be timed. It is the same for every GPU that shares a design.
type Sample struct {
	*Unit
	round int
	// Survey is nil if the unit is to be timed whole. Its WarmUp is left to the GPU.
	Survey     *sim.SurveyPlan
	timedShare float64 // that the survey is expected to have
}

// Key names the sample among those of its run.
func (s *Sample) Key() string { return strconv.FormatInt(s.Start, 10) + "/" + strconv.Itoa(s.First) }

// Job is samples that one device times in turn, which saves restoring and warming for each. A survey is alone in its job.
type Job struct{ Samples []*Sample }

// Name is different for each job of a run.
func (j *Job) Name() string {
	return strconv.Itoa(j.Samples[0].First) + "-" + strconv.FormatInt(j.Samples[0].Start, 10)
}

// Size ranks jobs by how long they take.
func (j *Job) Size() (effort float64) {
	for _, s := range j.Samples {
		effort += s.effort.timed * s.part() * cmp.Or(s.timedShare, 1)
	}
	return effort
}

// jobsOf puts the samples of one round together that lie in one segment of the run. Which others are left to do has no bearing on that.
func (p *Plan) jobsOf(samples []*Sample) (jobs []Job) {
	length := p.profile.setUpEffort() + p.profile.checkpointGap()
	segment := func(s *Sample) int { return int(s.before.functional / length) }
	slices.SortFunc(samples, func(a, b *Sample) int {
		return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.Start, b.Start), cmp.Compare(a.First, b.First))
	})
	open := -1 // the last job of samples that are timed whole
	for _, s := range samples {
		switch {
		case s.Survey != nil || s.isCut():
			jobs = append(jobs, Job{[]*Sample{s}})
		case open >= 0 && jobs[open].Samples[0].round == s.round && segment(jobs[open].Samples[0]) == segment(s):
			jobs[open].Samples = append(jobs[open].Samples, s)
		default:
			jobs, open = append(jobs, Job{[]*Sample{s}}), len(jobs)
		}
	}
	return jobs
}

// Measurement is what timing a sample showed.
type Measurement struct {
	Cycles           float64 `cbor:"cycles"` // launch latency included
	TimedThreadInsts int64   `cbor:"timed_thread_insts"`
	// Traffic is all that the first method kept of the counters.
	Traffic  sim.Traffic  `cbor:"traffic,omitzero"`
	Counters sim.Counters `cbor:"counters"`
	// Survey is nil if the unit was timed whole, and so is CountersError.
	Survey        *sim.SurveyResult `cbor:"survey,omitempty"`
	CountersError *sim.Counters     `cbor:"counters_error,omitempty"`
	// ColdCycles is the most by which lines that warming did not reach may have changed Cycles.
	ColdCycles float64 `cbor:"cold_cycles"`
	// FullSeconds is the host's time that timing the whole unit took, or would take.
	FullSeconds float64 `cbor:"full_seconds"`
	// Difference is how its results differed from those of the functional engine, if they did.
	Difference *sim.MemoryDifference `cbor:"difference,omitempty"`
}

// care lengthens windows as the error shrinks, since their bias falls with their length.
func (p *Plan) care() float64 { return max(usualError/p.Error, 1) }

// spanLength is the life of a unit's warps, if that is short: it takes about so long for them to fall into their usual order.
// Where a few warps keep each block resident, the mix of young and old blocks sets the pace, and only timing whole blocks gives that mix.
func (p *Plan) spanLength(u *Unit) (length int64, blocksAreLong bool) {
	const unbalanced = 1.5
	life := float64(u.WarpInsts) / float64(u.Warps)
	if life > longestSpan && u.imbalance <= unbalanced {
		return int64(shortestSpan * p.care()), true
	}
	return int64(max(shortestSpan*p.care(), life)), false
}

// sampleOf says how a group's unit is timed, or would be if it were drawn now.
func (p *Plan) sampleOf(g *group) *Sample {
	if g.sample != nil {
		return g.sample
	}
	u, weight := g.timed, g.cost/p.root.cost
	s := &Sample{Unit: u, round: p.round}
	if u.shape == nil {
		return s
	}
	length, blocksAreLong := p.spanLength(u)
	spanInsts := float64(length) * u.shape.warps * float64(u.LaunchEnd-u.LaunchStart) / float64(u.WarpInsts)
	spans := float64(u.insts()) / spanInsts
	// More windows go to a launch that speaks for much of the run, and to one so long that they cost next to nothing.
	const usualWindows, spansForAnother, mostExtra = 0.8, 1000, 4
	windows, fewest := int(math.Round(usualWindows*math.Sqrt(weight))+min(weight*spans/spansForAnother, mostExtra)), 0
	if blocksAreLong || u.isCut() { // the windows at its ends are no fair samples
		windows, fewest = windows+1, 1
	}
	// A launch that only just pays for a survey gets fewer windows.
	windows = min(windows, int(math.Floor((spans/surveyGain-endSpans)/windowSpans)))
	if windows < fewest {
		return s
	}
	// Most windows turn out to need more than the fewest spans.
	const prolonging, mostTimed = 1.7, 0.45
	s.timedShare = min(prolonging*float64(endSpans+windows*windowSpans)/spans, mostTimed)
	s.Survey = &sim.SurveyPlan{
		Length: length, WarpInsts: u.WarpInsts, Describe: u.shape.describe, Usual: u.shape.usual,
		Tolerance: surveyTolerance * p.Error / math.Sqrt(weight),
	}
	if u.End < u.LaunchEnd {
		s.Survey.Until = u.End - u.LaunchStart
	}
	// Each is at a random place near its even share of the way: even spacing itself could keep step with the rows of a grid.
	random, gap := rand.New(rand.NewPCG(p.Seed, uint64(u.Start))), float64(u.insts())/float64(windows+1)
	for i := range windows {
		middle := (float64(i+1) + (random.Float64()-0.5)/2) * gap
		s.Survey.At = append(s.Survey.At, u.Start-u.LaunchStart+int64(max(middle-windowSpans*spanInsts/2, 1)))
	}
	return s
}
