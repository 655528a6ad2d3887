package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/batch/slurm"
	"github.com/warpsim/warpsim/runner/internal/report"
)

// maxUnanswered is how often sbatch may fail to answer about one array.
const maxUnanswered = 4

// Submit hands to Slurm what is left, and is not in its queue. It returns how many tasks a limit on the queue has kept out.
func (s *Session) Submit(ctx context.Context) (keptOut int, err error) {
	queued, err := s.dir.queue(ctx)
	if err != nil {
		return 0, fmt.Errorf("nothing was submitted, since what is in the queue is not known: %w", err)
	}
	status := s.dir.survey(s.plan, queued)
	left := status.left()
	s.console.Printf("%s; %s to submit", status.Summary(), count(len(left), "task"))
	if len(left) == 0 {
		return 0, nil
	}
	m := newSubmitter(s, queued)
	m.size = m.clusters[0].MaxArraySize(ctx)
	if m.size == 0 {
		return 0, errors.New("this Slurm allows no job arrays (MaxArraySize)")
	}
	for _, a := range arraysFor(left, m.size, s.plan.Slurm.Throttle) {
		err = m.submitInPieces(ctx, a)
		if err != nil {
			break
		}
	}
	keptOut = len(left) - m.submitted
	switch {
	case err == nil:
		return 0, nil
	// A refusal that names no limit may have any cause, unless some of the batch's jobs have got in.
	case errors.Is(err, slurm.ErrNoRoom), errors.Is(err, slurm.ErrMaybeNoRoom) && len(m.jobs) > 0:
		s.console.Printf("%v", err)
		s.console.Printf("there is no room for %s; run the batch again when jobs have ended", count(keptOut, "more task"))
		return keptOut, nil
	default:
		return keptOut, fmt.Errorf("%w\nWhat was submitted before this stays in the queue; running the batch again submits the rest", err)
	}
}

// submitter is the state of one Submit.
type submitter struct {
	*Session
	// clusters are those that sbatch may choose among. Once the batch has a job on one of them, all go to that
	// one, since a dependency cannot reach into another cluster.
	clusters []slurm.Cluster
	pinned   bool
	size     int // the largest array that Slurm may still accept

	jobs      map[string]slurm.Job // by task
	earlier   []slurm.ArrayID      // those that were in the queue already
	submitted int                  // tasks
}

func newSubmitter(s *Session, queued queue) *submitter {
	m := &submitter{Session: s, clusters: slurm.Candidates(s.plan.Slurm.Directives), jobs: map[string]slurm.Job{}}
	for _, t := range s.plan.Tasks {
		job, found := queued[entry{t.Name, t.Key}]
		if !found {
			continue
		}
		m.jobs[t.Name] = job
		if !slices.Contains(m.earlier, job.Array) {
			m.earlier = append(m.earlier, job.Array)
		}
		if slices.Contains(m.clusters, job.Array.Cluster) {
			m.pin(job.Array.Cluster)
		}
	}
	return m
}

func (m *submitter) pin(cluster slurm.Cluster) {
	m.clusters, m.pinned = []slurm.Cluster{cluster}, cluster != slurm.Local
}

// submitInPieces halves an array until Slurm takes it. Slurm counts each element as a job, refuses an array whole,
// and does not say how much room there is. Halving fills the room exactly, in a number of requests that grows with its logarithm.
func (m *submitter) submitInPieces(ctx context.Context, a *array) error {
	var behind []slurm.ArrayID
	for _, before := range a.behind {
		behind = append(behind, before.id)
	}
	if a.throttle > 0 && len(behind) == 0 {
		behind = m.earlier // which are using the throttle's slots
	}
	for rest := a.tasks; len(rest) > 0; {
		piece := rest[:min(len(rest), m.size)]
		id, err := m.submit(ctx, piece, a.throttle, behind)
		tooMany := errors.Is(err, slurm.ErrNoRoom) || errors.Is(err, slurm.ErrMaybeNoRoom)
		if tooMany && len(piece) > 1 {
			m.size = (len(piece) + 1) / 2
			continue
		}
		if err != nil {
			return err
		}
		m.accept(piece, id)
		a.id, rest = id, rest[len(piece):]
		if a.throttle > 0 {
			behind = []slurm.ArrayID{id} // the pieces take turns at the array's slots
		}
	}
	return nil
}

func (m *submitter) accept(tasks []*Task, id slurm.ArrayID) {
	for i, t := range tasks {
		m.jobs[t.Name] = slurm.Job{Array: id, Index: i}
	}
	m.submitted += len(tasks)
	m.pin(id.Cluster)
	where := ""
	if id.Cluster != slurm.Local {
		where = " on " + string(id.Cluster)
	}
	m.console.Printf("submitted job array %s%s: %s, from %s", id.Number, where, count(len(tasks), "task"), tasks[0].Name)
}

// submit makes one array of some tasks.
func (m *submitter) submit(ctx context.Context, tasks []*Task, throttle int, behind []slurm.ArrayID) (slurm.ArrayID, error) {
	s, err := m.dir.newSubmission(tasks)
	if err != nil {
		return slurm.ArrayID{}, err
	}
	// The note comes first, so that the array is found even if this process dies before sbatch answers.
	var candidates []slurm.ArrayID
	for _, cluster := range m.clusters {
		candidates = append(candidates, slurm.ArrayID{Cluster: cluster})
	}
	if err := errors.Join(s.note(candidates...), s.write(scriptExtension, m.script(s))); err != nil {
		return slurm.ArrayID{}, err
	}
	args := m.arguments(s, tasks, throttle)
	id, err := m.sbatch(ctx, s, slices.Concat(args, m.dependency(tasks, behind)))
	if errors.Is(err, slurm.ErrDependency) {
		// Dependencies only save waiting: a task sees for itself to the shared work that it needs.
		id, err = m.sbatch(ctx, s, args)
	}
	switch {
	case err == nil:
		if id.Cluster == slurm.Local && len(m.clusters) == 1 {
			id.Cluster = m.clusters[0] // a site's wrapper may print only the number
		}
		return id, s.note(id)
	case errors.Is(err, slurm.ErrNoAnswer):
		return id, err
	default:
		return id, errors.Join(err, s.withdraw())
	}
}

// sbatch tries again if Slurm does not answer, but only once the queue shows that the request was not carried out.
func (m *submitter) sbatch(ctx context.Context, s submission, args []string) (slurm.ArrayID, error) {
	for failures := 1; ; failures++ {
		id, err := slurm.Submit(ctx, append(slices.Clone(args), s.path(scriptExtension))...)
		if !errors.Is(err, slurm.ErrNoAnswer) || !slurm.Pause(ctx, failures) {
			return id, err
		}
		for _, cluster := range m.clusters {
			jobs, askErr := cluster.Jobs(ctx, m.dir.jobName())
			if askErr != nil {
				return id, errors.Join(err, askErr)
			}
			if i := slices.IndexFunc(jobs, func(job slurm.Job) bool { return m.dir.submissionOf(&job) == s }); i >= 0 {
				return jobs[i].Array, nil
			}
		}
		if failures == maxUnanswered {
			return id, err
		}
	}
}

// arguments are for sbatch's command line, which wins over the directives and the environment, and needs no quoting.
func (m *submitter) arguments(s submission, tasks []*Task, throttle int) []string {
	indices := fmt.Sprintf("0-%d", len(tasks)-1)
	if throttle > 0 {
		indices += fmt.Sprintf("%%%d", throttle)
	}
	args := append(m.plan.Slurm.options(tasks[0].Resources), "--job-name="+m.dir.jobName(), "--requeue", "--open-mode=append",
		"--chdir="+string(m.dir), "--output="+logPattern(s.path("")), "--array="+indices)
	if m.pinned {
		args = append(args, "--clusters="+string(m.clusters[0]))
	}
	return args
}

// logPattern keeps Slurm from expanding anything in a path. It expands nothing at all in one that has a backslash.
func logPattern(path string) string {
	if strings.Contains(path, `\`) {
		return strings.ReplaceAll(path, `\`, `\\`) + ".log"
	}
	return strings.ReplaceAll(path, "%", "%%") + "-%a.log"
}

// dependency is the option that makes an array wait for some others and for its tasks' shared work, if it needs one.
func (m *submitter) dependency(tasks []*Task, behind []slurm.ArrayID) []string {
	// Beyond this many, whole arrays are named, so that the option stays short.
	const mostElements = 100
	var ids []string
	add := func(array slurm.ArrayID, id string) {
		sameCluster := len(m.clusters) == 1 && array.Cluster == m.clusters[0]
		if sameCluster && !slices.Contains(ids, id) && !slices.Contains(ids, array.Number) {
			ids = append(ids, id)
		}
	}
	for _, array := range behind {
		add(array, array.Number)
	}
	for _, t := range tasks {
		switch job, queued := m.jobs[t.After]; {
		case queued && len(ids) < mostElements:
			add(job.Array, job.ID())
		case queued:
			add(job.Array, job.Array.Number)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	// A task finds out for itself whether the shared work succeeded, and says so if it did not.
	return []string{"--dependency=afterany:" + strings.Join(ids, ":")}
}

// script names no task. It ends in exec, since --signal=B: reaches only the batch shell.
func (m *submitter) script(s submission) string {
	head := strings.Join(append([]string{"#!/bin/sh"}, m.plan.Slurm.Directives...), "\n#SBATCH ")
	return fmt.Sprintf("%s\nexec %s %s %s %s\n", head, report.ScriptWord(m.dir.Binary()), Verb, report.ScriptWord(string(m.dir)), s.number)
}
