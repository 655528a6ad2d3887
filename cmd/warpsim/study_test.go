package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	ossignal "os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience is how long a test waits for what should take a moment.
const patience = 90 * time.Second

// hostile is text that would do harm if it were taken for shell, HTML, a formula or a pattern of Slurm's.
const hostile = `=1+1 '"$(touch pwned)` + "`touch pwned`" + `<img src=x onerror=alert(1)> é %j`

const counting = `.version 8.0
.target sm_70
.address_size 64
.entry count(.param .u32 n) {
	.reg .u32 %i;
	.reg .pred %p;
	ld.param.u32 %i, [n];
again:
	sub.u32 %i, %i, 1;
	setp.ne.u32 %p, %i, 0;
	@%p bra again;
	ret;
}
`

// study is a batch file, beside a job.toml that takes some seconds.
type study struct {
	*testing.T
	file, out   string
	environment []string // besides the test's own
}

func newStudy(t *testing.T, text string) *study {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"study.toml": text, "count.ptx": counting, "sleep.sh": unsaveableSleep,
		"job.toml": `modules = ["count.ptx"]` + "\n" + `launch = [{ kernel = "count", grid = 1, block = 32, registers = 8, args = [100000], repeat = 24 }]`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return &study{T: t, file: filepath.Join(dir, "study.toml"), out: filepath.Join(dir, hostile)}
}

func (s *study) command(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.Dir = filepath.Dir(s.file)
	command.Env = append(os.Environ(), "WARPSIM_CACHE="+filepath.Join(command.Dir, "cache"))
	command.Env = append(command.Env, s.environment...)
	return command
}

// run returns all that a command writes.
func (s *study) run(status int, name string, args ...string) string {
	s.Helper()
	command := s.command(name, args...)
	output, err := command.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) || command.ProcessState.ExitCode() != status {
		s.Fatalf("%s %q: %v\n%s", name, args, err, output)
	}
	return string(output)
}

func (s *study) batch(status int, expected string, flags ...string) {
	s.Helper()
	if said := s.run(status, "warpsim", append([]string{"batch", s.file, "--out", s.out}, flags...)...); !strings.Contains(said, expected) {
		s.Fatalf("batch %q does not say %q:\n%s", flags, expected, said)
	}
}

type taskStatus struct {
	Name, State, Cause string
	Restarts           int
	Job                string `json:"slurm_job"`
	Activity           *struct{ Current struct{ Name string } }
}

// await polls the status until it is as wanted.
func (s *study) await(what string, wanted func([]taskStatus) bool) []taskStatus {
	s.Helper()
	var status struct{ Tasks []taskStatus }
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		status.Tasks = nil
		if output, _ := s.command("warpsim", "status", s.out, "--json").Output(); json.Unmarshal(output, &status) == nil && wanted(status.Tasks) {
			return status.Tasks
		}
	}
	s.Fatalf("still waiting for %s: %+v", what, status.Tasks)
	return nil
}

func all(state string) func([]taskStatus) bool {
	return func(tasks []taskStatus) bool {
		for _, t := range tasks {
			if t.State != state {
				return false
			}
		}
		return true
	}
}

func (s *study) awaitCheckpoints() []taskStatus {
	s.Helper()
	return s.await("every cell to have a checkpoint", func(tasks []taskStatus) bool {
		for _, t := range tasks {
			if entries, _ := os.ReadDir(filepath.Join(s.out, t.Name, "checkpoints")); len(entries) < 2 {
				return false
			}
		}
		return all("running")(tasks)
	})
}

// signal sends one to the process that is running a task.
func (s *study) signal(t taskStatus, signal syscall.Signal) {
	s.Helper()
	var process int
	note, _ := os.ReadFile(filepath.Join(s.out, t.Name, "lock"))
	if _, err := fmt.Sscanf(string(note), "process %d", &process); err != nil {
		s.Fatalf("the lock of %s says %q", t.Name, note)
	}
	if err := syscall.Kill(process, signal); err != nil {
		s.Fatal(err)
	}
}

// checkResumed compares each cell with one that was left alone, and checks that it did not just start again.
func (s *study) checkResumed(tasks []taskStatus) {
	s.Helper()
	s.run(0, "warpsim", "batch", s.file, "--out", "undisturbed")
	for _, t := range tasks {
		var stats [2]string
		var host string
		for i, dir := range []string{filepath.Join(filepath.Dir(s.file), "undisturbed"), s.out} {
			text, err := os.ReadFile(filepath.Join(dir, t.Name, "stats.json"))
			if err != nil {
				s.Fatal(err)
			}
			stats[i], host, _ = strings.Cut(string(text), `"host"`)
		}
		if stats[0] != stats[1] || t.Restarts == 0 || strings.Contains(host, `"resumed_at_insts": 0,`) {
			s.Errorf("%s, after %d restarts, has other statistics (%t) or was not resumed: %s", t.Name, t.Restarts, stats[0] != stats[1], host)
		}
	}
}

const threeCells = `
checkpoint_every = "20ms"
sweep = { core.branch_latency = [4, 8, 12] }
job = [{ file = "job.toml", memory = "200 MiB" }]
`

func TestCellsOfALocalBatchSurviveAKillAndACtrlC(t *testing.T) {
	skipIfShort(t)
	s := newStudy(t, threeCells)
	pool := s.command("warpsim", "batch", s.file, "--out", s.out, "--jobs", "3")
	if err := pool.Start(); err != nil {
		t.Fatal(err)
	}
	tasks := s.awaitCheckpoints()
	for _, task := range tasks {
		s.signal(task, syscall.SIGSTOP) // so that none finishes meanwhile
	}
	s.batch(exitFailed, "in use by another warpsim")
	s.signal(tasks[0], syscall.SIGKILL)
	s.await("one dead cell beside two slow ones", func(tasks []taskStatus) bool {
		return tasks[0].State == "dead" && strings.Contains(tasks[0].Cause, "killed") && all("running")(tasks[1:])
	})
	_ = pool.Process.Signal(syscall.SIGINT) // the status tells
	s.signal(tasks[1], syscall.SIGCONT)
	s.signal(tasks[2], syscall.SIGCONT)
	if err := pool.Wait(); pool.ProcessState.ExitCode() != exitResumable {
		t.Fatal(err)
	}
	s.await("two stopped cells", func(tasks []taskStatus) bool { return all("stopped")(tasks[1:]) })
	s.batch(0, "3 tasks to do")
	s.checkResumed(s.await("the end", all("done")))
}

func TestAHangUpOrALimitStopsABatchAtACheckpoint(t *testing.T) {
	skipIfShort(t)
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGXCPU} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			if signal == syscall.SIGHUP && ossignal.Ignored(signal) {
				t.Skip("the tests are running under nohup")
			}
			s := newStudy(t, `job = [{ name = "a", program = "./sleep.sh", live = true }, { name = "b", program = "./sleep.sh", live = true }]`)
			pool := s.command("warpsim", "batch", s.file, "--out", s.out, "--jobs", "2")
			if err := pool.Start(); err != nil {
				t.Fatal(err)
			}
			tasks := s.await("both cells to run", func(tasks []taskStatus) bool { return tasks[0].Activity != nil && tasks[1].Activity != nil })
			s.signal(tasks[0], signal) // as a limit on one process would
			s.await("one stopped cell", func(tasks []taskStatus) bool { return tasks[0].State != "running" && tasks[1].State == "running" })
			_ = pool.Process.Signal(signal) // the status tells
			if err := pool.Wait(); pool.ProcessState.ExitCode() != exitResumable {
				t.Fatal(err)
			}
			s.await("two stopped cells", all("stopped"))
		})
	}
}

func TestALocalBatchCanBeCancelled(t *testing.T) {
	s := newStudy(t, `job = [{ program = "./sleep.sh" }]`)
	pool := s.command("warpsim", "batch", s.file, "--out", s.out)
	if err := pool.Start(); err != nil {
		t.Fatal(err)
	}
	s.await("the recording to show progress", func(tasks []taskStatus) bool { return tasks[0].Activity != nil && tasks[1].State == "queued" })
	s.run(0, "warpsim", "cancel", s.out)
	if err := pool.Wait(); pool.ProcessState.ExitCode() != exitResumable {
		t.Fatal(err)
	}
	if said := s.run(exitResumable, "warpsim", "status", "--wait", s.out); !strings.Contains(said, "stopped") {
		t.Error(said)
	}
}

// unsaveableSleep never gets a checkpoint: it makes no CUDA call, and a snapshot cannot hold a file of /proc.
const unsaveableSleep = "#!/bin/sh\nexec sleep 600 3</proc/self/stat\n"
