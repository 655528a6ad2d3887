package timing

import (
	"errors"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/sm"
)

// Save encodes the engine's state. The blocks, and their writes that are not yet published, are the front end's to save.
func (e *Engine) Save() ([]byte, error) {
	for _, k := range e.Dispatcher.Kernels {
		k.Instructions() // which gathers the host threads' counts
	}
	for _, s := range e.SMs {
		s.Tidy(e.Cycle)
	}
	return codec.Marshal(e)
}

// Restore puts a new engine, of the same config, into a saved state. launchOf returns nil for an ID that is not in flight.
func (e *Engine) Restore(saved []byte, launchOf func(id int) program.Launch) error {
	built := e.shape()
	err := codec.Unmarshal(saved, e)
	if err != nil {
		return err
	}
	if e.shape() != built || e.Cycle < 0 {
		return errors.New("it is not that of this GPU")
	}
	bySlot := map[uint8]*sm.Kernel{}
	for _, k := range e.Dispatcher.Kernels {
		if k == nil || launchOf(k.ID) == nil || bySlot[k.Slot] != nil {
			return errors.New("it times a launch that is not in flight")
		}
		launch := launchOf(k.ID)
		k.Bind(launch, e.codeOf(launch))
		if len(k.Earlier) != launch.Program().Instructions || slices.ContainsFunc(k.Waiting, func(index int64) bool { return launch.Find(index) == nil }) {
			return fmt.Errorf("it does not fit launch %d", k.ID)
		}
		bySlot[k.Slot] = &k.Kernel
	}
	for id, s := range e.SMs {
		err = s.Relink(bySlot)
		if err != nil {
			return err
		}
		e.noteNextAt(id)
	}
	for id, p := range e.Partitions {
		e.partitionPhase.nextAt[id] = p.NextAt()
	}
	return nil
}

// shape counts the parts.
func (e *Engine) shape() [6]int {
	return [...]int{len(e.SMs), len(e.Ports), len(e.Partitions), len(e.Dispatcher.Ledger), len(e.Dispatcher.Exits), len(e.Dispatcher.Vacancies)}
}
