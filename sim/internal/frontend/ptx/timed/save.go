package timed

import (
	"errors"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/assembler"
	"github.com/warpsim/warpsim/sim/internal/memory"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

type blockID = timing.BlockID

// savedFrontEnd is the epoch that a checkpoint was taken in. Unlike the timing model's state, it is in PTX's terms, and
// every later release reads it: memory and the registers are whole only once it has been applied.
type savedFrontEnd struct {
	SMs   []savedSM    `cbor:"sms"`
	Holds []savedHolds `cbor:"holds"`
}

type savedSM struct {
	SM      int      `cbor:"sm"`
	Pending *pending `cbor:"pending"`
}

type savedHolds struct {
	Block blockID `cbor:"block"`
	holds
}

func (b *block) id() blockID { return blockID{Launch: b.launch.shape.ID, Index: b.index} }

// save returns nil if nothing is pending. All results must have been delivered.
func (f *frontEnd) save() ([]byte, error) {
	var saved savedFrontEnd
	for id := range f.sms {
		s := &f.sms[id]
		if !s.isUnpublished() {
			continue
		}
		p := &pending{Buffers: exec.Buffers{Stores: s.Buffers.Stores, Atomics: append([]exec.LaneAtomic{}, s.Buffers.Atomics...)}}
		for _, a := range s.Atomics {
			a.Block = a.block.id()
			p.Atomics = append(p.Atomics, a)
		}
		for _, x := range s.Exclusive {
			x.Block = x.block.id()
			p.Exclusive = append(p.Exclusive, x)
		}
		saved.SMs = append(saved.SMs, savedSM{SM: id, Pending: p})
	}
	for _, l := range f.launches {
		for _, b := range l.blocks() {
			h := b.holds
			h.Kept = b.keptToSave()
			if h.Excused|h.Finished != 0 || len(h.Ahead)+len(h.Signals)+len(h.Kept) > 0 || h.Departed {
				saved.Holds = append(saved.Holds, savedHolds{Block: b.id(), holds: h})
			}
		}
	}
	if len(saved.SMs)+len(saved.Holds) == 0 {
		return nil, nil
	}
	return codec.Marshal(saved)
}

// restore follows takeOver of the grids that were being timed.
func (f *frontEnd) restore(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	var saved savedFrontEnd
	err := codec.Unmarshal(data, &saved)
	if err != nil {
		return err
	}
	for _, h := range saved.Holds {
		b, err := f.find(h.Block, 0)
		if err != nil {
			return err
		}
		for _, signals := range h.Signals {
			if slices.ContainsFunc(signals, func(s exec.Signal) bool { return !b.architectural().CanDeliver(s) }) {
				return fmt.Errorf("block %d signals an mbarrier that does not exist", h.Block.Index)
			}
		}
		b.holds = h.holds
	}
	for _, s := range saved.SMs {
		if s.SM < 0 || s.SM >= len(f.sms) || s.Pending == nil {
			return fmt.Errorf("there is no SM %d", s.SM)
		}
		err = f.restoreSM(&f.sms[s.SM], s.Pending)
		if err != nil {
			return fmt.Errorf("the pending writes of SM %d: %w", s.SM, err)
		}
	}
	return nil
}

func (f *frontEnd) find(id blockID, warp int) (*block, error) {
	i := slices.IndexFunc(f.launches, func(l *launch) bool { return l.shape.ID == id.Launch })
	if i < 0 || f.launches[i].inFlight[id.Index] == nil || warp < 0 || warp >= f.launches[i].grid.Launch.Warps() {
		return nil, fmt.Errorf("warp %d of block %d of launch %d is not in flight", warp, id.Index, id.Launch)
	}
	return f.launches[i].inFlight[id.Index], nil
}

func (f *frontEnd) restoreSM(s *smState, saved *pending) (err error) {
	s.Buffers = saved.Buffers
	if !s.Buffers.Stores.Inside(f.memory) {
		return errors.New("a store is outside the device's memory")
	}
	next := 0
	for _, a := range saved.Atomics {
		a.first = next
		a.block, err = f.find(a.Block, a.Warp)
		if err != nil {
			return err
		}
		if !f.isPossible(s, &a) {
			return errors.New("an atomic does not fit its kernel")
		}
		a.block.sm = s
		s.addAtomic(a)
		next += a.Lanes
	}
	for _, x := range saved.Exclusive {
		x.block, err = f.find(x.Block, x.Warp)
		if err != nil {
			return err
		}
		s.Exclusive = append(s.Exclusive, x)
	}
	return nil
}

func (f *frontEnd) isPossible(s *smState, a *atomic) bool {
	if a.PC < 0 || int(a.PC) >= len(a.block.launch.code.traits) || a.Lanes < 1 || a.Lanes > len(s.Buffers.Atomics)-a.first {
		return false
	}
	t := a.traits()
	if !t.mayBeGlobal || t.inst.Access.Kind != exec.Atomic || t.inst.Composite {
		return false
	}
	return !slices.ContainsFunc(s.lanesOf(a), func(lane exec.LaneAtomic) bool {
		return lane.Lane >= lanes.WarpSize || lane.Address%t.inst.Access.Size != 0 || !f.memory.Mapped(lane.Address)
	})
}

// mostSMs is more than any GPU has.
const mostSMs = 1 << 10

// ApplyEpoch ends the epoch that a checkpoint was taken in, for a device that does not go on with its timing state.
// The grids are those that were being timed.
func ApplyEpoch(epoch []byte, arena *memory.Arena, grids []*simt.Grid) error {
	if len(epoch) == 0 {
		return nil
	}
	f := newFrontEnd(arena, mostSMs, assembler.Options{})
	for _, grid := range grids {
		f.takeOver(grid)
	}
	err := f.restore(epoch)
	if err != nil {
		return err
	}
	for id := range f.sms {
		f.sms[id].Exclusive = nil // their warps still stand at those instructions
	}
	if f.Unpublished() {
		f.Publish(0, 0, 1)
		f.EndEpoch()
	}
	f.giveBack()
	return nil
}
