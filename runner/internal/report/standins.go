package report

import (
	"strings"

	"github.com/warpsim/warpsim/runner/internal/standin"
)

// StandIns is the part of a run that was warpsim's own kernels, in place of a closed library's.
type StandIns struct {
	Launches        int     `json:"launches"`
	ThreadInsts     int64   `json:"thread_insts"`
	ThreadInstShare float64 `json:"thread_inst_share"`
	// CycleShare is of the sum over all launches that were timed, so overlap counts twice on both sides.
	Cycles     int64   `json:"cycles,omitempty"`
	CycleShare float64 `json:"cycle_share,omitempty"`
}

// standIns returns nil if none has run.
func (s *Stats) standIns() *StandIns {
	var sum StandIns
	var allCycles int64
	for _, g := range s.ByName {
		var cycles int64
		if g.Timed != nil {
			cycles = g.Cycles
		}
		allCycles += cycles
		if strings.HasPrefix(g.Name, standin.KernelPrefix) {
			sum.Launches += g.Launches
			sum.ThreadInsts += g.ThreadInsts
			sum.Cycles += cycles
		}
	}
	if sum.Launches == 0 {
		return nil
	}
	sum.ThreadInstShare = float64(sum.ThreadInsts) / float64(max(s.Total.ThreadInsts, 1))
	sum.CycleShare = float64(sum.Cycles) / float64(max(allCycles, 1))
	return &sum
}

func (c *Console) summariseStandIns(s *Stats) {
	sum := s.standIns()
	if sum == nil {
		return
	}
	shares := percent(sum.ThreadInstShare, 1) + " of the thread instructions"
	if sum.Cycles > 0 {
		shares += " and " + percent(sum.CycleShare, 1) + " of the timed kernels' cycles"
	}
	c.Printf("%s were in warpsim's stand-ins for closed libraries, the kernels named %s*", shares, standin.KernelPrefix)
}
