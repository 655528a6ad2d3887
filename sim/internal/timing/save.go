package timing

import (
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/timing/core"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// Save encodes the engine's state. The blocks themselves are saved with their grids.
func (e *Engine) Save() ([]byte, error) {
	e.PolicyCounters = map[string]int64{}
	for name, counter := range e.policies {
		e.PolicyCounters[name] = *counter
	}
	for _, k := range e.Kernels {
		k.Waiting = nil
		for _, b := range k.waiting {
			k.Waiting = append(k.Waiting, b.Index)
		}
	}
	mode, err := cbor.EncOptions{Sort: cbor.SortBytewiseLexical, NilContainers: cbor.NilContainerAsEmpty}.EncMode()
	if err != nil {
		return nil, err
	}
	return mode.Marshal(e)
}

// Restore puts a new engine, of the same config, into a saved state. It takes over
// the blocks of the restored grids that it names by launch ID.
func (e *Engine) Restore(saved []byte, grids map[int]*simt.Grid) error {
	parts := func() [4]int { return [...]int{len(e.Channels), len(e.Slices), len(e.Cores), len(e.Counters)} }
	built := parts()
	if err := wire.Decode(saved, e); err != nil {
		return err
	}
	if parts() != built || e.Cycle < 0 {
		return errors.New("it is not that of this GPU")
	}
	for name, counter := range e.policies {
		*counter = e.PolicyCounters[name]
	}
	kernels, blocks := map[uint8]*core.Kernel{}, map[uint8]map[int64]*simt.Block{}
	for _, k := range e.Kernels {
		if k == nil || grids[k.ID] == nil || int(k.Slot) >= len(e.Counters) {
			return errors.New("it times a launch that is not in flight")
		}
		k.Bind(&e.chip, grids[k.ID])
		kernels[k.Slot], blocks[k.Slot] = &k.Kernel, map[int64]*simt.Block{}
		for _, b := range k.Grid().TakeBlocks() {
			blocks[k.Slot][b.Index] = b
		}
		for _, index := range k.Waiting {
			if k.waiting = append(k.waiting, blocks[k.Slot][index]); blocks[k.Slot][index] == nil {
				return fmt.Errorf("block %d is not in flight", index)
			}
		}
	}
	e.moveTo(e.Cycle)
	e.common.Agenda.StartOver()
	for _, c := range e.Cores {
		if err := c.Relink(e.Cycle, func(slot uint8, index int64) (*core.Kernel, *simt.Block) { return kernels[slot], blocks[slot][index] }); err != nil {
			return err
		}
	}
	return nil
}

// SkipTo sets the cycle of a new engine that takes over from another.
func (e *Engine) SkipTo(cycle int64) {
	e.Cycle = cycle
	e.moveTo(cycle)
}
