package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
)

// threads gives the speed-ups of timing on workloads that fill the GPU: as measured, and as a bound for more threads than the host has.
func (b *bench) threads() error {
	titles := []string{"one thread, s", "speed-up on two", "serial part, %", "bound at 16", "bound at 64"}
	if b.baseline != "" {
		titles = append(titles, "one thread over the baseline")
	}
	heading(append([]string{"program"}, titles...)...)
	columns := make([][]float64, len(titles))
	for _, w := range b.workloads {
		if w.full == "" {
			continue
		}
		figures, err := b.threadFigures(w)
		if err != nil {
			return err
		}
		cells := []string{w.name}
		for i, value := range figures {
			columns[i] = append(columns[i], value)
			cells = append(cells, fmt.Sprintf("%.3g", value))
		}
		row(cells...)
	}
	means := []string{"geometric mean"}
	for _, values := range columns {
		means = append(means, fmt.Sprintf("%.3g", geometricMean(values)))
	}
	row(means...)
	return nil
}

func (b *bench) threadFigures(w workload) ([]float64, error) {
	once, baseline := *b, *b
	once.repeats, baseline.repeats, baseline.warpsim = 1, 1, b.baseline
	// The contenders take turns, so that a slow spell of the host falls on all of them.
	contenders := []*bench{&once, &once}
	if b.baseline != "" {
		contenders = append(contenders, &baseline)
	}
	seconds := slices.Repeat([]float64{math.Inf(1)}, len(contenders))
	for range max(b.repeats, 1) {
		for i, contender := range contenders {
			s, err := contender.fastest(w, w.full, "--threads", [...]string{"1", "2", "1"}[i])
			if err != nil {
				return nil, err
			}
			seconds[i] = min(seconds[i], s.Host.SimSeconds)
		}
	}
	bounds, err := b.bounds(w)
	if err != nil {
		return nil, err
	}
	figures := append([]float64{seconds[0], seconds[0] / seconds[1]}, bounds...)
	if b.baseline != "" {
		figures = append(figures, seconds[2]/seconds[0])
	}
	return figures, nil
}

// bounds runs the Go benchmark that can see inside an epoch, on a recording of the workload.
func (b *bench) bounds(w workload) (figures []float64, err error) {
	_, err = b.runUnread("run", "recorded", []string{"--mode", "functional"}, b.program(w, w.full))
	if err != nil {
		return nil, err
	}
	output, _, err := execute("go", "test", "github.com/warpsim/warpsim/sim", "-run", "^$", "-bench", "Epochs",
		"-benchtime", fmt.Sprint(max(b.repeats, 1), "x"), "-recording", b.path("recorded"))
	if err != nil {
		return nil, err
	}
	for _, unit := range []string{"%serial", "bound-at-16", "bound-at-64"} {
		match := regexp.MustCompile(`(\S+) ` + unit).FindStringSubmatch(output)
		if match == nil {
			return nil, fmt.Errorf("the benchmark of epochs gave no %s:\n%s", unit, output)
		}
		value, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			return nil, err
		}
		figures = append(figures, value)
	}
	return figures, nil
}
