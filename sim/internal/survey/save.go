package survey

import (
	"errors"
	"slices"

	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// saved is a survey between two legs. Its layout belongs to one version of the sampling method.
type saved struct {
	Progress progress
	Resident [][]savedBlock // by core
}

type savedBlock struct{ Block, Held int64 }

// CanSuspend reports whether the survey is between two legs or windows.
func (s *Survey) CanSuspend() bool { return s.open == nil && s.legWork == 0 }

// Suspend gives the blocks back to the grid, and returns all else that Resume needs.
func (s *Survey) Suspend() ([]byte, error) {
	state := saved{Progress: s.progress, Resident: make([][]savedBlock, len(s.resident))}
	for core, blocks := range s.resident {
		for _, b := range blocks {
			state.Resident[core] = append(state.Resident[core], savedBlock{b.Index(), b.Held()})
		}
	}
	s.grid.GiveBack(slices.Concat(s.resident...))
	return codec.Marshal(state)
}

var errMisfit = errors.New("the saved survey does not fit its launch")

// Resume goes on with a suspended survey, exactly as that would have.
func Resume(e *timing.Engine, gpu *config.GPU, grid Launch, f config.Footprint, plan *Plan, data []byte) (*Survey, error) {
	var state saved
	if err := codec.Unmarshal(data, &state); err != nil {
		return nil, err
	}
	s := newSurvey(e, gpu, grid, f, plan)
	s.progress = state.Progress
	if len(state.Resident) != len(s.resident) || len(s.Spare) != len(s.resident) || slices.Contains(s.Windows, nil) {
		return nil, errMisfit
	}
	blocks := map[int64]Block{}
	for _, b := range grid.TakeBlocks() {
		blocks[b.Index()] = b
	}
	for core, resident := range state.Resident {
		for _, kept := range resident {
			b := blocks[kept.Block]
			if b == nil {
				return nil, errMisfit
			}
			delete(blocks, kept.Block)
			b.Hold(kept.Held)
			s.resident[core] = append(s.resident[core], b)
		}
	}
	if len(blocks) > 0 {
		return nil, errMisfit
	}
	return s, nil
}
