package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/warpsim/warpsim/runner/internal/report"
)

// Submit hands to Slurm what is left, and is not in its queue.
func (s *Session) Submit(ctx context.Context) error {
	size, err := maxArraySize(ctx)
	if err != nil {
		return err
	}
	status, err := s.dir.Survey(ctx, s.plan)
	if err != nil {
		return err
	}
	jobs := map[string]string{} // by task
	for _, t := range status.Tasks {
		jobs[t.Name] = t.SlurmJob
	}
	left := status.left()
	s.console.Printf("%s; %s to submit", status.Summary(), count(len(left), "task"))
	for _, a := range arraysFor(left, size, s.plan.Slurm.Throttle) {
		if err := s.submit(ctx, a, jobs); err != nil {
			return fmt.Errorf("%w\nWhat was submitted before this stays in the queue; running the batch again submits the rest", err)
		}
		for i, t := range a.tasks {
			jobs[t.Name] = fmt.Sprintf("%s_%d", a.id, i)
		}
		s.console.Printf("submitted job array %s: %s, from %s", a.id, count(len(a.tasks), "task"), a.tasks[0].Name)
	}
	return nil
}

func (s *Session) submit(ctx context.Context, a *array, jobs map[string]string) error {
	submission, err := s.dir.writeList(a.tasks)
	if err != nil {
		return err
	}
	script := s.dir.submissionPath(submission, ".sh")
	if err := os.WriteFile(script, []byte(s.script(submission)), 0o666); err != nil {
		return err
	}
	// What is on the command line wins over the directives and the environment, and needs no quoting.
	args := append(s.plan.Slurm.options(a.tasks[0].Resources), "--parsable", "--job-name="+s.dir.jobName(), "--requeue", "--open-mode=append",
		"--chdir="+string(s.dir), "--output="+logPattern(s.dir.submissionPath(submission, "")), strings.TrimSuffix(fmt.Sprintf("--array=0-%d%%%d", len(a.tasks)-1, a.throttle), "%0"))
	if after := a.dependencies(jobs); len(after) > 0 {
		// A task finds out for itself whether the shared work succeeded, and says so if it did not.
		args = append(args, "--dependency=afterany:"+strings.Join(after, ":"))
	}
	output, err := slurmCommand(ctx, "sbatch", append(args, script)...)
	a.id, _, _ = strings.Cut(output[strings.LastIndex(output, "\n")+1:], ";")
	return err
}

// logPattern keeps Slurm from expanding anything in a path. It expands nothing at all in one that has a backslash.
func logPattern(path string) string {
	if strings.Contains(path, `\`) {
		return strings.ReplaceAll(path, `\`, `\\`) + ".log"
	}
	return strings.ReplaceAll(path, "%", "%%") + "-%a.log"
}

func (a *array) dependencies(jobs map[string]string) (ids []string) {
	for _, before := range a.behind {
		ids = append(ids, before.id)
	}
	for _, t := range a.tasks {
		id := jobs[t.After]
		if whole, _, _ := strings.Cut(id, "_"); id != "" && !slices.Contains(ids, id) && !slices.Contains(ids, whole) {
			ids = append(ids, id)
		}
	}
	return ids
}

// writeList gives a submission the next free number.
func (d Dir) writeList(tasks []*Task) (submission string, err error) {
	if err := os.MkdirAll(d.Path(slurmDir), 0o777); err != nil {
		return "", err
	}
	var list strings.Builder
	for _, t := range tasks {
		fmt.Fprintf(&list, "%s %s\n", t.Key, t.Name)
	}
	for n := 1; ; n++ {
		submission = strconv.Itoa(n)
		if _, err := os.Stat(d.submissionPath(submission, ".tasks")); errors.Is(err, fs.ErrNotExist) {
			return submission, os.WriteFile(d.submissionPath(submission, ".tasks"), []byte(list.String()), 0o666)
		} else if err != nil {
			return "", err
		}
	}
}

// script names no task. It ends in exec, since --signal=B: reaches only the batch shell.
func (s *Session) script(submission string) string {
	head := strings.Join(append([]string{"#!/bin/sh"}, s.plan.Slurm.Directives...), "\n#SBATCH ")
	return fmt.Sprintf("%s\nexec %s %s %s %s\n", head, report.ScriptWord(s.dir.Binary()), Verb, report.ScriptWord(string(s.dir)), submission)
}

func (s *Slurm) options(r Resources) []string {
	args := []string{"--ntasks=1", fmt.Sprintf("--cpus-per-task=%d", r.Threads)}
	add := func(when bool, format string, value any) {
		if when {
			args = append(args, fmt.Sprintf(format, value))
		}
	}
	memory := cmp.Or(r.Memory, s.Memory)
	limit, margin := s.timeFor(r)
	add(s.Partition != "", "--partition=%s", s.Partition)
	add(s.Account != "", "--account=%s", s.Account)
	add(memory > 0, "--mem=%dM", int64(memory+1<<20-1)>>20)
	add(limit > 0, "--time=%d", int64((limit+time.Minute-1)/time.Minute))
	// The signal may be a minute early, which would leave a short job no time. A task has its own clock too.
	add(limit == 0 || limit-margin > 3*time.Minute, "--signal=B:USR1@%d", int64(min(margin.Seconds(), 65535)))
	return args
}

// timeFor returns a task's time limit, or 0 for the partition's, and how long before that it is to start stopping.
func (s *Slurm) timeFor(r Resources) (limit, margin time.Duration) {
	const usualMargin = 3 * time.Minute
	limit, margin = time.Duration(cmp.Or(r.Time, s.Time)), time.Duration(s.Margin)
	switch {
	case limit == 0:
		return 0, cmp.Or(margin, usualMargin)
	case margin == 0:
		return limit, min(usualMargin, limit/4)
	}
	return limit, min(margin, limit/2)
}
