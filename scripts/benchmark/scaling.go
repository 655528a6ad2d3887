package main

import (
	"fmt"
	"os"
	"time"
)

// scaling shows that the cost of an instruction, and memory beyond the program's data, do not grow with the work.
func (b *bench) scaling() error {
	heading("program", "size", "timing, ns per warp instruction", "MiB", "functional, ns", "MiB")
	for _, w := range b.workloads {
		for i, args := range w.growing {
			// Replaying a recording leaves the program's own memory out.
			if _, err := b.run("run", "recording", []string{"--mode", "functional"}, b.program(w, args)); err != nil {
				return err
			}
			cells := []string{w.name, [...]string{"1x", "10x", "100x"}[i]}
			for _, mode := range []string{"timing", "functional"} {
				s, err := b.run("run", "scaling", []string{"--mode", mode, b.path("recording")})
				if err != nil {
					return err
				}
				cells = append(cells, figure(s.Host.SimSeconds*1e9/float64(s.Total.WarpInsts)), figure(s.PeakMiB))
			}
			row(cells...)
		}
	}
	return b.tinyWork()
}

// emptyKernel costs nothing itself, so what a run of it takes is overhead.
const emptyKernel = ".version 8.0\n.target sm_70\n.address_size 64\n.visible .entry empty() { ret; }\n"

// tinyWork times whole commands.
func (b *bench) tinyWork() error {
	const launches, blocks = 20_000, 10_000_000
	if err := os.WriteFile(b.path("empty.ptx"), []byte(emptyKernel), 0o644); err != nil {
		return err
	}
	fmt.Println()
	heading("mode", "a tiny job, ms", "a tiny launch, us", "ten million blocks, MiB")
	for _, mode := range []string{"timing", "functional"} {
		once, _, err := b.timeEmpty(mode, 1, 1)
		if err != nil {
			return err
		}
		many, _, err := b.timeEmpty(mode, 1, launches)
		if err != nil {
			return err
		}
		_, wide, err := b.timeEmpty(mode, blocks, 1)
		if err != nil {
			return err
		}
		row(mode, figure(1e3*once.Seconds()), figure(1e6*(many-once).Seconds()/launches), figure(wide))
	}
	return nil
}

func (b *bench) timeEmpty(mode string, blocks, launches int) (fastest time.Duration, peakMiB float64, err error) {
	job := fmt.Sprintf("modules = ['empty.ptx']\nlaunch = [{ kernel = 'empty', grid = %d, block = 32, registers = 8, repeat = %d }]\n", blocks, launches)
	if err := os.WriteFile(b.path("empty.toml"), []byte(job), 0o644); err != nil {
		return 0, 0, err
	}
	for i := range max(b.repeats, 1) {
		// Reading the statistics of many launches would grow this process, whose size Linux counts in its children's peaks.
		took, err := b.runUnread("run", "scaling", []string{"--mode", mode, b.path("empty.toml")})
		if err != nil {
			return 0, 0, err
		}
		peakMiB = took.PeakMiB
		if i == 0 || took.Elapsed < fastest {
			fastest = took.Elapsed
		}
	}
	return fastest, peakMiB, nil
}
