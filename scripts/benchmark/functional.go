package main

import (
	"errors"
	"math"
	"slices"
)

// functional compares functional mode with another binary's, and on two threads with one.
func (b *bench) functional() error {
	if b.baseline == "" {
		return errors.New("functional needs -baseline")
	}
	once, baseline := *b, *b
	once.repeats, baseline.repeats, baseline.warpsim = 1, 1, b.baseline
	contenders := []struct {
		*bench
		threads string
	}{{&once, "1"}, {&baseline, "1"}, {&once, "2"}}
	heading("program", "ns per warp instruction", "times as fast as the baseline", "speed-up on two threads")
	var columns [3][]float64
	for _, w := range b.workloads {
		// The contenders take turns, so that a slow spell of the host falls on all of them.
		costs := slices.Repeat([]float64{math.Inf(1)}, len(contenders))
		for range max(b.repeats, 1) {
			for i, contender := range contenders {
				s, err := contender.fastest(w, w.large, "--mode", "functional", "--threads", contender.threads)
				if err != nil {
					return err
				}
				costs[i] = min(costs[i], 1e9*s.Host.SimSeconds/float64(s.Total.WarpInsts))
			}
		}
		cells := []string{w.name}
		for i, value := range [...]float64{costs[0], costs[1] / costs[0], costs[0] / costs[2]} {
			columns[i] = append(columns[i], value)
			cells = append(cells, figure(value))
		}
		row(cells...)
	}
	row("geometric mean", figure(geometricMean(columns[0])), figure(geometricMean(columns[1])), figure(geometricMean(columns[2])))
	return b.native()
}
