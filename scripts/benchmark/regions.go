package main

import (
	"fmt"
	"math"
	"os"
	"slices"
)

// regions compares the middle third of each workload, timed alone, with the same part of a full timing run.
func (b *bench) regions() error {
	// The default workloads fit in the V100's L2 and come to it by copies, and many are no longer than the fill of its pipelines.
	small := set("core.count=8", "dram.channels=4", "l2.size=384KiB", "l2.filled_by_copies=false")
	cases := []struct {
		inLaunches bool
		options    []string
		errors     []float64
	}{{true, nil, nil}, {true, small, nil}, {true, slices.Concat(small, []string{"--warm-up", "0"}), nil}, {false, small, nil}}
	heading("program", "launches, v100", "launches, small GPU", "the same with `--warm-up 0`", "instructions, small GPU")
	for _, w := range b.workloads {
		s, err := b.run("run", "recorded", []string{"--mode", "functional"}, b.program(w, ""))
		if err != nil {
			return err
		}
		cells, launches := []string{w.name}, len(s.Kernels)
		for i := range cases {
			c := &cases[i]
			from, to := fmt.Sprint("insn=", s.Total.ThreadInsts/3), fmt.Sprint("insn=", 2*s.Total.ThreadInsts/3)
			if first := max(launches/3+1, 2); c.inLaunches {
				from, to = fmt.Sprint("kernel=", first), fmt.Sprint("kernel=", max(2*launches/3, first)+1)
			}
			if c.inLaunches && launches == 1 {
				cells = append(cells, "")
				continue
			}
			off, err := b.regionError(w, from, to, c.options)
			if err != nil {
				return err
			}
			c.errors, cells = append(c.errors, math.Abs(off)), append(cells, fmt.Sprintf("%+.1f%%", off))
		}
		row(cells...)
	}
	cells := []string{"mean, worst"}
	for _, c := range cases {
		cells = append(cells, fmt.Sprintf("%.1f%%, %.1f%%", mean(c.errors), slices.Max(append(c.errors, 0))))
	}
	row(cells...)
	return nil
}

// regionError is in percent of the cycles without launch latency, which would only dilute it.
func (b *bench) regionError(w workload, from, to string, options []string) (float64, error) {
	options = slices.Concat(options, set("launch.latency=0"))
	// A region that starts where another ends is timed just as in a full run.
	job := fmt.Sprintf("region = [{ to = %q }, { from = %[1]q, to = %q }]\nprogram.command = [%q]\n", from, to, b.path(w.name))
	if err := os.WriteFile(b.path("tiled.toml"), []byte(job), 0o666); err != nil {
		return 0, err
	}
	options = append(options, "--end-after-regions")
	full, err := b.run("run", "tiled", options, []string{b.path("tiled.toml")})
	if err != nil {
		return 0, err
	}
	alone, err := b.run("run", "alone", options, []string{"--from", from, "--to", to}, b.program(w, ""))
	if err != nil {
		return 0, err
	}
	return 100 * (float64(alone.Total.Cycles)/float64(full.Regions[1].Cycles) - 1), nil
}
