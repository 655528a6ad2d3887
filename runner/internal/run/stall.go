package run

import (
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// mostStalls is how many resumes in a row may stop without having advanced, before that is a failure.
const mostStalls = 3

// countStall is called when a session ends. It returns an error once a script that requeues the run would do so for ever.
func (s *session) countStall(stopped bool) error {
	// Of several processes, another may have advanced.
	if !stopped || !s.isResume || s.stops.hasAdvanced || s.runner.nested || len(rundir.PeersOf(s.dir)) > 0 {
		s.checksums.Stalls = 0
		return nil
	}
	s.checksums.Stalls++
	why := "it was stopped before it had done anything new"
	if c := &s.catchUp; c.active() {
		why = fmt.Sprintf("it was stopped at call %d of the %d that it has to repeat", c.done, c.total)
	} else if s.traced != nil && s.traced.obstacle != "" {
		why = "the program made no new CUDA call, and cannot be saved"
	}
	if s.checksums.Stalls < mostStalls {
		s.Warn(fmt.Sprintf("this resume has not advanced the run: %s. It needs more time", why))
		return nil
	}
	return fmt.Errorf("%d resumes in a row have not advanced the run; in this one, %s. Nothing is lost: give `warpsim resume %s` more time",
		s.checksums.Stalls, why, report.ShellWord(s.dir))
}
