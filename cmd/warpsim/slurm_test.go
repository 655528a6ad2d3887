package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// newSlurmStudy does not go by whether there is an sbatch, which would submit to a developer's real cluster.
func newSlurmStudy(t *testing.T, text string) *study {
	t.Helper()
	if os.Getenv("WARPSIM_TEST_SLURM") == "" {
		t.Skip("this needs a Slurm of its own: scripts/with-slurm go test -run Slurm ./cmd/warpsim")
	}
	s := newStudy(t, text)
	t.Cleanup(func() {
		_ = s.command("warpsim", "cancel", s.out).Run() // in case the test failed
		if logs, _ := os.ReadDir(filepath.Join(s.out, "slurm")); t.Failed() {
			for _, log := range logs {
				text, _ := os.ReadFile(filepath.Join(s.out, "slurm", log.Name()))
				t.Logf("%s:\n%s", log.Name(), text)
			}
		}
		if _, err := os.Stat(filepath.Join(s.out, "pwned")); err == nil {
			t.Error("a name was taken for shell")
		}
	})
	return s
}

// hurrying is a condition that also spares requeued jobs their two minutes' wait.
// Slurm needs a little of it: a job that starts again within the second is taken for the one that it has ended.
func (s *study) hurrying(wanted func([]taskStatus) bool) func([]taskStatus) bool {
	since := map[string]time.Time{}
	return func(tasks []taskStatus) bool {
		for _, t := range tasks {
			attempt := fmt.Sprint(t.Job, t.Restarts)
			switch {
			case t.Cause != "BeginTime":
			case since[attempt].IsZero():
				since[attempt] = time.Now()
			case time.Since(since[attempt]) > 2*time.Second:
				_ = s.command("scontrol", "update", "job="+t.Job, "StartTime=now").Run() // the next poll tries again
			}
		}
		return wanted(tasks)
	}
}

func TestSlurmCellsSurviveSignalsAndKills(t *testing.T) {
	s := newSlurmStudy(t, threeCells+`slurm = { partition = "main", time = "1:00:00", directives = ["--comment=ours"] }`)
	s.batch(0, "3 tasks to submit", "--slurm")
	tasks := s.awaitCheckpoints()
	for _, task := range tasks {
		s.signal(task, syscall.SIGSTOP) // so that none finishes meanwhile
	}
	s.batch(0, "0 tasks to submit", "--slurm")
	if said := s.run(0, "squeue", "--noheader", "--jobs="+tasks[0].Job, "--format=%k %l %m"); said != "ours 1:00:00 200M\n" {
		t.Errorf("the job's comment, time and memory are %q", said)
	}

	// The first is warned as before a time limit, the second loses its process, and the third its whole job.
	s.run(0, "scancel", "--batch", "--signal=USR1", tasks[0].Job)
	s.signal(tasks[0], syscall.SIGCONT)
	s.signal(tasks[1], syscall.SIGKILL)
	s.run(0, "scancel", "--batch", "--signal=KILL", tasks[2].Job)
	s.signal(tasks[2], syscall.SIGKILL)
	s.await("two requeued cells and a dead one", func(now []taskStatus) bool {
		return all("queued")(now[:2]) && now[0].Job == tasks[0].Job && now[1].Job == tasks[1].Job && now[2].State == "dead"
	})
	s.batch(0, "1 task to submit", "--slurm")
	s.checkResumed(s.await("the end", s.hurrying(all("done"))))
}

func TestSlurmCellsRequeueThemselvesUntilDone(t *testing.T) {
	s := newSlurmStudy(t, `job = [{ file = "job.toml", time = "1s" }]`)
	s.batch(0, "1 task to submit", "--slurm")
	s.await("a requeue", func(tasks []taskStatus) bool { return tasks[0].Cause == "BeginTime" })
	if err := os.WriteFile(s.file, []byte(`job = [{ file = "job.toml", time = "1h" }]`), 0o600); err != nil {
		t.Fatal(err)
	}
	s.batch(0, "0 tasks to submit", "--slurm")
	s.checkResumed(s.await("the end", s.hurrying(all("done"))))
}

func TestSlurmGivesUpOnSharedWorkThatGetsNowhere(t *testing.T) {
	s := newSlurmStudy(t, `job = [{ program = "./sleep.sh", time = "1s" }]`)
	s.batch(0, "2 tasks to submit", "--slurm")
	s.await("the cell to wait for the recording", func(tasks []taskStatus) bool { return tasks[1].Cause == "Dependency" })
	for _, task := range s.await("both to fail", s.hurrying(all("failed"))) {
		if !strings.Contains(task.Cause, "3 resumes in a row have not advanced the run") {
			t.Errorf("%s: %s", task.Name, task.Cause)
		}
	}
}

func TestSlurmKeepsToTheThrottleAndCancels(t *testing.T) {
	s := newSlurmStudy(t, "sweep = { l1.latency = [10, 20, 30] }\nslurm = { throttle = 1 }\n"+`job = [{ program = "./sleep.sh", live = true }]`)
	s.batch(0, "3 tasks to submit", "--slurm")
	s.await("one running cell", func(tasks []taskStatus) bool {
		return tasks[0].Activity != nil && tasks[1].Cause == "JobArrayTaskLimit" && all("queued")(tasks[1:])
	})
	s.run(0, "warpsim", "cancel", s.out)
	if said := s.run(exitResumable, "warpsim", "status", "--wait", s.out); !strings.Contains(said, "3 cells: 1 stopped, 2 pending") {
		t.Error(said)
	}
}
