package sample

import "github.com/warpsim/warpsim/sim"

// Energy is that of an estimate.
type Energy struct {
	sim.Energy
	// These bound Joules. They take the cycles and all the counters to err in the same direction.
	JoulesLow  float64 `json:"joules_low,omitempty"`
	JoulesHigh float64 `json:"joules_high,omitempty"`
}

// AddEnergy works it out from the estimated counters, if the GPU has any.
func (e *Estimate) AddEnergy(gpu *sim.Config) {
	energy := gpu.EnergyOf(&e.Counters, e.ThreadInsts, e.Cycles)
	if energy == nil {
		return
	}
	e.Energy = &Energy{Energy: *energy}
	if low := gpu.EnergyOf(e.CountersLow, e.ThreadInsts, e.Low); low != nil {
		e.Energy.JoulesLow = low.Joules
	}
	if high := gpu.EnergyOf(e.CountersHigh, e.ThreadInsts, e.High); high != nil {
		e.Energy.JoulesHigh = high.Joules
	}
}
