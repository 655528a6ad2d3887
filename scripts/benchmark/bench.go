package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

type bench struct {
	dir, warpsim     string
	baseline         string
	peer, peerConfig string
	repeats, seeds   int
	firstSeed        int
	scaled, short    bool
	list, args       string
	workloads        []workload
}

// stats is the part of stats.json that the tables need.
type stats struct {
	Kernels []struct{}
	Total   struct {
		Cycles      int64
		ThreadInsts int64 `json:"thread_insts"`
		WarpInsts   int64 `json:"warp_insts"`
	}
	Regions  []struct{ Cycles int64 }
	Estimate struct {
		Cycles, Low, High int64
		TimedThreadInsts  int64  `json:"timed_thread_insts"`
		CountersLow       counts `json:"counters_low"`
		CountersHigh      counts `json:"counters_high"`
	}
	// Counts has every number of the total, for a full run that is compared with estimates.
	Counts counts
	Host   struct {
		SimSeconds     float64 `json:"sim_seconds"`
		SampleSeconds  float64 `json:"sample_seconds"`
		ProfileSeconds float64 `json:"profile_seconds"`
	}
	usage
}

// usage is what a command took, the program that it ran included.
type usage struct {
	Elapsed             time.Duration
	CPUSeconds, PeakMiB float64
}

func execute(name string, args ...string) (output string, took usage, err error) {
	command, began := exec.Command(name, args...), time.Now()
	text, err := command.CombinedOutput()
	if err != nil {
		return "", took, fmt.Errorf("%s: %w\n%s", command, err, text)
	}
	state := command.ProcessState
	took.Elapsed, took.CPUSeconds = time.Since(began), (state.UserTime() + state.SystemTime()).Seconds()
	if counted, known := state.SysUsage().(*syscall.Rusage); known {
		took.PeakMiB = float64(counted.Maxrss) / 1024
	}
	return string(text), took, nil
}

func (b *bench) path(names ...string) string {
	return filepath.Join(append([]string{b.dir}, names...)...)
}

// prepare builds warpsim, and the programs that an earlier run has not left.
func (b *bench) prepare() (err error) {
	b.dir, err = filepath.Abs(b.dir)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(b.path("workloads")), os.CopyFS(b.dir, sources)); err != nil {
		return err
	}
	builds := [][]string{{"cc", "-O3", "-march=native", b.path("workloads", "native.c"), "-o", b.path("native")}}
	if b.warpsim == "" {
		b.warpsim = b.path("warpsim")
		builds = append(builds, []string{"go", "build", "-o", b.warpsim, "github.com/warpsim/warpsim/cmd/warpsim"})
	}
	for _, w := range b.workloads {
		if _, err := os.Stat(b.path(w.name)); err != nil {
			builds = append(builds, []string{"nvcc", "-O2", "-arch=sm_70", "-cudart", "shared", b.path("workloads", w.name+".cu"), "-o", b.path(w.name)})
		}
	}
	for _, build := range builds {
		if _, _, err := execute(build[0], build[1:]...); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) program(w workload, args string) []string {
	return append([]string{"--", b.path(w.name)}, strings.Fields(args)...)
}

// runUnread runs a verb into a directory of the work's, which it replaces. It uses one thread, unless the arguments say otherwise.
func (b *bench) runUnread(verb, out string, args ...[]string) (took usage, err error) {
	err = os.RemoveAll(b.path(out))
	if err == nil {
		_, took, err = execute(b.warpsim, append([]string{verb, "--out", b.path(out), "--threads", "1"}, slices.Concat(args...)...)...)
	}
	return took, err
}

// run also reads its statistics.
func (b *bench) run(verb, out string, args ...[]string) (*stats, error) {
	took, err := b.runUnread(verb, out, args...)
	if err != nil {
		return nil, err
	}
	s, err := readStats(b.path(out, "stats.json"))
	s.usage = took
	return s, err
}

func readStats(path string) (*stats, error) {
	s := &stats{}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, s)
	}
	return s, err
}

// set turns config keys with their values into options.
func set(overrides ...string) (options []string) {
	for _, o := range overrides {
		options = append(options, "--set", o)
	}
	return options
}
