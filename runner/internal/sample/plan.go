package sample

import (
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/input"
)

const (
	// fewestGroups lets the timed units show how much they differ.
	fewestGroups = 4
	// Sampling does not pay for fewer thread instructions than this, or if it would time more than this share.
	smallRun, largestShare = 5e7, 0.4
	// leastError leaves some room beside wholeBias.
	leastError = 0.01
	// jobOverhead is what restoring, fast-forwarding and warming cost, as timed thread instructions.
	jobOverhead int64 = 5e6
)

// Method names the way in which a profile and a Design give jobs. Raise it with any change to costs, groups, draws or keys.
const Method = 1

// Design is all the choices that have been made. With the profile it fixes the jobs.
type Design struct {
	Basis Basis   `cbor:"basis"`
	Error float64 `cbor:"error"` // the half-width of the interval to aim for, as a share
	Seed  uint64  `cbor:"seed"`
	Steps []Step  `cbor:"steps"`
	// Final says that no more steps are to be taken.
	Final bool `cbor:"final"`
	// TimeAll is why everything is to be timed instead, if it is.
	TimeAll string `cbor:"time_all,omitempty"`
}

// Step refines a group, which it names by its place.
type Step struct {
	Group int      `cbor:"group"`
	Kind  StepKind `cbor:"kind"`
}

// StepKind is a way to refine a group.
type StepKind string

const (
	split       StepKind = "split"
	surveyAgain StepKind = "survey again"
	warmLonger  StepKind = "warm longer"
	lookLonger  StepKind = "look longer"
)

func (s Step) lessensBias() bool { return s.Kind == warmLonger || s.Kind == lookLonger }

// Plan is a design at work.
type Plan struct {
	*Design
	// Measured has the jobs that are done, by key.
	Measured map[string]*Measurement

	profile *Profile
	root    *group
	groups  []*group // similar ones are neighbours
}

// NewPlan goes on with a design, which may have no steps yet.
func NewPlan(profile *Profile, d *Design, measured map[string]*Measurement) (*Plan, error) {
	p, units := &Plan{Design: d, Measured: measured, profile: profile}, profile.units()
	insts := int64(0)
	for _, u := range units {
		insts += u.insts()
	}
	switch {
	case profile.Obstacle != "":
		p.timeAll("the run cannot be sampled, because " + profile.Obstacle)
	case len(units) == 0:
		return nil, input.Errorf("there is nothing to estimate: of the run's %d thread instructions, the options choose none", profile.end())
	case insts < smallRun:
		p.timeAll("the run is too small for sampling to pay")
	case d.Error < leastError:
		p.timeAll(fmt.Sprintf("an error of %.2g%% leaves no room for the bias of warming", 100*d.Error))
	}
	if d.TimeAll != "" {
		return p, nil
	}
	p.root = newGroup(units)
	p.root.draw(d.Seed)
	p.groups = []*group{p.root}
	for _, s := range d.Steps {
		if s.Group < 0 || s.Group >= len(p.groups) || !p.allows(s) {
			return nil, fmt.Errorf("the step %+v does not fit the profile", s)
		}
		p.groups = p.after(s)
	}
	return p, nil
}

func (p *Plan) timeAll(reason string) { p.TimeAll, p.Final = reason, true }

func (p *Plan) allows(s Step) bool {
	g := p.groups[s.Group]
	switch s.Kind {
	case split:
		return len(g.units) > 1
	case warmLonger:
		return g.warmth < mostWarmth
	case surveyAgain, lookLonger:
	default:
		return false
	}
	last, _ := p.job(g, g.passes-1)
	known := p.Measured[last.Key()]
	return last.Survey != nil && (known == nil || known.Survey != nil || p.Final)
}

// replacement is what a step makes of its group.
func (p *Plan) replacement(s Step) []*group {
	g := p.groups[s.Group]
	switch changed := *g; s.Kind {
	case surveyAgain:
		changed.passes++
		return []*group{&changed}
	case warmLonger:
		changed.warmth++
		return []*group{&changed}
	case lookLonger:
		changed.patience, changed.passes = changed.patience+1, 1
		return []*group{&changed}
	case split:
	}
	var halves []*group
	for _, half := range g.split(p.Seed) {
		half = new(*half)
		if half.effort = g.effort; half.timed == g.timed {
			half.passes = g.passes
		}
		halves = append(halves, half)
	}
	return halves
}

func (p *Plan) after(s Step) []*group {
	return slices.Concat(p.groups[:s.Group], p.replacement(s), p.groups[s.Group+1:])
}

// Next returns the jobs that are wanted and not yet measured. If there are none, either
// the estimate is ready or TimeAll is set. The jobs do not depend on the order in which they are done.
func (p *Plan) Next() []Job {
	if pending := p.pending(); len(pending) > 0 && (len(p.Steps) > 0 || p.Final) || p.TimeAll != "" {
		return pending
	}
	if !p.Final {
		p.refine()
	}
	pending := p.pending()
	p.Final = p.Final || len(pending) == 0
	return pending
}

func (p *Plan) pending() (jobs []Job) {
	for _, g := range p.groups {
		for pass := range g.passes {
			if j, _ := p.job(g, pass); p.Measured[j.Key()] == nil {
				jobs = append(jobs, j)
			}
		}
	}
	return jobs
}
