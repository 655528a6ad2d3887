package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// maxStalls is how many attempts in a row may get nowhere before Slurm is not asked for another.
const maxStalls = 3

var (
	// ErrStopped ends an attempt at a checkpoint.
	ErrStopped = errors.New("stopped")
	// ErrRejected marks the failure of a run that has reached its end.
	ErrRejected = errors.New("its result is wrong")
)

// Attempt is one process's turn at a task.
type Attempt struct {
	// Dir is the task's directory, and Log its log.
	Dir string
	Log io.Writer
	// ThreadInsts is to be set when the work is done.
	ThreadInsts int64

	batch  Dir
	name   string
	record record
}

// Work is what an attempt does. It returns nil when the task is done.
type Work func(*Attempt) error

// Perform makes an attempt at a task, unless that is done or has failed, and records how it went.
func (d Dir) Perform(ctx context.Context, t *Task, work Work) error {
	patience := probeAllowance
	if !t.IsCell() {
		patience = math.MaxInt64 // a cell may have taken it on
	}
	return d.perform(ctx, t.Name, t.Key, patience, work)
}

// Need returns once shared work is done: already, by another process, or else by this one.
func (a *Attempt) Need(ctx context.Context, name, key string, work Work) error {
	if a.batch.IsDone(name, key) {
		return nil
	}
	a.record.Helping = name
	if err := a.batch.write(a.name, &a.record); err != nil {
		return err
	}
	switch err := a.batch.perform(ctx, name, key, math.MaxInt64, work); {
	case errors.Is(err, ErrStopped):
		return err
	case err != nil:
		return fmt.Errorf("%s failed: %s", name, err.Error())
	}
	a.record.Helping = ""
	return a.batch.write(a.name, &a.record)
}

func (d Dir) perform(ctx context.Context, name, key string, patience time.Duration, work Work) error {
	return d.locked(ctx, name, patience, func() error {
		r, err := d.switchToKey(name, key)
		switch {
		case err != nil, r.State == Done:
			return err
		case r.State == Failed:
			return errors.New(r.Cause)
		}
		a := &Attempt{Dir: d.Path(name), batch: d, name: name, record: r}
		return a.end(a.run(work))
	})
}

func (a *Attempt) run(work Work) error {
	r := &a.record
	r.Started = time.Now()
	if err := a.checkProgress(); err != nil {
		return err
	}
	r.Host, _ = os.Hostname() // it is only for show
	r.State, r.Cause, r.Helping = Running, "", ""
	r.Attempts++
	if err := a.batch.write(a.name, r); err != nil {
		return err
	}
	log, err := a.batch.openLog(a.name)
	if err != nil {
		return err
	}
	a.Log = log
	fmt.Fprintf(log, "== attempt %d on %s at %s\n", r.Attempts, r.Host, r.Started.Format(time.RFC3339))
	err = work(a)
	if err != nil && !errors.Is(err, ErrStopped) {
		report.NewConsole(log).Printf("%v", err)
	}
	return errors.Join(err, log.Close())
}

func (d Dir) openLog(name string) (*os.File, error) {
	return os.OpenFile(d.Path(name, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}

func (a *Attempt) end(outcome error) error {
	r := &a.record
	r.WallSeconds += time.Since(r.Started).Seconds()
	if outcome == nil {
		r.Results, outcome = resultsIn(a.Dir)
	}
	switch {
	case outcome == nil:
		r.State, r.ThreadInsts, r.Remake = Done, a.ThreadInsts, false
	case errors.Is(outcome, ErrStopped):
		r.State = Stopped
	default:
		r.State, r.Cause, r.Rejected = Failed, outcome.Error(), errors.Is(outcome, ErrRejected)
	}
	return errors.Join(outcome, a.batch.write(a.name, r))
}

// checkProgress ends a cycle of requeues that leads nowhere.
func (a *Attempt) checkProgress() error {
	r := &a.record
	mark := progressMark(a.Dir)
	if r.Helping != "" {
		mark += " " + progressMark(a.batch.Path(r.Helping))
	}
	restarts, _ := strconv.Atoi(os.Getenv("SLURM_RESTART_COUNT")) // 0 if it is not set
	r.Stalls++
	if restarts == 0 || mark != r.Mark {
		r.Stalls, r.Mark = 0, mark
	}
	if r.Stalls < maxStalls {
		return nil
	}
	advice := "give it more time, or set checkpoint_every below the time for which it gets to run"
	if r.Cause != "" {
		advice = "in the last, " + r.Cause
	}
	return fmt.Errorf("it reached no new checkpoint in %d attempts; %s", maxStalls, advice)
}

// progressMark changes with each checkpoint in a directory, and with each sample that is timed.
func progressMark(dir string) string {
	var newest time.Time
	// What cannot be read is no sign of progress.
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == ".cbor" && filepath.Base(filepath.Dir(path)) == "checkpoints" && modified(path).After(newest) {
			newest = modified(path)
		}
		return nil
	})
	var samples struct {
		Measured map[string]cbor.RawMessage `cbor:"measured"`
	}
	_ = checkpoint.ReadDocument(disk.OS(), filepath.Join(dir, rundir.Sampling), &samples)
	return fmt.Sprintf("%d/%d", max(newest.UnixMilli(), 0), len(samples.Measured))
}
