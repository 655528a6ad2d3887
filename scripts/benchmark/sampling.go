package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// gpu is the options that choose the GPU of the tables of sampling.
func (b *bench) gpu() []string {
	if b.scaled {
		return set("core.count=8", "dram.channels=4", "l2.size=768KiB")
	}
	return nil
}

func (b *bench) sampledArgs(w workload) string {
	if b.scaled || b.short {
		return w.scaled
	}
	return w.huge
}

// sampling compares the workloads' estimates at the default error with full timing runs.
func (b *bench) sampling() error {
	var commands [][]string
	for _, w := range b.workloads {
		if args := b.sampledArgs(w); args != "" {
			commands = append(commands, b.program(w, args))
		}
	}
	return b.tabulate(commands)
}

// programs does the same for the commands of a file.
func (b *bench) programs() error {
	text, err := os.ReadFile(b.list)
	if err != nil {
		return fmt.Errorf("-list names a file with a command on each line: %w", err)
	}
	var commands [][]string
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 0 {
			commands = append(commands, append([]string{"--"}, words...))
		}
	}
	return b.tabulate(commands)
}

func (b *bench) tabulate(commands [][]string) error {
	if len(commands) == 0 {
		return errors.New("there is nothing to sample")
	}
	trialsHeading("program", "thread insts")
	var all trials
	for _, command := range commands {
		full, err := b.fullRun(b.gpu(), command)
		if err != nil {
			return err
		}
		name := strings.Join(append([]string{filepath.Base(command[1])}, command[2:]...), " ")
		var own trials
		for seed := b.firstSeed; seed < b.firstSeed+max(b.seeds, 1); seed++ {
			t, err := b.try(name, full, b.gpu(), seed, command)
			if err != nil {
				return err
			}
			own = append(own, t)
		}
		own.row("`"+name+"`", fmt.Sprintf("%.1e", float64(full.Total.ThreadInsts)))
		all = append(all, own...)
	}
	all.row("all", "")
	return nil
}

// hostile does the same for a generated workload from each seed. A launch's latency is known without
// timing, so a long one would flatter the estimates.
func (b *bench) hostile() error {
	kinds := []string{"rare slow launches", "drift", "phases", "cost that depends on data", "skewed blocks", "overlapping streams", "a rare phase in one launch", "drift in one launch"}
	gpu := set("core.count=4", "dram.channels=2", "l2.size=256KiB", "launch.latency=200")
	byKind := make([]trials, len(kinds))
	for seed := b.firstSeed; seed < b.firstSeed+max(b.seeds, 1); seed++ {
		command, kind := b.program(hostileWorkload, strconv.Itoa(seed)), seed%len(kinds)
		full, err := b.fullRun(gpu, command)
		if err != nil {
			return err
		}
		t, err := b.try(fmt.Sprintf("hostile %d (%s)", seed, kinds[kind]), full, gpu, seed, command)
		if err != nil {
			return err
		}
		byKind[kind] = append(byKind[kind], t)
	}
	trialsHeading("kind")
	for kind, own := range byKind {
		if len(own) > 0 {
			own.row(kinds[kind])
		}
	}
	slices.Concat(byKind...).row("all")
	return nil
}

// fullRun takes long, so its figures are kept. Delete them after a change to the model or to its speed.
func (b *bench) fullRun(gpu, command []string) (*stats, error) {
	kept := b.path(fmt.Sprintf("full-%s-%.6x.json", filepath.Base(command[1]), sha256.Sum256(fmt.Append(nil, gpu, command))))
	if s, err := readStats(kept); err == nil {
		return s, nil
	}
	s, err := b.run("run", "full", gpu, command)
	if err != nil {
		return nil, err
	}
	var every struct{ Total counts }
	text, err := os.ReadFile(b.path("full", "stats.json"))
	if err := errors.Join(err, json.Unmarshal(text, &every)); err != nil {
		return nil, err
	}
	s.Counts = every.Total
	text, err = json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return s, os.WriteFile(kept, text, 0o666)
}

// try measures the whole command, with its program and its profile.
func (b *bench) try(name string, full *stats, gpu []string, seed int, command []string) (trial, error) {
	sampled, err := b.run("sample", "sampled", gpu, []string{"--seed", strconv.Itoa(seed)}, command)
	if err != nil {
		return trial{}, err
	}
	t := compare(full, sampled)
	t.log(name)
	return t, nil
}
