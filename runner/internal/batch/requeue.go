package batch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// ServeArray is an element of a job array. It has its task attempted until the time is nearly
// up or the context ends, and then puts the job back in the queue if the task is not finished.
func (d Dir) ServeArray(ctx context.Context, submission string, console *report.Console) error {
	list, err := d.readList(submission)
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
	switch o := d.supervise(attempt, t); o.State {
	case Failed:
		return errors.New(o.String())
	case Stopped, Dead:
		console.Printf("%s", o.String())
		// The plain ID of one of the elements stands for the whole array.
		return requeue(context.WithoutCancel(ctx), fmt.Sprintf("%s_%d", os.Getenv("SLURM_ARRAY_JOB_ID"), index), console)
	default:
		console.Printf("%s", o.String())
		return nil
	}
}

// requeue leaves alone a job that Slurm is ending for any reason but time: it has been cancelled, or is being requeued already.
func requeue(ctx context.Context, job string, console *report.Console) error {
	state, err := slurmCommand(ctx, "squeue", "--noheader", "--all", "--array", "--states=all", "--jobs="+job, "--format=%T %r")
	if err != nil || !strings.HasPrefix(state, "RUNNING") && !strings.HasSuffix(state, "TimeLimit") {
		return err
	}
	console.Printf("requeueing job %s", job)
	_, err = slurmCommand(ctx, "scontrol", "requeue", job)
	return err
}

// Cancel asks Slurm and the local pool to stop the batch's tasks, each at a checkpoint.
func (d Dir) Cancel(ctx context.Context) error {
	if d.usedSlurm() {
		if _, err := slurmCommand(ctx, "scancel", "--name="+d.jobName()); err != nil {
			return err
		}
	}
	owner := rundir.OwnerOf(d.sessionLock())
	if owner == nil {
		return nil
	}
	if host, _ := os.Hostname(); owner.Host != host || owner.Process <= 0 {
		return fmt.Errorf("the batch is being run by process %d on %s; cancel it there", owner.Process, owner.Host)
	}
	return syscall.Kill(owner.Process, syscall.SIGTERM)
}
