package sample

import (
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/input"
)

// leastError leaves some room beside wholeBias.
const leastError = 0.01

// Method names the way in which a profile and a Design give jobs. Raise it with any change to costs, groups, draws, keys or saved surveys.
const Method = 4

// Design is all the choices that have been made. With the profile it fixes the jobs.
type Design struct {
	Basis Basis   `cbor:"basis"`
	Error float64 `cbor:"error"` // the half-width of the interval to aim for, as a share
	Seed  uint64  `cbor:"seed"`
	Steps []Step  `cbor:"steps"`
	// Rounds counts the times that steps have been chosen.
	Rounds int `cbor:"rounds,omitempty"`
	// Final says that no more steps are to be taken.
	Final bool `cbor:"final"`
	// TimeAll is why everything is to be timed instead, if it is.
	TimeAll string `cbor:"time_all,omitempty"`
}

// Step refines a group, which it names by its place.
type Step struct {
	Group int      `cbor:"group"`
	Kind  StepKind `cbor:"kind"`
	Round int      `cbor:"round,omitempty"` // from 0
}

// StepKind is a way to refine a group.
type StepKind string

const split StepKind = "split"

// These are found only in the designs of method 1, whose samples are chosen again.
const (
	SurveyAgain StepKind = "survey again"
	WarmLonger  StepKind = "warm longer"
	LookLonger  StepKind = "look longer"
)

// Plan is a design at work.
type Plan struct {
	*Design
	// Measured has the samples that are done, by key.
	Measured map[string]*Measurement

	profile   *Profile
	root      *group
	groups    []*group // similar ones are neighbours
	round     int      // in which a unit that is drawn now would be timed
	fullPrice float64  // the effort of timing everything
}

// NewPlan goes on with a design, which may have no steps yet.
func NewPlan(profile *Profile, d *Design, measured map[string]*Measurement) (*Plan, error) {
	p, units := &Plan{Design: d, Measured: measured, profile: profile}, profile.units()
	switch {
	case profile.Obstacle != "":
		p.timeAll("the run cannot be sampled, because " + profile.Obstacle)
	case len(units) == 0:
		return nil, input.Errorf("there is nothing to estimate: of the run's %d thread instructions, the options choose none", profile.end())
	case d.Error < leastError:
		p.timeAll(fmt.Sprintf("an error of %.2g%% leaves no room for the bias of warming", 100*d.Error))
	}
	if d.TimeAll != "" {
		return p, nil
	}
	for _, u := range units {
		p.fullPrice += u.effort.timed * u.part()
	}
	p.root = newGroup(units)
	p.root.draw(d.Seed)
	p.groups = []*group{new(*p.root)}
	steps := d.Steps
	for p.round < d.Rounds {
		for ; len(steps) > 0 && steps[0].Round == p.round; steps = steps[1:] {
			if s := steps[0]; s.Kind != split || s.Group < 0 || s.Group >= len(p.groups) || len(p.groups[s.Group].units) < 2 {
				return nil, fmt.Errorf("the step %+v does not fit the profile", s)
			}
			p.split(steps[0].Group)
		}
		p.planRound()
	}
	return p, nil
}

func (p *Plan) timeAll(reason string) { p.TimeAll, p.Final, p.groups = reason, true, nil }

// halves are those of a group. The one that has its timed unit keeps its sample.
func (p *Plan) halves(g *group) (halves []*group) {
	for _, half := range g.split(p.Seed) {
		own := *half
		own.formerlyTimed = g.formerlyTimed
		if own.timed == g.timed {
			own.sample = g.sample
		}
		halves = append(halves, &own)
	}
	return halves
}

func (p *Plan) split(place int) {
	p.groups = slices.Concat(p.groups[:place], p.halves(p.groups[place]), p.groups[place+1:])
}

// planRound fixes how the units that have just been drawn are timed. Later splits do not change that, so nothing is timed twice.
func (p *Plan) planRound() {
	for _, g := range p.groups {
		g.sample, g.formerlyTimed = p.sampleOf(g), g.timed
	}
	p.round++
}

func (p *Plan) samples() []*Sample {
	samples := make([]*Sample, len(p.groups))
	for i, g := range p.groups {
		samples[i] = p.sampleOf(g)
	}
	return samples
}

// Next returns the jobs that are wanted and not yet done. If there are none, either
// the estimate is ready or TimeAll is set. The jobs do not depend on the order in which they are done.
func (p *Plan) Next() []Job {
	if pending := p.pending(); p.Final || p.round > 0 && len(pending) > 0 {
		return pending
	}
	p.refine()
	pending := p.pending()
	p.Final = p.Final || len(pending) == 0
	return pending
}

func (p *Plan) pending() []Job {
	if p.TimeAll != "" {
		return nil
	}
	return p.jobsOf(slices.DeleteFunc(p.samples(), func(s *Sample) bool { return p.Measured[s.Key()] != nil }))
}
