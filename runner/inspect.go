package runner

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
)

// Inspection says what Inspect is to show. Its zero value lists the checkpoints.
type Inspection struct {
	Checkpoint int
	Stacks     bool // of the newest checkpoint, if none is named
	JSON       bool
}

// Inspect describes a run's checkpoints.
func (r *Runner) Inspect(out io.Writer, dir string, what Inspection) error {
	store, numbers, err := r.open(dir)
	if err != nil {
		return err
	}
	detailed := what.Stacks || what.Checkpoint != 0
	switch {
	case what.Checkpoint != 0 && !slices.Contains(numbers, what.Checkpoint):
		return noSuchCheckpoint(dir, what.Checkpoint, numbers)
	case what.Checkpoint != 0:
		numbers = []int{what.Checkpoint}
	case detailed && len(numbers) == 0:
		return input.Errorf("%s has no checkpoint", dir)
	case detailed:
		numbers = numbers[len(numbers)-1:]
	}
	list := report.Checkpoints{Complete: isComplete(r.fs(), dir), DataBytes: store.Size(), Checkpoints: []report.Checkpoint{}}
	for _, number := range numbers {
		c, err := store.Load(number)
		view := report.Checkpoint{Number: number}
		if err == nil {
			view, err = report.ViewOf(c, detailed, what.Stacks)
		}
		if err != nil && detailed {
			return err
		} else if err != nil {
			view.Damage = err.Error()
		}
		list.Checkpoints = append(list.Checkpoints, view)
	}
	if what.JSON {
		return json.NewEncoder(out).Encode(list)
	}
	return list.WriteText(out)
}
