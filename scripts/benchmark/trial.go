package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
)

// trial is an estimate beside the truth. Its shares are in percent.
type trial struct {
	// error is signed. halfWidth is 0 if everything was timed.
	error, halfWidth float64
	inside           bool
	timedShare       float64
	// cost is the command's CPU time over the full run's.
	cost                     float64
	counters, countersInside int
}

func compare(full, sampled *stats) trial {
	e, truth := &sampled.Estimate, full.Total.Cycles
	t := trial{
		error: 100 * (float64(e.Cycles)/float64(truth) - 1), halfWidth: 50 * float64(e.High-e.Low) / float64(truth),
		inside: e.Low <= truth && truth <= e.High, timedShare: 100 * float64(e.TimedThreadInsts) / float64(full.Total.ThreadInsts),
		cost: sampled.CPUSeconds / full.CPUSeconds,
	}
	for name, count := range full.Counts {
		low, isCounter := e.CountersLow[name]
		if !isCounter || count == 0 || t.halfWidth == 0 {
			continue
		}
		t.counters++
		if low <= count && count <= e.CountersHigh[name] {
			t.countersInside++
		}
	}
	return t
}

// counts is the numbers in a JSON object, by their paths.
type counts map[string]float64

// UnmarshalJSON is part of json.Unmarshaler.
func (c *counts) UnmarshalJSON(text []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	*c = counts{}
	for name, field := range fields {
		var number float64
		var inner counts
		if json.Unmarshal(field, &number) == nil {
			(*c)[name] = number
		} else if json.Unmarshal(field, &inner) == nil {
			for path, count := range inner {
				(*c)[name+"."+path] = count
			}
		}
	}
	return nil
}

// trials are summed up in one row of a table.
type trials []trial

func trialsHeading(first ...string) {
	heading(append(first, "truth inside", "mean error", "worst", "interval", "worst over its half-width", "counters inside", "timed whole", "timed", "CPU time", "at most")...)
}

func (all trials) row(first ...string) {
	var errors, widths, shares, costs []float64
	inside, whole, counters, countersInside, worstRatio := 0, 0, 0, 0, 0.0
	for _, t := range all {
		errors, widths = append(errors, math.Abs(t.error)), append(widths, t.halfWidth)
		shares, costs = append(shares, t.timedShare), append(costs, t.cost)
		counters, countersInside = counters+t.counters, countersInside+t.countersInside
		if t.inside {
			inside++
		}
		if t.halfWidth == 0 {
			whole++
		} else {
			worstRatio = max(worstRatio, math.Abs(t.error)/t.halfWidth)
		}
	}
	row(append(first,
		fmt.Sprintf("%d of %d", inside, len(all)), fmt.Sprintf("%.1f%%", mean(errors)), fmt.Sprintf("%.1f%%", slices.Max(errors)),
		fmt.Sprintf("±%.1f%%", mean(widths)), fmt.Sprintf("%.1f", worstRatio), fmt.Sprintf("%d of %d", countersInside, counters), fmt.Sprint(whole),
		fmt.Sprintf("%.1f%%", geometricMean(shares)), fmt.Sprintf("%.2f", geometricMean(costs)), fmt.Sprintf("%.2f", slices.Max(costs)),
	)...)
}

// log shows progress, and lets a miss be looked into.
func (t *trial) log(name string) {
	fmt.Fprintf(os.Stderr, "%s: %+.2f%% ±%.2f%%, inside %v, counters %d of %d, timed %.1f%%, CPU time %.2f\n",
		name, t.error, t.halfWidth, t.inside, t.countersInside, t.counters, t.timedShare, t.cost)
}
