package job

import (
	"cmp"
	"errors"

	"github.com/warpsim/warpsim/sim"
)

// trialInsts is how many thread instructions of a launch are tried.
const trialInsts = 50_000_000

// trials runs guessed launches functionally. They share a device and its buffers for as long
// as they end cleanly, as a job's launches do, so that a large module is not loaded for each.
type trials struct {
	source sim.Source
	gpu    *sim.Config

	device  *sim.Device
	module  int
	buffers []uint64
	warning error
}

// try runs the start of a launch, and returns its fault or its first warning.
func (t *trials) try(g *guess) error {
	err := t.run(g)
	if err != nil || !t.device.Done() {
		t.discardDevice()
	}
	return err
}

func (t *trials) run(g *guess) error {
	if err := t.needDevice(); err != nil {
		return err
	}
	params, err := g.params(t.buffer)
	if err != nil {
		return err
	}
	_, err = t.device.Launch(&sim.Launch{
		Module: t.module, Symbol: g.kernel.Symbol, Grid: g.grid(), Block: g.block, DynamicShared: g.sharedBytes(), Params: params,
	})
	end := []sim.Point{{Unit: sim.Insts, Count: t.device.Progress().ThreadInsts + trialInsts}}
	var reached []int
	for err == nil && t.warning == nil && len(reached) == 0 && !t.device.Done() {
		reached, err = t.device.Advance(end)
	}
	return cmp.Or(err, t.warning)
}

func (t *trials) needDevice() (err error) {
	if t.device != nil {
		return nil
	}
	warn := func(message string) { t.warning = cmp.Or(t.warning, errors.New(message)) }
	t.device, err = sim.New(t.gpu, sim.Options{Threads: 1, Warn: warn})
	if err == nil {
		t.module, err = t.device.LoadModule(t.source.Name, t.source.Text)
	}
	return err
}

func (t *trials) buffer(number int) (uint64, error) {
	for len(t.buffers) <= number {
		address, err := t.device.Allocate(4*starterElements, "")
		if err != nil {
			return 0, err
		}
		t.buffers = append(t.buffers, address)
	}
	return t.buffers[number], nil
}

func (t *trials) discardDevice() {
	if t.device != nil {
		_ = t.device.Close() // it holds nothing but memory
	}
	t.device, t.buffers, t.warning = nil, nil, nil
}
