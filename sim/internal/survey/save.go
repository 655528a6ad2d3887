package survey

import (
	"errors"
	"slices"

	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/timed"
)

// saved is a survey between two legs. Its layout belongs to one version of the sampling method.
type saved struct {
	Progress progress
	Warming  bool
	Seats    [][]savedSeat // by core
}

type savedSeat struct{ Block, Held int64 }

// CanSuspend reports whether the survey is between two legs or windows.
func (s *Survey) CanSuspend() bool { return s.open == nil && s.legWork == 0 }

// Suspend gives the blocks back to the grid, and returns all else that Resume needs.
func (s *Survey) Suspend() ([]byte, error) {
	state := saved{Progress: s.progress, Warming: s.warming, Seats: make([][]savedSeat, len(s.seats))}
	for core, blocks := range s.seats {
		for _, b := range blocks {
			state.Seats[core] = append(state.Seats[core], savedSeat{b.Index, b.Held()})
		}
	}
	s.grid.GiveBack(slices.Concat(s.seats...))
	return codec.Marshal(state)
}

var errMisfit = errors.New("the saved survey does not fit its launch")

// Resume goes on with a suspended survey, exactly as that would have.
func Resume(e *timed.Engine, gpu *config.GPU, grid *simt.Grid, f config.Footprint, plan *Plan, data []byte) (*Survey, error) {
	var state saved
	if err := codec.Unmarshal(data, &state); err != nil {
		return nil, err
	}
	s := newSurvey(e, gpu, grid, f, plan)
	s.progress, s.warming = state.Progress, state.Warming
	if len(state.Seats) != len(s.seats) || len(s.Spare) != len(s.seats) || slices.Contains(s.Windows, nil) {
		return nil, errMisfit
	}
	blocks := map[int64]*simt.Block{}
	for _, b := range grid.TakeBlocks() {
		blocks[b.Index] = b
	}
	for core, seats := range state.Seats {
		for _, seat := range seats {
			b := blocks[seat.Block]
			if b == nil {
				return nil, errMisfit
			}
			delete(blocks, seat.Block)
			b.Hold(seat.Held)
			s.seats[core] = append(s.seats[core], b)
		}
	}
	if len(blocks) > 0 {
		return nil, errMisfit
	}
	return s, nil
}
