package main

import (
	"fmt"
	"math"
	"os"
	"slices"
)

// regions compares the middle third of each workload, timed alone, with the same part of a full timing run.
func (b *bench) regions() error {
	// The default workloads fit in the V100's L2 and come to it by copies, and some are no longer than the fill of its pipelines.
	small := set("core.count=8", "dram.channels=4", "l2.size=384KiB", "l2.filled_by_copies=false")
	cases := [][]string{nil, small, slices.Concat(small, []string{"--warm-up", "0"})}
	heading("program", "region", "v100", "small GPU", "small GPU, `--warm-up 0`")
	errors := make([][]float64, len(cases))
	for _, w := range b.workloads {
		from, to, err := b.middleThird(w)
		if err != nil {
			return err
		}
		cells := []string{w.name, fmt.Sprintf("`%s` to `%s`", from, to)}
		for i, options := range cases {
			off, err := b.regionError(w, from, to, options)
			if err != nil {
				return err
			}
			errors[i], cells = append(errors[i], math.Abs(off)), append(cells, fmt.Sprintf("%+.1f%%", off))
		}
		row(cells...)
	}
	cells := []string{"mean, worst", ""}
	for _, list := range errors {
		cells = append(cells, fmt.Sprintf("%.1f%%, %.1f%%", mean(list), slices.Max(list)))
	}
	row(cells...)
	return nil
}

// middleThird is in whole launches, unless there are too few.
func (b *bench) middleThird(w workload) (from, to string, err error) {
	s, err := b.run("run", "recorded", []string{"--mode", "functional"}, b.program(w, ""))
	if err != nil {
		return "", "", err
	}
	if n := len(s.Kernels); n >= 3 {
		return fmt.Sprint("kernel=", n/3+1), fmt.Sprint("kernel=", 2*n/3+1), nil
	}
	return fmt.Sprint("insn=", s.Total.ThreadInsts/3), fmt.Sprint("insn=", 2*s.Total.ThreadInsts/3), nil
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
