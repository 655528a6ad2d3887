package modules

import (
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
)

// Generated loads some PTX that warpsim has written, and returns its one kernel.
func (m *Modules) Generated(symbol, ptx string) (*Kernel, error) {
	reply, err := m.gpu.Do(&command.Command{Op: command.LoadModule, Name: symbol + ".ptx", Bytes: []byte(ptx)})
	if err != nil {
		return nil, err
	}
	// With no PTX to give ptxas, its registers are left to the simulator's estimate, which is the same on every machine.
	code := &fatbin.Code{}
	k := newKernel(&Module{Instance: &Instance{Number: reply.Module, Code: code}}, 0, symbol)
	if err := m.describe(k); err != nil {
		return nil, err
	}
	k.DynamicShared, err = m.gpu.Property(command.SharedPerBlock)
	k.Module.Handles = map[string]uint64{symbol: m.Kernels.Add(k)} // A captured launch names its kernel by that.
	return k, err
}
