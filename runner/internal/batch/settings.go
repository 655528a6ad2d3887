package batch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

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

var ownDirective = regexp.MustCompile(`(^|\s)(--(array|chdir|dependency|job-name|no-requeue|open-mode|output|signal|time|cpus-per-task|test-only|wrap)(=|\s|$)|-[aDdJotc])`)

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

// options are those of sbatch for a task's resources.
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
