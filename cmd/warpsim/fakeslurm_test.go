package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// fakeSlurm stands in for all four of Slurm's commands, with the faults that a test cluster does not have. It runs no job.
//
// A cluster's queue is a file in squeue's format. Each line of COMMAND.faults fails one call: a call that
// gets "late" is carried out and then times out, and one that gets other words is refused with those.
const fakeSlurm = `#!/bin/sh
cd "$(dirname "$0")"
name=$(basename "$0")
echo "$name $*" >>calls
cluster=${SLURM_CLUSTERS:-}
for argument; do
	case $argument in
	--clusters=*) given=${argument#*=} ;;
	--array=0-*) last=${argument#*0-} last=${last%%%*} ;;
	esac
done
if [ "$name" = sbatch ]; then
	cluster=${cluster:-${SBATCH_CLUSTERS:-$(sed -nE 's/^#SBATCH (-M ?|--clusters[= ])//p' "$argument")}}
fi
cluster=${given:-${cluster##*,}}
queue=queue.${cluster:-local}
touch "$queue" "$name.faults"
fault=$(head -n 1 "$name.faults")
sed -i 1d "$name.faults"
refuse() { echo "$name: error: $1" >&2; exit 1; }
case $fault in "" | late) ;; *) refuse "$fault" ;; esac
case "$name $*" in
sbatch*)
	[ $(($(wc -l <"$queue") + last + 1)) -le "$(cat limit)" ] || refuse QOSMaxSubmitJobPerUserLimit
	id=$(grep -c ^sbatch calls)
	for index in $(seq 0 "$last"); do printf '%s\n' "$id|$index|PENDING|None|$argument"; done >>"$queue"
	[ -n "$fault" ] || printf 'Welcome!\n%s\nYour balance is low.\n' "$id${cluster:+;$cluster}"
	;;
squeue*--jobs=*) cat own-state ;;
squeue*) cat "$queue" ;;
scancel*) sed -i s/PENDING/CANCELLED/ "$queue" ;;
"scontrol requeue"*) echo "$2" >>requeued ;;
scontrol*) echo "MaxArraySize = 1001" ;;
esac
[ -z "$fault" ] || refuse "Socket timed out on send/recv operation"
`

const timedOut = "Socket timed out on send/recv operation\n"

// fakeCluster is a study whose commands find fakeSlurm first on their path.
type fakeCluster struct {
	*study
	bin string
}

func newFakeCluster(t *testing.T, text string) *fakeCluster {
	t.Helper()
	t.Parallel()
	c := &fakeCluster{newStudy(t, text), t.TempDir()}
	c.environment = []string{"PATH=" + c.bin + ":" + os.Getenv("PATH"), "SLURM_CLUSTERS=", "SBATCH_CLUSTERS="}
	// Nothing may start a process while a script is open for writing, or the script would be busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for _, name := range []string{"sbatch", "squeue", "scancel", "scontrol"} {
		c.set(name, fakeSlurm)
	}
	c.set("limit", "1000")
	c.set("own-state", "RUNNING None")
	return c
}

func (c *fakeCluster) set(file, text string) {
	c.Helper()
	if err := os.WriteFile(filepath.Join(c.bin, file), []byte(text), 0o700); err != nil {
		c.Fatal(err)
	}
}

func (c *fakeCluster) get(file string) string {
	text, _ := os.ReadFile(filepath.Join(c.bin, file)) // one that is missing is empty
	return string(text)
}

func (c *fakeCluster) expectPending(cluster string, want int) {
	c.Helper()
	if got := strings.Count(c.get("queue."+cluster), "PENDING"); got != want {
		c.Fatalf("%d jobs are pending on %s, want %d, after\n%s", got, cluster, want, c.get("calls"))
	}
}

func (c *fakeCluster) expectStatus(want string) {
	c.Helper()
	if said := c.run(0, "warpsim", "status", c.out); !strings.Contains(said, want) {
		c.Fatalf("the status lacks %q:\n%s", want, said)
	}
}

const sevenCells = "sweep.l1.latency = [1, 2, 3, 4, 5, 6, 7]\njob = [{ file = 'job.toml' }]\n"

func TestALimitOnTheQueueIsFilledExactly(t *testing.T) {
	c := newFakeCluster(t, sevenCells+"slurm.throttle = 2")
	c.set("limit", "5")
	c.batch(exitResumable, "no room for 2 more tasks", "--slurm")
	c.expectPending("local", 5)
	c.batch(exitResumable, "no room for 2 more tasks", "--slurm")
	c.set("limit", "9")
	c.set("calls", "")
	c.batch(0, "2 tasks to submit", "--slurm")
	c.expectStatus("7 cells: 7 queued")
	if calls := c.get("calls"); !strings.Contains(calls, "--array=0-1%2 --dependency=afterany:") {
		t.Errorf("the later array does not wait for the throttle's slots:\n%s", calls)
	}
	if lists, _ := filepath.Glob(filepath.Join(filepath.Dir(c.out), "*", "slurm", "*.tasks")); len(lists) != 3 {
		t.Errorf("arrays of 4, 1 and 2 tasks have left the lists %q", lists)
	}
}

func TestARefusalThatNoSmallerArrayMendsIsAnError(t *testing.T) {
	const policy = "Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)\n"
	c := newFakeCluster(t, sevenCells)
	c.set("sbatch.faults", "QOSMaxWallDurationPerJobLimit; "+policy)
	c.batch(exitFailed, "QOSMaxWallDurationPerJobLimit", "--slurm")
	c.set("sbatch.faults", strings.Repeat(policy, 4)) // for 7, 4, 2 and 1 tasks
	c.batch(exitFailed, "violates accounting", "--slurm")
	c.expectPending("local", 0)
}

func TestJobsAreFollowedOnTheirCluster(t *testing.T) {
	for name, way := range map[string]struct{ directive, variable string }{
		"long": {directive: "--clusters=other"}, "short": {directive: "-M other"}, "list": {directive: "-Mbusy,other"},
		"sbatch's variable": {variable: "SBATCH_CLUSTERS=other"}, "Slurm's variable": {variable: "SLURM_CLUSTERS=other"},
	} {
		t.Run(name, func(t *testing.T) {
			text := sevenCells
			if way.directive != "" {
				text += fmt.Sprintf("slurm.directives = [%q]", way.directive)
			}
			c := newFakeCluster(t, text)
			usual := c.environment
			if way.variable != "" {
				c.environment = append(slices.Clip(usual), way.variable)
			}
			c.batch(0, "on other: 7 tasks", "--slurm")
			// Another shell has other defaults.
			c.environment = append(slices.Clip(usual), "SLURM_CLUSTERS=elsewhere")
			c.batch(0, "0 tasks to submit", "--slurm")
			c.expectStatus("_6 on other")
			c.expectPending("other", 7)
			c.run(0, "warpsim", "cancel", c.out)
			c.expectPending("other", 0)
			c.expectStatus("7 cells: 7 pending")
		})
	}
}

func TestASubmissionWithoutANoteIsFoundByItsScript(t *testing.T) {
	c := newFakeCluster(t, sevenCells+`slurm.directives = ["--clusters=other"]`)
	c.batch(0, "7 tasks to submit", "--slurm")
	if err := os.Remove(filepath.Join(c.out, "slurm", "1.cluster")); err != nil {
		t.Fatal(err)
	}
	c.expectStatus("7 cells: 7 queued")
}

func TestEveryCommandOfSlurmsMayFailForAMoment(t *testing.T) {
	skipIfShort(t)
	c := newFakeCluster(t, sevenCells)
	c.set("limit", "4")
	c.set("scontrol.faults", timedOut)
	c.set("squeue.faults", timedOut)
	// The first request is lost, and the third is carried out although its answer is lost.
	c.set("sbatch.faults", timedOut+"\nlate\n")
	c.batch(exitResumable, "no room for 3 more tasks", "--slurm")
	c.expectPending("local", 4)
	c.set("limit", "100")
	c.set("squeue.faults", strings.Repeat(timedOut, 4))
	c.batch(exitFailed, "nothing was submitted", "--slurm")
	c.set("sbatch.faults", "late\n")
	c.batch(0, "3 tasks to submit", "--slurm")
	c.expectPending("local", 7)
	c.set("scancel.faults", "Unable to contact slurm controller (connect failure)\n")
	c.run(0, "warpsim", "cancel", c.out)
	c.expectPending("local", 0)
}

func TestADependencyThatSlurmHasForgottenIsDropped(t *testing.T) {
	c := newFakeCluster(t, `job = [{ program = "./sleep.sh" }]`)
	c.set("sbatch.faults", "\nBatch job submission failed: Job dependency problem\n")
	c.batch(0, "2 tasks to submit", "--slurm")
	c.expectPending("local", 2)
}

func TestARequeueOutlastsFailuresButNotACancel(t *testing.T) {
	skipIfShort(t)
	for name, c := range map[string]struct {
		signal                         syscall.Signal
		state, squeue, scontrol, wants string
	}{
		"squeue never answers": {syscall.SIGUSR1, "", strings.Repeat(timedOut, 100), "", "9_0\n"},
		"scontrol times out":   {syscall.SIGUSR1, "RUNNING None", "", timedOut + timedOut, "9_0\n"},
		"out of time":          {syscall.SIGTERM, "COMPLETING TimeLimit", timedOut, "", "9_0\n"},
		"cancelled":            {syscall.SIGTERM, "COMPLETING None", timedOut, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakeCluster(t, `job = [{ program = "./sleep.sh", live = true }]`)
			f.batch(0, "1 task to submit", "--slurm")
			job := f.command("sh", filepath.Join(f.out, "slurm", "1.sh"))
			job.Env = append(job.Env, "SLURM_ARRAY_JOB_ID=9", "SLURM_ARRAY_TASK_ID=0")
			if err := job.Start(); err != nil {
				t.Fatal(err)
			}
			f.await("the cell to run", func(tasks []taskStatus) bool { return tasks[0].Activity != nil })
			f.set("own-state", c.state)
			f.set("squeue.faults", c.squeue)
			f.set("scontrol.faults", c.scontrol)
			_ = job.Process.Signal(c.signal) // the outcome tells
			if err := job.Wait(); err != nil || f.get("requeued") != c.wants {
				t.Errorf("the job ended with %v and requeued %q, after\n%s", err, f.get("requeued"), f.get("calls"))
			}
		})
	}
}
