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

var hostWorkload = workload{name: "host"}

const resumable = 75

// host measures what it costs to have a program's process in the checkpoint.
func (b *bench) host() error {
	heading("measure", "figures", "ratio")
	parts := map[string]func() error{"resume": b.resumeTime, "slots": b.slots, "dump": b.dumpSize, "memory": b.hostMemory, "traps": b.trapCosts}
	for name := range strings.FieldsSeq(cmp.Or(b.args, "resume slots dump memory traps")) {
		if parts[name] == nil {
			return fmt.Errorf("the host table has no part %s", name)
		}
		if err := parts[name](); err != nil {
			return err
		}
	}
	return os.RemoveAll(b.path("run"))
}

// timeUntil runs warpsim to its end, and returns how long it took to say something, and its status.
func (b *bench) timeUntil(text string, args ...string) (took time.Duration, status int, err error) {
	command := exec.Command(b.warpsim, args...)
	output, err := command.StdoutPipe()
	if err != nil {
		return 0, 0, err
	}
	command.Stderr = command.Stdout
	began := time.Now()
	if err := command.Start(); err != nil {
		return 0, 0, err
	}
	var said strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); said.WriteString(lines.Text() + "\n") {
		if took == 0 && strings.Contains(lines.Text(), text) {
			took = time.Since(began)
		}
	}
	err = command.Wait()
	status = command.ProcessState.ExitCode()
	if status != 0 && status != resumable || strings.Contains(said.String(), "cannot be saved") {
		return 0, status, fmt.Errorf("%s: %w\n%s", command, cmp.Or(err, errors.New("it has no snapshot")), &said)
	}
	return cmp.Or(took, time.Since(began)), status, nil
}

// startHost runs the host workload afresh, until it ends or stops.
func (b *bench) startHost(args string, options ...string) (took time.Duration, status int, err error) {
	if err := os.RemoveAll(b.path("run")); err != nil {
		return 0, 0, err
	}
	return b.timeUntil("statistics are in", slices.Concat([]string{"run", "--mode", "functional", "--out", b.path("run")}, options, b.program(hostWorkload, args))...)
}

// fastestResume is the time from the start of a resume to the program's next line.
func (b *bench) fastestResume(repeats int) (best time.Duration, err error) {
	for i := range repeats {
		// The line has to be new, or it would not be shown.
		if err := os.Truncate(b.path("run", "stdout.log"), 0); err != nil {
			return 0, err
		}
		took, _, err := b.timeUntil("launched", "resume", b.path("run"), "--checkpoint", "1")
		if err != nil {
			return 0, err
		}
		if i == 0 || took < best {
			best = took
		}
	}
	return best, nil
}

func ratio[T time.Duration | int64](a, b T) string { return fmt.Sprintf("%.2f", float64(a)/float64(b)) }

func (b *bench) resumeTime() error {
	var took [2]time.Duration
	for i, calls := range []string{"1000", "1000000"} {
		_, _, err := b.startHost("calls "+calls, "--stop-at", "kernel=1")
		if err == nil {
			took[i], err = b.fastestResume(5 * b.repeats)
		}
		if err != nil {
			return err
		}
	}
	row("resume after 1,000 calls, and after a million", fmt.Sprintf("%.0f ms, %.0f ms", 1e3*took[0].Seconds(), 1e3*took[1].Seconds()), ratio(took[1], took[0]))
	return nil
}

func (b *bench) slots() error {
	const job = "busy 5"
	whole, _, err := b.startHost(job)
	if err != nil {
		return err
	}
	total, status, err := b.startHost(job, "--time-limit", (whole / 10).Round(time.Millisecond).String())
	slots := 1
	for ; err == nil && status == resumable; slots++ {
		var took time.Duration
		took, status, err = b.timeUntil("statistics are in", "resume", b.path("run"))
		total += took
	}
	if err == nil {
		row("a host-bound job whole, and in slots a tenth as long", fmt.Sprintf("%.1f s, %.1f s in %d slots", whole.Seconds(), total.Seconds(), slots), ratio(total, whole))
	}
	return err
}

func (b *bench) dumpSize() error {
	var sizes [2]int64
	for i, steps := range []int{10, 100} {
		_, _, err := b.startHost(fmt.Sprint("dump ", steps, " 16"), "--no-recording", "--checkpoint-every", "0", "--stop-at", fmt.Sprint("kernel=", steps+1))
		if err == nil {
			sizes[i], err = sizeOf(b.path("run"))
		}
		if err != nil {
			return err
		}
	}
	row("the run directory after 10 and 100 steps that each return 16 MiB, with `--no-recording` and one checkpoint",
		fmt.Sprintf("%.1f MiB, %.1f MiB", float64(sizes[0])/(1<<20), float64(sizes[1])/(1<<20)), ratio(sizes[1], sizes[0]))
	return nil
}

// hostMemory compares with a copy of the first checkpoint's own data, which is made durable as a checkpoint is.
func (b *bench) hostMemory() error {
	const job = "memory 1024 1"
	var without, with, copied time.Duration
	fastest := func(best *time.Duration, took time.Duration) { *best = min(cmp.Or(*best, took), took) }
	for range b.repeats {
		plain, _, plainErr := b.startHost(job)
		stopped, _, stoppedErr := b.startHost(job, "--stop-at", "kernel=1")
		_, cp, copyErr := execute("sh", "-c", `cp --reflink=never "$0"/data/memory-* "$1" && sync "$1"`, b.path("run"), b.path("copy"))
		if err := errors.Join(plainErr, stoppedErr, copyErr, os.Remove(b.path("copy"))); err != nil {
			return err
		}
		fastest(&without, plain)
		fastest(&with, stopped)
		fastest(&copied, cp.Elapsed)
	}
	restored, err := b.fastestResume(b.repeats)
	before, beforeErr := sizeOf(b.path("run"))
	_, _, resumeErr := b.timeUntil("statistics are in", "resume", b.path("run"), "--checkpoint", "1", "--stop-at", "kernel=2")
	after, afterErr := sizeOf(b.path("run"))
	if err := errors.Join(err, beforeErr, resumeErr, afterErr); err != nil {
		return err
	}
	row("copying a file of 1 GiB, and saving as much host memory", fmt.Sprintf("%.2f s, %.2f s", copied.Seconds(), (with-without).Seconds()), ratio(with-without, copied))
	row("the same copy, and a resume with that memory", fmt.Sprintf("%.2f s, %.2f s", copied.Seconds(), restored.Seconds()), ratio(restored, copied))
	row("that memory, and what is written when 1% of its pages have changed", fmt.Sprintf("1,024 MiB, %.1f MiB", float64(after-before)/(1<<20)), fmt.Sprintf("%.3f", float64(after-before)/(1<<30)))
	return nil
}

func (b *bench) trapCosts() error {
	for _, c := range []struct {
		what, habit string
		count       int
	}{{"reading the clock", "clock", 2_000_000}, {"opening a file", "open", 50_000}} {
		var each [2]time.Duration
		for i, options := range [][]string{{"--no-snapshots"}, nil} {
			none, _, noneErr := b.startHost(c.habit+" 0", options...)
			many, _, manyErr := b.startHost(fmt.Sprint(c.habit, " ", c.count), options...)
			if err := errors.Join(noneErr, manyErr); err != nil {
				return err
			}
			each[i] = (many - none) / time.Duration(c.count)
		}
		row(c.what+" with `--no-snapshots`, and without", fmt.Sprintf("%v, %v", each[0], each[1]), ratio(each[1], max(each[0], 1)))
	}
	return nil
}
