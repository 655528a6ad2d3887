package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// mode is one half of the table of speeds.
type mode struct {
	name string
	// isLarge says that it runs the workloads' large sizes.
	isLarge bool
}

// rates are a workload's, in millions of thread instructions in a second of sim_seconds.
type rates struct{ oneThread, twoThreads, portable, baseline, peer float64 }

// speedColumn is left out of the table unless what it compares with has been given.
type speedColumn struct {
	title   string
	isShown bool
	of      func(r rates) float64
}

func (b *bench) speedColumns(m mode) []speedColumn {
	all := []speedColumn{
		{m.name, true, func(r rates) float64 { return r.oneThread }},
		{"portable", true, func(r rates) float64 { return r.portable }},
		{"two threads", true, func(r rates) float64 { return r.twoThreads }},
		{"x baseline", b.baseline != "", func(r rates) float64 { return r.oneThread / r.baseline }},
		{"x GPGPU-Sim", b.peer != "", func(r rates) float64 { return r.oneThread / r.peer }},
		{"on two", b.peer != "", func(r rates) float64 { return r.twoThreads / r.peer }},
	}
	return slices.DeleteFunc(all, func(c speedColumn) bool { return !c.isShown })
}

// speed compares both modes with another binary's and with GPGPU-Sim's, and then functional mode with plain C.
func (b *bench) speed() error {
	modes := []mode{{"timing", false}, {"functional", true}}
	titles := []string{"program"}
	for _, m := range modes {
		for _, c := range b.speedColumns(m) {
			titles = append(titles, c.title)
		}
	}
	heading(titles...)
	columns := make([][]float64, len(titles)-1)
	for _, w := range b.workloads {
		var values []float64
		for _, m := range modes {
			r, err := b.ratesOf(w, m)
			if err != nil {
				return err
			}
			for _, c := range b.speedColumns(m) {
				values = append(values, c.of(r))
			}
		}
		cells := []string{w.name}
		for i, value := range values {
			columns[i], cells = append(columns[i], value), append(cells, figure(value))
		}
		row(cells...)
	}
	means := []string{"geometric mean"}
	for _, values := range columns {
		means = append(means, figure(geometricMean(values)))
	}
	row(means...)
	return b.native()
}

// ratesOf has the contenders take turns, so that a slow spell of the host falls on all of them.
func (b *bench) ratesOf(w workload, m mode) (r rates, err error) {
	type contender struct {
		binary  string
		options []string
		best    *float64
	}
	contenders := []contender{{b.warpsim, nil, &r.oneThread}, {b.warpsim, []string{"--threads", "2"}, &r.twoThreads}}
	if b.baseline != "" {
		contenders = append(contenders, contender{b.baseline, nil, &r.baseline})
	}
	// The portable path is so slow that one run of it has to do.
	turns := append(slices.Repeat(contenders, max(b.repeats, 1)), contender{b.warpsim, []string{"--portable"}, &r.portable})
	args := ""
	if m.isLarge {
		args = w.large
	}
	for _, c := range turns {
		with := *b
		with.warpsim = c.binary
		s, err := with.run("run", "speed", []string{"--mode", m.name}, c.options, b.program(w, args))
		if err != nil {
			return r, err
		}
		*c.best = max(*c.best, float64(s.Total.ThreadInsts)/s.Host.SimSeconds/1e6)
	}
	if b.peer != "" {
		r.peer, err = b.peerRate(w, m)
	}
	return r, err
}

func figure(x float64) string {
	if x < 10 {
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.0f", x)
}

func (b *bench) fastest(w workload, args string, options ...string) (best *stats, err error) {
	for range max(b.repeats, 1) {
		s, err := b.run("run", "speed", options, b.program(w, args))
		if err != nil {
			return nil, err
		}
		if best == nil || s.Host.SimSeconds < best.Host.SimSeconds {
			best = s
		}
	}
	return best, nil
}

// peerRate is always for the default size.
func (b *bench) peerRate(w workload, m mode) (float64, error) {
	s, err := b.run("run", "speed", []string{"--mode", "functional"}, b.program(w, ""))
	if err != nil {
		return 0, err
	}
	seconds, err := b.timePeer(w, m.name == "functional")
	return float64(s.Total.ThreadInsts) / seconds / 1e6, err
}

// timePeer leaves out GPGPU-Sim's start-up, by counting from its first launch.
func (b *bench) timePeer(w workload, functional bool) (seconds float64, err error) {
	if b.peerConfig == "" {
		return 0, errors.New("-peer needs -peer-config")
	}
	command := exec.Command("stdbuf", "-oL", b.path(w.name))
	command.Dir, command.Env = b.path("peer"), append(os.Environ(), "LD_LIBRARY_PATH="+b.peer, "PTX_SIM_MODE_FUNC=0")
	if functional {
		command.Env = append(command.Env, "PTX_SIM_MODE_FUNC=1")
	}
	output, err := command.StdoutPipe()
	err = errors.Join(err, os.RemoveAll(command.Dir), os.CopyFS(command.Dir, os.DirFS(b.peerConfig)))
	if err != nil {
		return 0, err
	}
	if err := command.Start(); err != nil {
		return 0, err
	}
	var began time.Time
	lines, passed := bufio.NewScanner(output), false
	for lines.Buffer(nil, 1<<30); lines.Scan(); {
		if began.IsZero() && strings.Contains(lines.Text(), "pushing kernel") {
			began = time.Now()
		}
		passed = passed || lines.Text() == w.name+": PASS"
	}
	err = command.Wait()
	if began.IsZero() || !passed {
		return 0, fmt.Errorf("GPGPU-Sim does not pass %s: %w", w.name, cmp.Or(err, errors.New("it printed no launch, or no verdict")))
	}
	return time.Since(began).Seconds(), nil
}

func (b *bench) native() error {
	fmt.Println()
	heading("program", "plain C, ms", "functional, ms", "slower by")
	for _, w := range b.workloads {
		if !w.native {
			continue
		}
		var seconds float64
		output, _, err := execute(b.path("native"), append([]string{w.name}, strings.Fields(w.large)...)...)
		if err == nil {
			_, err = fmt.Sscan(output, &seconds)
		}
		if err != nil {
			return err
		}
		s, err := b.fastest(w, w.large, "--mode", "functional")
		if err != nil {
			return err
		}
		row(w.name, figure(1000*seconds), figure(1000*s.Host.SimSeconds), figure(s.Host.SimSeconds/seconds))
	}
	return nil
}
