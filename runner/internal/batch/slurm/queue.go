package slurm

import (
	"context"
	"regexp"
	"slices"
	"strconv"
)

// ArrayID names a job array. Each cluster numbers its own.
type ArrayID struct {
	Cluster Cluster
	Number  string
}

// Job is an element of a job array.
type Job struct {
	Array         ArrayID
	Index         int
	State, Reason string
	Script        string // its path
}

// ID is the job's name in Slurm's commands.
func (j *Job) ID() string { return j.Array.Number + "_" + strconv.Itoa(j.Index) }

// Ended reports whether Slurm only remembers the job, as it does for some minutes.
func (j *Job) Ended() bool {
	return slices.Contains([]string{
		"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT",
	}, j.State)
}

// queueLine allows for a newline in the path of a script.
var queueLine = regexp.MustCompile(`(?m)^(\d+)\|(\d+)\|(\w+)\|(.*?)\|((?s:.*?)\.sh)$`)

// Jobs lists the elements of the arrays that have a name and whose script's name ends in .sh, with those that have just ended.
func (c Cluster) Jobs(ctx context.Context, name string) ([]Job, error) {
	output, err := c.ask(ctx, "squeue", "--noheader", "--all", "--array", "--states=all", "--name="+name, "--format=%F|%K|%T|%r|%o")
	var jobs []Job
	for _, field := range queueLine.FindAllStringSubmatch(output, -1) {
		index, _ := strconv.Atoi(field[2]) // it is digits
		jobs = append(jobs, Job{Array: ArrayID{c, field[1]}, Index: index, State: field[3], Reason: field[4], Script: field[5]})
	}
	return jobs, err
}

// Cancel ends the jobs that have a name.
func (c Cluster) Cancel(ctx context.Context, name string) error {
	_, err := c.ask(ctx, "scancel", "--name="+name)
	return err
}
