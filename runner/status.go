package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/warpsim/warpsim/runner/internal/batch"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// StatusOptions are the choices for Status.
type StatusOptions struct {
	_    struct{}
	JSON bool
	// All lists every task, even of a large batch.
	All bool
	// Wait until nothing is running or queued, or the context ends.
	Wait bool
}

// Status shows where a batch or a run stands. Its result is as for Batch.
func (r *Runner) Status(ctx context.Context, out io.Writer, dir string, o *StatusOptions) (Result, error) {
	o = cmp.Or(o, &StatusOptions{})
	console := report.NewConsole(r.Log)
	status, err := observe(ctx, dir, console)
	// Slurm is asked less often as time goes on.
	for began := time.Now(); err == nil && o.Wait && (status.Active() || status.Doubtful) && ctx.Err() == nil; {
		if console.ProgressDue(time.Now()) {
			console.ShowLines([]string{status.Summary()})
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(200*time.Millisecond+time.Since(began)/20, time.Minute)):
		}
		status, err = observe(context.WithoutCancel(ctx), dir, console)
	}
	console.ClearProgress()
	if err != nil {
		return Result{}, err
	}
	if o.JSON {
		return resultOf(dir, status), report.PrintJSON(out, status)
	}
	return resultOf(dir, status), status.WriteText(out, o.All)
}

func observe(ctx context.Context, dir string, console *report.Console) (*batch.Status, error) {
	if rundir.IsRun(dir) {
		return batch.OfRun(dir), nil
	}
	d, err := openBatch(dir)
	if err != nil {
		return nil, err
	}
	status, err := d.Observe(ctx)
	if status != nil && status.Doubtful {
		console.Warn(fmt.Sprintf("what is in Slurm's queue is not known: %v", err))
		return status, nil
	}
	return status, err
}

func openBatch(dir string) (batch.Dir, error) {
	if !batch.Is(dir) {
		return "", input.Errorf("%s is not the directory of a batch or a run", dir)
	}
	return batch.At(dir)
}

// Cancel takes a batch's tasks out of Slurm's queue, and makes those that are running checkpoint and stop.
func (r *Runner) Cancel(ctx context.Context, dir string) error {
	if rundir.IsRun(dir) {
		return input.Errorf("%s is a run, not a batch; a signal stops it", dir)
	}
	d, err := openBatch(dir)
	if err == nil {
		err = d.Cancel(ctx)
	}
	if err == nil {
		report.NewConsole(r.Log).Printf("whatever was running is stopping at a checkpoint; run the batch again to go on")
	}
	return err
}
