package timing

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/mechanism"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/model"
)

// MeasureParts adds what each SM, slice and channel has counted of a kernel. SMs count their issues for
// no kernel in particular, so with withIssues it also adds all those since the last Collect.
func (e *Engine) MeasureParts(k *Kernel, withIssues bool, parts *stats.Parts) {
	parts.Grow(len(e.SMs), e.gpu.Slices(), e.gpu.DRAM.Channels)
	for id, s := range e.SMs {
		s.MeasureShare(&k.Kernel, e.Cycle, &parts.SMs[id])
		if withIssues {
			parts.SMs[id].Issues += s.Issued - s.IssuedBefore
		}
	}
	for _, p := range e.Partitions {
		p.MeasureParts(k.Slot, parts)
	}
}

// addMechanisms adds what the mechanisms have counted.
func (e *Engine) addMechanisms(counters *stats.Counters) {
	for _, site := range e.sites {
		if !site.HasCounters() {
			continue
		}
		if counters.Policies == nil {
			counters.Policies = map[string]int64{}
		}
		site.AddCounters(counters.Policies)
		counters.Activity.MechanismPicojoules += site.Picojoules()
	}
}

// clearUnowned starts again the counts that belong to no kernel.
func (e *Engine) clearUnowned() {
	for _, site := range e.sites {
		site.ClearCounters()
	}
	for _, s := range e.SMs {
		s.IssuedBefore = s.Issued
	}
}

// Mechanisms lists those that the engine is built of.
func (e *Engine) Mechanisms() (list []mechanism.Built) {
	for _, site := range e.sites {
		for _, built := range site.Built() {
			if !slices.Contains(list, built) {
				list = append(list, built)
			}
		}
	}
	return list
}

// SetTraceOrigin says which cycle the traces' tables are to count from, and whether they take rows at all.
func (e *Engine) SetTraceOrigin(cycle int64, measuring bool) { e.tracer.SetOrigin(cycle, measuring) }

// accessTrace is the probe that writes the table of accesses.
type accessTrace struct {
	log     *trace.Log
	warming *warming
}

func (e *Engine) traceAccesses(site *mechanism.Site, log *trace.Log) {
	if log.On(trace.Accesses) {
		site.Probes.Accesses = append(site.Probes.Accesses, accessTrace{log, &e.Warming})
	}
}

func (t accessTrace) Accessed(level model.Level, access *model.Access, outcome model.Outcome) {
	if !t.warming.active {
		t.log.Access(level, access, outcome)
	}
}
