package slurm

import (
	"context"
	"errors"
	"strings"
	"time"
)

// requeuePatience is how long a job goes on trying to requeue itself. Slurm usually ends it sooner, at its time limit.
const requeuePatience = 5 * time.Minute

// Requeue puts the job that this process belongs to back in the queue, and reports whether it did.
//
// It leaves alone a job that Slurm is ending for any reason but time: that has been cancelled, or is being requeued already.
// Slurm sends such a job SIGTERM, and terminated reports whether one has come. If none has, squeue need not answer.
func Requeue(ctx context.Context, job string, terminated func() bool) (requeued bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requeuePatience)
	defer cancel()
	for failures := 1; ; failures++ {
		requeued, err = tryRequeue(ctx, job, terminated)
		if err == nil || isFinal(err) || !Pause(ctx, failures) {
			return requeued, err
		}
	}
}

// tryRequeue asks about the job each time, since an earlier request that timed out may have been carried out.
func tryRequeue(ctx context.Context, job string, terminated func() bool) (bool, error) {
	answer, askErr := Local.command(ctx, "squeue", "--noheader", "--all", "--array", "--states=all", "--jobs="+job, "--format=%T %r")
	state, reason, _ := strings.Cut(answer, " ")
	switch {
	case askErr != nil && terminated():
		return false, askErr
	case askErr == nil && state != "RUNNING" && state != "SIGNALING" && reason != "TimeLimit":
		return false, nil
	}
	if _, err := Local.command(ctx, "scontrol", "requeue", job); err != nil {
		return false, errors.Join(err, askErr)
	}
	return true, nil
}
