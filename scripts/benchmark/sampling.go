package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// accuracy is how a workload's estimates compare with its full run. The shares are in percent.
type accuracy struct {
	errors, widths, shares []float64
	inside                 int
	speedup, claimed       float64
}

// sampling compares estimates at the default error with full timing runs.
func (b *bench) sampling() error {
	heading("program", "thread insts", "mean error", "worst", "interval", "truth inside", "timed", "faster by", "by its own estimate")
	var all accuracy
	var shares, speedups, claims []float64
	for _, w := range b.workloads {
		args, options := w.huge, []string(nil)
		if b.scaled {
			args, options = w.scaled, set("core.count=8", "dram.channels=4", "l2.size=768KiB")
		}
		if args == "" {
			continue
		}
		full, err := b.fullRun(w, args, options)
		if err != nil {
			return err
		}
		a, err := b.estimates(w, args, options, full)
		if err != nil {
			return err
		}
		row(a.cells("`"+w.name+" "+args+"`", fmt.Sprintf("%.1e", float64(full.Total.ThreadInsts)))...)
		all.errors, all.widths, all.inside = append(all.errors, a.errors...), append(all.widths, a.widths...), all.inside+a.inside
		shares, speedups = append(shares, mean(a.shares)), append(speedups, a.speedup)
		claims = append(claims, a.claimed)
	}
	if len(shares) > 0 {
		all.shares, all.speedup, all.claimed = []float64{geometricMean(shares)}, geometricMean(speedups), geometricMean(claims)
		row(all.cells("all; the last three are geometric means", "")...)
	}
	return nil
}

func (a *accuracy) cells(name, insts string) []string {
	return []string{
		name, insts, fmt.Sprintf("%.1f%%", mean(a.errors)), fmt.Sprintf("%.1f%%", slices.Max(a.errors)), fmt.Sprintf("±%.1f%%", mean(a.widths)),
		fmt.Sprintf("%d of %d", a.inside, len(a.errors)), fmt.Sprintf("%.1f%%", mean(a.shares)), figure(a.speedup), figure(a.claimed),
	}
}

// fullRun takes minutes, so its figures are kept. Delete them after a change to the model or to its speed.
func (b *bench) fullRun(w workload, args string, options []string) (*stats, error) {
	kept := b.path("full-" + w.name + "-" + strings.ReplaceAll(args, " ", "-") + ".json")
	if s, err := readStats(kept); err == nil {
		return s, nil
	}
	s, err := b.run("run", "full", options, b.program(w, args))
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return s, os.WriteFile(kept, text, 0o666)
}

// estimates measures the whole command with the first seed. The others use its profile.
func (b *bench) estimates(w workload, args string, options []string, full *stats) (*accuracy, error) {
	a, truth := &accuracy{}, full.Total.Cycles
	for seed := 1; seed <= max(b.seeds, 1); seed++ {
		out, workload := "profiled", b.program(w, args)
		if seed > 1 {
			out, workload = "sampled", []string{b.path("profiled")}
		}
		s, err := b.run("sample", out, options, []string{"--seed", strconv.Itoa(seed)}, workload)
		if err != nil {
			return nil, err
		}
		e := &s.Estimate
		a.errors = append(a.errors, 100*math.Abs(float64(e.Cycles)/float64(truth)-1))
		a.widths = append(a.widths, 50*float64(e.High-e.Low)/float64(e.Cycles))
		a.shares = append(a.shares, 100*float64(e.TimedThreadInsts)/float64(full.Total.ThreadInsts))
		if e.Low <= truth && truth <= e.High {
			a.inside++
		}
		if seed == 1 {
			a.speedup, a.claimed = full.CPUSeconds/s.CPUSeconds, max(s.Host.FullRunSeconds/s.Host.SampleSeconds, 1)
		}
	}
	return a, nil
}
