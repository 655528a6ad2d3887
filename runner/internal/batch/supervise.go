package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// Verb is the verb of warpsim that does a task: `task DIR NAME KEY`, or under Slurm `task DIR SUBMISSION`.
const Verb = "task"

// threadsVariable tells a worker its threads. An argument would be refused by an earlier release, whose build a batch may have kept.
const threadsVariable = "WARPSIM_TASK_THREADS"

// TakeThreads returns the threads that this worker has been given, or 0, and keeps them out of its program's environment.
func TakeThreads() (int, error) {
	threads, _ := strconv.Atoi(os.Getenv(threadsVariable)) // 0 if it is not set
	return threads, os.Unsetenv(threadsVariable)
}

// outcome is how a worker process ended.
type outcome struct {
	task *Task
	record
	peak sim.Bytes // resident
}

// supervise has a process of its own make an attempt at a task, so that nothing that
// happens there harms the others. Ending the context makes it checkpoint and stop.
func (d Dir) supervise(ctx context.Context, t *Task, threads int) outcome {
	// Pdeathsig is tied to the thread that starts the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var said strings.Builder
	worker := exec.CommandContext(ctx, d.Binary(), Verb, string(d), t.Name, t.Key)
	worker.Stderr, worker.SysProcAttr = &said, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	worker.Env = append(os.Environ(), threadsVariable+"="+strconv.Itoa(threads))
	worker.Cancel = func() error { return worker.Process.Signal(syscall.SIGTERM) }
	before := d.recordOf(t.Name)
	err := worker.Run()

	o := outcome{task: t, record: d.recordOf(t.Name)}
	if worker.ProcessState != nil {
		if usage, ok := worker.ProcessState.SysUsage().(*syscall.Rusage); ok {
			o.peak = sim.Bytes(usage.Maxrss << 10)
		}
	}
	switch signal := signalOf(err); {
	case o.Key == t.Key && (o.State == Done || o.State == Failed):
	case o.State == Running && signal == syscall.SIGKILL:
		d.recordFor(&o, Dead, "its process was killed, perhaps for want of memory", "")
	case o.State == Running:
		d.recordFor(&o, Dead, firstLine(said.String(), err), said.String())
	case o.Attempts != before.Attempts:
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		d.recordFor(&o, Failed, "its time was up before it could start; give it more", "")
	case ctx.Err() != nil || asksToStop(signal):
		o.State = Stopped
	default:
		d.recordFor(&o, Failed, "it could not be started: "+firstLine(said.String(), err), said.String())
	}
	return o
}

// asksToStop reports whether a signal would have stopped a worker at a checkpoint, had that been ready for it.
func asksToStop(signal syscall.Signal) bool {
	return slices.Contains([]syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGXCPU}, signal)
}

// signalOf is what ended a process, or -1.
func signalOf(err error) syscall.Signal {
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok {
			return status.Signal()
		}
	}
	return -1
}

func firstLine(said string, otherwise error) string {
	first, _, _ := strings.Cut(said, "\n")
	return cmp.Or(strings.TrimPrefix(first, "warpsim: "), fmt.Sprint(otherwise))
}

// recordFor records what a worker could not, unless another process has the task after all.
func (d Dir) recordFor(o *outcome, state State, cause, lastWords string) {
	name := o.task.Name
	o.State, o.Cause = state, cause
	err := d.locked(context.Background(), name, probeAllowance, func() error {
		r := d.recordOf(name)
		if r.State == Done || r.Key != "" && r.Key != o.task.Key {
			return nil
		}
		r.Key, r.State, r.Cause = o.task.Key, state, cause
		if err := d.write(name, &r); err != nil {
			return err
		}
		log, err := d.openLog(name)
		if err != nil {
			return err
		}
		fmt.Fprintf(log, "%swarpsim: %s\n", report.PrintableLines(lastWords), report.Printable(cause))
		return log.Close()
	})
	if errors.Is(err, rundir.ErrInUse) {
		o.State, o.Cause = Running, "another process has it"
	}
}
