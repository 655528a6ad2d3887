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
	// Each resident warp issues between so many instructions in a window, at an error of usualError or more.
	shortestWindow, longestWindow = 64, 256
	usualError                    = 0.02
	// A survey plans between so many windows, by the share of the run that it speaks for.
	fewestWindows, mostWindows = 2, 5
	// A survey's start and end cost about so many windows more, and it must time at most a third.
	extraWindows, surveyGain = 1, 3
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

// windowLength is the life of a unit's warps, if that is short: it takes about so long for them to fall into their usual order.
// Where a few warps keep each block resident, the mix of young and old blocks sets the pace, and only timing whole blocks gives that mix.
func (p *Plan) windowLength(u *Unit) int64 {
	const unbalanced, lives = 1.5, 2
	life := float64(u.WarpInsts) / float64(u.Warps)
	switch {
	case u.imbalance > unbalanced:
		life *= lives
	case life > longestWindow:
		life = 0
	}
	return int64(max(shortestWindow*p.care(), life))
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
	windows := max(int(math.Round(mostWindows*math.Sqrt(weight))), fewestWindows)
	lanes := float64(u.LaunchEnd-u.LaunchStart) / float64(u.WarpInsts)
	windowInsts := 2 * float64(p.windowLength(u)) * u.shape.warps * lanes
	// A launch that only just pays for a survey gets fewer windows.
	windows = min(windows, int(float64(u.insts())/surveyGain/windowInsts)-extraWindows)
	if windows < fewestWindows {
		return s
	}
	s.timedShare = float64(windows+extraWindows) * windowInsts / float64(u.insts())
	s.Survey = &sim.SurveyPlan{
		Length: p.windowLength(u), WarpInsts: u.WarpInsts, Describe: u.shape.describe, Usual: u.shape.usual,
		Tolerance: surveyTolerance * p.Error / math.Sqrt(weight),
	}
	if u.End < u.LaunchEnd {
		s.Survey.Until = u.End - u.LaunchStart
	}
	// One at a random place in each segment: even spacing could keep step with the rows of a grid.
	random, segment := rand.New(rand.NewPCG(p.Seed, uint64(u.Start))), float64(u.insts())/float64(windows)
	for i := range windows {
		at := (float64(i) + random.Float64()) * segment
		s.Survey.At = append(s.Survey.At, u.Start-u.LaunchStart+int64(max(at-windowInsts*3/4, 1)))
	}
	return s
}
