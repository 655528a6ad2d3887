package sim

import (
	"errors"
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/survey"
)

// SurveyPlan says where in a launch to time windows. Positions are thread instructions into the launch.
type SurveyPlan struct {
	_ struct{}
	// At is in order. The survey adds windows of its own for the launch's start and end.
	At []int64
	// Until is where to stop, or 0 for the launch's end.
	Until int64
	// Length is the instructions that each resident warp issues in a window, after as many to fill the pipelines.
	Length int64
	// WarmUp is the thread instructions before each window that go through the caches.
	WarmUp int64
	// WarpInsts is the size of the whole launch.
	WarpInsts int64
}

// SurveyResult is an estimate for a launch.
type SurveyResult struct {
	_            struct{}
	Cycles       float64 `cbor:"cycles"`
	LaunchCycles float64 `cbor:"launch_cycles"`
	// Variance is that of Cycles, with Freedom degrees of freedom.
	Variance float64 `cbor:"variance"`
	Freedom  int     `cbor:"freedom"`
	// Unsettled is by what share the model ran faster while it filled than while it was measured.
	Unsettled float64 `cbor:"unsettled"`
	Traffic   Traffic `cbor:"traffic"`
	// Windows may be 0 if the launch's work was far from even, and there is then no estimate.
	Windows int `cbor:"windows"`
	// Rates has the warp instructions a cycle in each planned window.
	Rates []float64 `cbor:"rates"`
	// WarpInsts were run, and TimedThreadInsts of that work on the timing engine.
	WarpInsts        int64 `cbor:"warp_insts"`
	TimedThreadInsts int64 `cbor:"timed_thread_insts"`
}

// Survey estimates the cycles of the oldest launch, from where it stands, by timing short windows and running
// the rest functionally (docs/sampling.md). Nothing may be on the timing engine when it is called.
//
// After each moment it tells idle whether that was timed, and gives up if idle fails. Afterwards the device can only be closed.
func (d *Device) Survey(plan *SurveyPlan, idle func(timed bool) error) (*SurveyResult, error) {
	if err := d.needEngine(); err != nil {
		return nil, err
	}
	if d.failure != nil || len(d.engine.Kernels) > 0 || d.Done() || plan.Length < 2 {
		return nil, fmt.Errorf("%w: a survey needs a launch, an idle timing engine, and windows of some length", ErrBadArgument)
	}
	d.failure = errors.New("it has been used up by a survey")
	l := d.queue[0]
	if l.grid == nil {
		l.grid = d.newGrid(l)
	}
	s := survey.New(d.engine, &d.gpu, l.grid, l.footprint, survey.Plan{At: plan.At, Until: plan.Until, Length: plan.Length, WarmUp: plan.WarmUp, WarpInsts: plan.WarpInsts})
	for {
		timed := s.InWindow()
		done, err := s.Step(d.history.FunctionalClock)
		switch fault := l.grid.Fault(); {
		case fault != nil:
			return nil, l.failure(fault)
		case done && err == nil:
			r := s.Result()
			return &SurveyResult{
				Cycles: r.Cycles, LaunchCycles: r.LaunchCycles, Variance: r.Variance, Freedom: r.Freedom, Unsettled: r.Unsettled,
				Traffic: r.Traffic, Windows: r.Windows, Rates: r.Rates, WarpInsts: r.WarpInsts, TimedThreadInsts: r.TimedThreadInsts,
			}, nil
		case err == nil:
			err = idle(timed)
		}
		if err != nil {
			return nil, err
		}
	}
}
