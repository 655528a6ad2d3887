package sample

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/sim"
)

// effort is what some work takes of the host in each way of running it. Its unit is the time of one plain timed warp instruction.
// Real seconds would serve better, but the choice of samples must not depend on the machine.
type effort struct{ timed, warmed, functional float64 }

func effortOf(k *sim.KernelStats) effort {
	const timedLaunch, functionalLaunch = 200, 80
	insts, sectors := float64(k.WarpInsts), float64(k.Profile.Sectors)
	return effort{
		timed:      insts + 2*sectors + timedLaunch,
		warmed:     insts/8 + sectors/2 + functionalLaunch,
		functional: insts/16 + sectors/20 + functionalLaunch,
	}
}

func (e effort) plus(other effort, times float64) effort {
	return effort{e.timed + times*other.timed, e.warmed + times*other.warmed, e.functional + times*other.functional}
}

// effortUpTo is that of the run's first so many thread instructions.
func (p *Profile) effortUpTo(insts int64) effort {
	i, _ := slices.BinarySearchFunc(p.all, insts, func(u Unit, insts int64) int { return cmp.Compare(u.End, insts) })
	u := &p.all[min(i, len(p.all)-1)]
	return u.before.plus(u.effort, float64(insts-u.Start)/float64(max(u.insts(), 1)))
}

func (p *Profile) effortBetween(from, to int64) effort {
	return p.effortUpTo(to).plus(p.effortUpTo(from), -1)
}

// setUpEffort is that of making a device and its reference, and of restoring their memory.
func (p *Profile) setUpEffort() float64 {
	const least, perCore, bytesPerUnit = 10_000, 600, 50
	return least + perCore*p.Basis.Cores + p.mostBytes/bytesPerUnit
}

// checkpointGap is the usual functional effort from a checkpoint of the profile to a sample.
func (p *Profile) checkpointGap() float64 {
	const least, perRun, bytesPerUnit = 300_000, 32, 25
	return max(p.effortUpTo(p.end()).functional/perRun, least, p.mostBytes/bytesPerUnit)
}

// priceOf is the effort of timing a sample, with its two comparisons, and with its warm-up unless that has come after a given position.
func (p *Plan) priceOf(s *Sample, warmSince int64) float64 {
	warmUp := p.profile.effortBetween(min(max(s.designWarmFrom, warmSince), s.Start), s.Start).warmed
	const comparedBytesPerUnit = 800
	around := warmUp + 2*p.profile.mostBytes/comparedBytesPerUnit
	if s.Survey == nil {
		return around + s.effort.timed*s.part()
	}
	return around + s.effort.timed*s.part()*s.timedShare + s.effort.warmed*s.part()/2
}

// priceOfJob adds the fast-forwards of the device and of its reference.
func (p *Plan) priceOfJob(j *Job) float64 {
	first, last := j.Samples[0], j.Samples[len(j.Samples)-1]
	start := min(p.profile.effortUpTo(first.Start).functional, p.profile.checkpointGap())
	price := p.profile.setUpEffort() + 2*(start+p.profile.effortBetween(first.Start, last.End).functional)
	warmSince := int64(0)
	for _, s := range j.Samples {
		price += p.priceOf(s, warmSince)
		warmSince = s.End
	}
	return price
}

// priceShare is the effort of all the samples that have been drawn, as a share of that of timing everything.
func (p *Plan) priceShare() float64 {
	price := 0.0
	for _, j := range p.jobsOf(p.samples()) {
		price += p.priceOfJob(&j)
	}
	return price / p.fullPrice
}
