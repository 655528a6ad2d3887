package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// column is a figure for each workload, or for some.
type column struct {
	title   string
	measure func(workload) (float64, error)
	values  []float64
}

// speed gives millions of thread instructions in a second of sim_seconds.
func (b *bench) speed() error {
	functional := []string{"--mode", "functional"}
	timing, plain := b.rateColumn("timing", false), b.rateColumn("functional", true, functional...)
	columns := []*column{timing, b.rateColumn("portable", false, "--portable")}
	if b.peer != "" {
		columns = append(columns, b.peerColumn(timing, false))
	}
	columns = append(columns, plain, b.rateColumn("portable", true, append(functional, "--portable")...), b.rateColumn("two threads", true, append(functional, "--threads", "2")...))
	if b.peer != "" {
		columns = append(columns, b.peerColumn(plain, true))
	}
	titles, means := []string{"program"}, []string{"geometric mean"}
	for _, c := range columns {
		titles = append(titles, c.title)
	}
	heading(titles...)
	for _, w := range b.workloads {
		cells := []string{w.name}
		for _, c := range columns {
			value, err := c.measure(w)
			if err != nil {
				return err
			}
			c.values, cells = append(c.values, value), append(cells, figure(value))
		}
		row(cells...)
	}
	for _, c := range columns {
		means = append(means, figure(geometricMean(c.values)))
	}
	row(means...)
	return b.native()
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

func (b *bench) rateColumn(title string, large bool, options ...string) *column {
	return &column{title: title, measure: func(w workload) (float64, error) {
		args := ""
		if large {
			args = w.large
		}
		s, err := b.fastest(w, args, options...)
		if err != nil {
			return 0, err
		}
		return float64(s.Total.ThreadInsts) / s.Host.SimSeconds / 1e6, nil
	}}
}

// peerColumn is an earlier column's multiple of GPGPU-Sim's rate, which is always for the default size.
func (b *bench) peerColumn(ours *column, functional bool) *column {
	return &column{title: "x GPGPU-Sim", measure: func(w workload) (float64, error) {
		s, err := b.run("run", "speed", []string{"--mode", "functional"}, b.program(w, ""))
		if err != nil {
			return 0, err
		}
		seconds, err := b.timePeer(w, functional)
		return ours.values[len(ours.values)-1] * 1e6 * seconds / float64(s.Total.ThreadInsts), err
	}}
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
