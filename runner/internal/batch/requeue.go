package batch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/warpsim/warpsim/runner/internal/batch/slurm"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
)

// ServeArray is an element of a job array. It has its task attempted until the time is nearly
// up or the context ends, and then puts the job back in the queue if the task is not finished.
func (d Dir) ServeArray(ctx context.Context, number string, console *report.Console) error {
	terminations := make(chan os.Signal, 1)
	signal.Notify(terminations, syscall.SIGTERM)
	defer signal.Stop(terminations)
	endedUnseen := ctx.Err() != nil // by a signal that may have been SIGTERM
	terminated := func() bool { return endedUnseen || len(terminations) > 0 }

	list, err := submission{d, number}.readList()
	if err != nil {
		return err
	}
	index, err := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_ID"))
	if err != nil || index < 0 || index >= len(list) {
		return input.Errorf("this is to be run by Slurm, as an element of an array of %d", len(list))
	}
	header, err := d.ReadHeader()
	if err != nil {
		return err
	}
	t, err := d.Find(list[index].name)
	if errors.Is(err, ErrNotPlanned) || err == nil && t.Key != list[index].key {
		console.Printf("%s has changed since this job was submitted, so there is nothing to do", list[index].name)
		return nil
	} else if err != nil {
		return err
	}
	attempt := ctx
	if limit, margin := header.Slurm.timeFor(t.Resources); limit > 0 {
		var cancel context.CancelFunc
		attempt, cancel = context.WithTimeout(ctx, limit-margin)
		defer cancel()
	}
	switch o := d.supervise(attempt, t, t.Threads); o.State {
	case Failed:
		return errors.New(o.String())
	case Stopped, Dead:
		console.Printf("%s", o.String())
		// The plain ID of one of the elements stands for the whole array.
		job := fmt.Sprintf("%s_%d", os.Getenv("SLURM_ARRAY_JOB_ID"), index)
		requeued, err := slurm.Requeue(context.WithoutCancel(ctx), job, terminated)
		if requeued {
			console.Printf("requeued job %s", job)
		}
		return err
	default:
		console.Printf("%s", o.String())
		return nil
	}
}
