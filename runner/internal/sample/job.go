package sample

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/warpsim/warpsim/sim"
)

const (
	// Each resident warp issues between so many instructions in a window, at an error of usualError or more.
	shortestWindow, longestWindow = 64, 256
	usualError                    = 0.02
	// A launch's first survey has between so many windows, by its share of the run. Each later one has twice those of the last.
	fewestWindows, mostWindows = 2, 6
	// A survey's start and end cost about so many windows more, and it must time at most a third.
	extraWindows, surveyGain = 1, 3
	// Each step of warmth multiplies the limit on warm-up by two to this power.
	warmthShift, mostWarmth = 3, 3
	// Each step of patience does so for the length of windows.
	patienceShift = 2
)

// Job is one thing to time. It is the same for every GPU that has the same Basis.
type Job struct {
	*Unit
	Pass int
	effort
	// Survey is nil if the unit is to be timed whole. Its WarmUp is left to the GPU.
	Survey *sim.SurveyPlan
}

// Key names the job among those of its run.
func (j *Job) Key() string { return fmt.Sprintf("%d/%d/%d/%d", j.Start, j.Pass, j.warmth, j.patience) }

// whole is the job without its survey.
func (j *Job) whole() *Job { return &Job{Unit: j.Unit, effort: j.effort} }

// Region is the unit, for a device.
func (j *Job) Region() sim.Region {
	r := sim.Region{From: sim.Point{ID: j.First}, To: sim.Point{ID: j.Last + 1}}
	if j.Start > j.LaunchStart {
		r.From.Unit, r.From.Count = sim.Insts, j.Start-j.LaunchStart
	}
	if j.End < j.LaunchEnd {
		r.To = sim.Point{ID: j.First, Unit: sim.Insts, Count: j.End - j.LaunchStart}
	}
	return r
}

// Measurement is the outcome of a job.
type Measurement struct {
	Cycles           float64     `cbor:"cycles"` // launch latency included
	TimedThreadInsts int64       `cbor:"timed_thread_insts"`
	Traffic          sim.Traffic `cbor:"traffic"`
	// Survey is nil if the unit was timed whole.
	Survey *sim.SurveyResult `cbor:"survey,omitempty"`
	// ColdCycles is the most by which lines that warming did not reach may have changed Cycles.
	ColdCycles float64 `cbor:"cold_cycles"`
	// FullSeconds is the host's time that timing the whole unit took, or would take.
	FullSeconds float64 `cbor:"full_seconds"`
}

func (p *Plan) windowInsts(g *group) float64 {
	u := g.timed
	lanes := float64(u.LaunchEnd-u.LaunchStart) / float64(u.WarpInsts)
	return 2 * float64(p.windowLength(g)) * p.profile.Basis.residentWarps(u) * lanes
}

// care lengthens windows as the error shrinks, since their bias falls with their length.
func (p *Plan) care() float64 { return max(usualError/p.Error, 1) }

// windowLength is the life of a unit's warps, if that is short: it takes about so long for them to fall into their usual order.
func (p *Plan) windowLength(g *group) int64 {
	life := float64(g.timed.WarpInsts) / float64(g.timed.Warps)
	if life > longestWindow {
		life = 0
	}
	return int64(max(shortestWindow*p.care(), life)) << (patienceShift * g.patience)
}

// job returns a pass over a group's timed unit, and the thread instructions that it is expected to time.
func (p *Plan) job(g *group, pass int) (Job, float64) {
	u := g.timed
	windows := max(int(math.Round(mostWindows*math.Sqrt(u.cost/p.root.cost))), fewestWindows) << pass
	timed := float64(windows+extraWindows) * p.windowInsts(g)
	if u.First != u.Last || surveyGain*timed > float64(u.insts()) {
		return Job{Unit: u, Pass: pass, effort: g.effort}, float64(u.insts())
	}
	plan := &sim.SurveyPlan{Length: p.windowLength(g), WarpInsts: u.WarpInsts}
	if u.End < u.LaunchEnd {
		plan.Until = u.End - u.LaunchStart
	}
	// One at a random place in each stretch: even spacing could keep step with the rows of a grid.
	random, stretch := rand.New(rand.NewPCG(p.Seed, uint64(u.Start)+uint64(pass))), float64(u.insts())/float64(windows)
	for i := range windows {
		at := (float64(i) + random.Float64()) * stretch
		plan.At = append(plan.At, u.Start-u.LaunchStart+int64(max(at-p.windowInsts(g)*3/4, 1)))
	}
	return Job{Unit: u, Pass: pass, effort: g.effort, Survey: plan}, timed
}

// warmUp returns the thread instructions to warm a GPU with before a job, and before each of its windows.
func (p *Plan) warmUp(j *Job, gpu *Basis, limit int64) (before, windows int64) {
	limit <<= warmthShift * j.warmth
	perInst := float64(j.FootprintBytes) / float64(max(j.LaunchEnd-j.LaunchStart, 1))
	return p.profile.warmUp(j.Unit, gpu.L2Bytes, limit), int64(min(2*gpu.L2Bytes/max(perInst, 1e-12), float64(limit)))
}
