package sim

import (
	"errors"
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/survey"
)

type (
	// SurveyPlan says where in a launch to time windows.
	SurveyPlan = survey.Plan
	// SurveyResult is an estimate for a launch.
	SurveyResult = survey.Result
)

// Survey estimates the cycles of the oldest launch, from where it stands, by timing short windows and running
// the rest functionally. Nothing may be timed when it is called. After each moment it tells idle whether that was timed, and gives up if
// idle fails. Afterwards the device is of no use, and can only be closed.
func (d *Device) Survey(plan SurveyPlan, idle func(timed bool) error) (SurveyResult, error) {
	if d.failure != nil || d.engine == nil || len(d.engine.Kernels) > 0 || d.Done() || plan.Length < 2 {
		return SurveyResult{}, fmt.Errorf("%w: a survey needs a launch, an idle timing engine, and windows of some length", ErrBadArgument)
	}
	d.failure = errors.New("it has been used up by a survey")
	l := d.queue[0]
	if l.grid == nil {
		l.grid = d.newGrid(l)
	}
	s := survey.New(d.engine, &d.gpu, l.grid, l.footprint, plan)
	for {
		timed := s.InWindow()
		done, err := s.Step(d.history.FunctionalClock)
		switch fault := l.grid.Fault(); {
		case fault != nil:
			return SurveyResult{}, l.failure(fault)
		case done && err == nil:
			return s.Result(), nil
		case err == nil:
			err = idle(timed)
		}
		if err != nil {
			return SurveyResult{}, err
		}
	}
}
