package batch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// Slurm is the [slurm] table of a batch file.
type Slurm struct {
	Partition string `toml:"partition" json:"partition,omitempty"`
	Account   string `toml:"account"   json:"account,omitempty"`
	// Time and Memory are for the tasks that have none of their own.
	Time   input.Duration `toml:"time"   json:"time,omitempty"`
	Memory sim.Bytes      `toml:"memory" json:"memory,omitempty"`
	// Margin is how long before its time limit a task starts to stop.
	Margin     input.Duration `toml:"margin"     json:"margin,omitempty"`
	Throttle   int            `toml:"throttle"   json:"throttle,omitempty"`
	Directives []string       `toml:"directives" json:"directives,omitempty"`
}

var ownDirective = regexp.MustCompile(`(^|\s)(--(array|chdir|dependency|job-name|no-requeue|open-mode|output|signal|time|cpus-per-task|wrap)(=|\s|$)|-[aDdJotc])`)

// Check reports what would break a submission.
func (s *Slurm) Check() error {
	if s.Throttle < 0 {
		return errors.New("slurm.throttle cannot be negative")
	}
	for _, directive := range s.Directives {
		if !strings.HasPrefix(directive, "-") || strings.ContainsAny(directive, "\n\r\x00") {
			return fmt.Errorf("the directive %q is not an option of sbatch on one line, like \"--qos=long\"", directive)
		}
		if ownDirective.MatchString(directive) {
			return fmt.Errorf("the directive %q sets what warpsim has to; there are keys for time, memory, threads and throttle", directive)
		}
	}
	return nil
}

// slurmCommand runs one of Slurm's, and returns its output.
func slurmCommand(ctx context.Context, name string, args ...string) (string, error) {
	var said strings.Builder
	command := exec.CommandContext(ctx, name, args...)
	// A user's defaults for these two would hide jobs from them.
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "SQUEUE_") && !strings.HasPrefix(variable, "SCANCEL_") {
			command.Env = append(command.Env, variable)
		}
	}
	command.Stderr = &said
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, strings.TrimSpace(said.String()))
	}
	return strings.TrimSpace(string(output)), nil
}

var notInJobName = regexp.MustCompile(`[^\w.-]`)

// jobName is that of all the batch's jobs, and of no other's. So the queue itself says what has been submitted.
func (d Dir) jobName() string {
	hash := blake3.Sum256([]byte(d))
	return fmt.Sprintf("%.40s-%x", notInJobName.ReplaceAllString(filepath.Base(string(d)), "_"), hash[:4])
}

// entry is a line of a submission's list, whose number is the index in the job array.
type entry struct{ name, key string }

func (d Dir) submissionPath(submission, extension string) string {
	return d.Path(slurmDir, submission+extension)
}

func (d Dir) readList(submission string) (list []entry, err error) {
	text, err := os.ReadFile(d.submissionPath(submission, ".tasks"))
	for line := range strings.Lines(string(text)) {
		key, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		list = append(list, entry{name, key})
	}
	return list, err
}

// slurmJob is an element of a job array.
type slurmJob struct{ id, state, reason string }

func (d Dir) usedSlurm() bool {
	_, dirErr := os.Stat(d.Path(slurmDir))
	_, pathErr := exec.LookPath("squeue") // the directory may have been copied from the cluster
	return dirErr == nil && pathErr == nil
}

var queueLine = regexp.MustCompile(`(?m)^(\d+)\|(\d+)\|(\w+)\|(.*?)\|(?s:.*?)(\d+)\.sh$`)

// queue returns the tasks that Slurm is running, or is going to.
func (d Dir) queue(ctx context.Context) (map[entry]slurmJob, error) {
	jobs := map[entry]slurmJob{}
	if !d.usedSlurm() {
		return jobs, nil
	}
	output, err := slurmCommand(ctx, "squeue", "--noheader", "--all", "--array", "--name="+d.jobName(), "--format=%F|%K|%T|%r|%o")
	lists := map[string][]entry{}
	for _, field := range queueLine.FindAllStringSubmatch(output, -1) {
		index, _ := strconv.Atoi(field[2]) // it is digits
		submission := field[5]
		if lists[submission] == nil {
			lists[submission], _ = d.readList(submission) // a job whose list is gone will do nothing
		}
		if index < len(lists[submission]) {
			jobs[lists[submission][index]] = slurmJob{field[1] + "_" + field[2], field[3], field[4]}
		}
	}
	return jobs, err
}

var arrayLimit = regexp.MustCompile(`(?:MaxArraySize\s*=|max_array_tasks=)\s*(\d+)`)

func maxArraySize(ctx context.Context) (int, error) {
	config, err := slurmCommand(ctx, "scontrol", "show", "config")
	if err != nil {
		return 0, err
	}
	size := -1
	for _, match := range arrayLimit.FindAllStringSubmatch(config, -1) {
		if n, _ := strconv.Atoi(match[1]); size < 0 || n < size {
			size = n
		}
	}
	if size <= 0 {
		return 0, errors.New("this Slurm allows no job arrays (MaxArraySize)")
	}
	return size, nil
}
