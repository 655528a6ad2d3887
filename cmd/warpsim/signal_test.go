package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const endless = ".version 8.0\n.target sm_70\n.address_size 64\n.entry spin() { again: bra again; }\n"

// startAndSignal starts warpsim in a process group of its own, and signals the group once a file exists.
func startAndSignal(t *testing.T, signal syscall.Signal, awaited string, whileRunning func(), args ...string) (status int, said string) {
	t.Helper()
	var log strings.Builder
	child := exec.Command("warpsim", args...)
	child.Stderr, child.SysProcAttr = &log, &syscall.SysProcAttr{Setpgid: true}
	child.Env = append(os.Environ(), "WARPSIM_CACHE="+t.TempDir())
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(awaited); err == nil {
			break
		}
	}
	whileRunning()
	if err := syscall.Kill(-child.Process.Pid, signal); err != nil {
		t.Fatal(err)
	}
	_ = child.Wait() // the status says how it went
	return child.ProcessState.ExitCode(), log.String()
}

func TestASignalStopsEvenAnEndlessBlock(t *testing.T) {
	dir := t.TempDir()
	job := filepath.Join(dir, "job.toml")
	for name, text := range map[string]string{"spin.ptx": endless, "job.toml": `modules = ["spin.ptx"]` + "\n" + `launch = [{ kernel = "spin", grid = 1, block = 32 }]`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for signal, mode := range map[syscall.Signal]string{syscall.SIGTERM: "timing", syscall.SIGINT: "functional", syscall.SIGUSR1: "functional"} {
		run := t.TempDir()
		secondWriter := func() {
			if said, _ := exec.Command("warpsim", "resume", run).CombinedOutput(); !strings.Contains(string(said), "in use by another warpsim") {
				t.Errorf("a second process says: %s", said)
			}
		}
		status, said := startAndSignal(t, signal, filepath.Join(run, "checkpoints", "000001.cbor"), secondWriter,
			"run", "--mode", mode, "--checkpoint-at", "insn=1000", "--out", run, job)
		if status != exitResumable || !strings.Contains(said, "checkpoint 2 (interrupted): in kernel 1 (spin)") {
			t.Errorf("%v gives status %d:\n%s", signal, status, said)
		}
	}
}

func TestASignalThatKillsTheProgramFirstStillStopsTheRun(t *testing.T) {
	run := t.TempDir()
	started := filepath.Join(t.TempDir(), "started")
	status, said := startAndSignal(t, syscall.SIGTERM, started, func() {}, "run", "--out", run, "--", "sh", "-c", `touch "$0"; exec sleep 60`, started)
	if status != exitResumable {
		t.Errorf("got status %d:\n%s", status, said)
	}
}
