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
	// A survey's start and end cost about so many windows more, and it must save at least half.
	extraWindows, surveyGain = 1, 2
	// Each step of warmth multiplies the limit on warm-up by two to this power.
	warmthShift, mostWarmth = 3, 3
)

// Job is one thing to time. It is the same for every GPU that has the same Basis.
type Job struct {
	*Unit
	Pass int
	// Warmth is how many times the limit on its warm-up has been raised.
	Warmth int
	// Survey is nil if the unit is to be timed whole. Its WarmUp is left to the GPU.
	Survey *sim.SurveyPlan
}

// Key names the job among those of its run.
func (j *Job) Key() string { return fmt.Sprintf("%d/%d/%d", j.Start, j.Pass, j.Warmth) }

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
	Cycles           float64 // launch latency included
	TimedThreadInsts int64
	Traffic          sim.Traffic
	// Survey is nil if the unit was timed whole.
	Survey *sim.SurveyResult
	// ColdCycles is the most by which lines that warming did not reach may have changed Cycles.
	ColdCycles float64
	// FullSeconds is the host's time that timing the whole unit took, or would take.
	FullSeconds float64
}

func (p *Plan) windowInsts(u *Unit) float64 {
	lanes := float64(u.LaunchEnd-u.LaunchStart) / float64(u.WarpInsts)
	return 2 * float64(p.windowLength(u)) * p.profile.Basis.residentWarps(u) * lanes
}

// care lengthens windows as the error shrinks, since their bias falls with their length.
func (p *Plan) care() float64 { return max(usualError/p.Error, 1) }

// windowLength is the life of a unit's warps, if that is short: it takes about so long for them to fall into their usual order.
func (p *Plan) windowLength(u *Unit) int64 {
	life := float64(u.WarpInsts) / float64(u.Warps)
	if life > longestWindow {
		life = 0
	}
	return int64(max(shortestWindow*p.care(), life))
}

// job returns a pass over a group's timed unit, and the thread instructions that it is expected to time.
func (p *Plan) job(g *group, pass int) (Job, float64) {
	u := g.timed
	windows := max(int(math.Round(mostWindows*math.Sqrt(u.cost/p.root.cost))), fewestWindows) << pass
	timed := float64(windows+extraWindows) * p.windowInsts(u)
	if u.First != u.Last || surveyGain*timed > float64(u.insts()) {
		return Job{Unit: u, Pass: pass, Warmth: g.warmth}, float64(u.insts())
	}
	plan := &sim.SurveyPlan{Length: p.windowLength(u), WarpInsts: u.WarpInsts}
	if u.End < u.LaunchEnd {
		plan.Until = u.End - u.LaunchStart
	}
	// One at a random place in each stretch: even spacing could keep step with the rows of a grid.
	random, stretch := rand.New(rand.NewPCG(p.Seed, uint64(u.Start)+uint64(pass))), float64(u.insts())/float64(windows)
	for i := range windows {
		at := (float64(i) + random.Float64()) * stretch
		plan.At = append(plan.At, u.Start-u.LaunchStart+int64(max(at-p.windowInsts(u)*3/4, 1)))
	}
	return Job{Unit: u, Pass: pass, Warmth: g.warmth, Survey: plan}, timed
}

// WarmUp returns the thread instructions to warm a GPU with before a job, and before each of its windows.
func (p *Plan) WarmUp(j *Job, gpu *Basis, limit int64) (before, windows int64) {
	limit <<= warmthShift * j.Warmth
	perInst := float64(j.FootprintBytes) / float64(max(j.LaunchEnd-j.LaunchStart, 1))
	return p.profile.warmUp(j.Unit, gpu.L2Bytes, limit), int64(min(2*gpu.L2Bytes/max(perInst, 1e-12), float64(limit)))
}

// Lead returns the region to time for a job that is not a survey. Warming touches lines in another order than
// timing would, which matters if the cache overflows. So where that is cheap, the region starts at the very end of the
// launch before, whose last blocks are then timed to fill the pipelines.
func (p *Plan) Lead(j *Job, gpu *Basis) sim.Region {
	r, i := j.Region(), p.profile.index(j.Unit)
	if i == 0 || j.Start > j.LaunchStart {
		return r
	}
	last := &p.profile.all[i-1]
	wave := float64(last.insts()) * gpu.residentWarps(last) / float64(last.Warps)
	if last.First == last.Last && 2*wave <= float64(j.insts()) && float64(last.FootprintBytes+j.FootprintBytes) > gpu.L2Bytes/2 {
		r.From = sim.Point{ID: last.First, Unit: sim.Blocks, Count: last.blocks}
	}
	return r
}

// ColdCycles bounds what is owed to lines that went into empty ways of L2, which a full run may have had there already.
func (b *Basis) ColdCycles(u *Unit, m *Measurement) float64 {
	const lineBytes = 4 * sectorBytes
	lines := float64(max(m.Traffic.L2.LineMisses-m.Traffic.L2.Evictions, 0))
	// Moving them takes time only as far as DRAM is busy, and waiting for them only as far as the schedulers are idle.
	moving := lines * lineBytes / b.DRAMRate
	busy := min((moving+float64(m.Traffic.DRAM.Reads+m.Traffic.DRAM.Writes)*sectorBytes/b.DRAMRate)/m.Cycles, 1)
	waiting := min(lines, float64(m.Traffic.DRAM.Reads)) * (b.DRAMLatency - b.L2Latency) / b.residentWarps(u)
	idle := max(1-float64(u.WarpInsts)*u.part()/(m.Cycles*b.Cores*b.Schedulers), 0)
	return min(max(moving*busy, waiting*idle*idle), m.Cycles/2)
}
