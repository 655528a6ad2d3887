package main

import (
	"fmt"
	"math"
)

// profiling compares the simulation time of a profile with that of a plain functional run.
func (b *bench) profiling() error {
	heading("program", "functional, seconds", "the profile adds")
	var ratios []float64
	for _, w := range b.workloads {
		plain, profiled := math.Inf(1), math.Inf(1)
		for range max(b.repeats, 1) {
			s, err := b.run("run", "recording", []string{"--mode", "functional"}, b.program(w, w.large))
			if err != nil {
				return err
			}
			plain = min(plain, s.Host.SimSeconds)
			// The whole run is profiled, whatever is to be estimated.
			s, err = b.run("sample", "sampled", []string{"--to", "insn=1000"}, b.program(w, w.large))
			if err != nil {
				return err
			}
			profiled = min(profiled, s.Host.SimSeconds)
		}
		ratios = append(ratios, profiled/plain)
		row(w.name, figure(plain), fmt.Sprintf("%.0f%%", 100*(profiled/plain-1)))
	}
	row("geometric mean", "", fmt.Sprintf("%.0f%%", 100*(geometricMean(ratios)-1)))
	return nil
}
