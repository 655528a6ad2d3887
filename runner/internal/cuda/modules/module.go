// Package modules is the program's device code: fat binaries and PTX, and the kernels and variables in them.
package modules

import (
	"fmt"
	"path/filepath"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// Modules is the program's device code. What its start-up code has registered goes by host
// address, and what it has loaded through the driver by a handle, which is a small number.
type Modules struct {
	caller *api.Caller
	gpu    *api.GPU
	memory *memory.Memory
	// capability is that of the GPU on which the run began. It decides which PTX is taken.
	capability int
	// CachePreference points at the device's, once that part has been made.
	CachePreference *int `saved:"-"`

	Registered map[uint64]*Module
	Loaded     api.Table[Module]
	Linkers    api.Table[linker]
	Kernels    api.Table[Kernel]
	Variables  map[uint64]*Variable
	// Count is how many modules have been registered or loaded.
	Count int
	// LastWrapper is that of the module that was registered last.
	LastWrapper uint64
	Toolkit     int
}

// New returns a Modules with no code.
func New(caller *api.Caller, gpu *api.GPU, m *memory.Memory, computeCapability int) *Modules {
	return &Modules{
		caller: caller, gpu: gpu, memory: m, capability: computeCapability,
		Registered: map[uint64]*Module{}, Kernels: api.Table[Kernel]{Items: map[uint64]*Kernel{}}, Variables: map[uint64]*Variable{},
	}
}

// Module is a fat binary or some PTX. Nothing of a registered one is read until it is used.
type Module struct {
	Wrapper uint64 // its address in the program, if it is registered
	Ordinal int
	Managed []*Variable
	// Handles are those of the kernels that the program has asked the driver for.
	Handles  map[string]uint64
	Instance *Instance // nil until it is on the device
}

// Instance is a module on the device.
type Instance struct {
	Number    int
	Code      *fatbin.Code
	Variables map[string]*memory.Region
}

// RegistrationCalls are those that nvcc's start-up code makes.
func (m *Modules) RegistrationCalls() api.Calls {
	return api.Calls{
		"__cudaRegisterFatBinary": func(a api.Args) error {
			m.Count++
			m.LastWrapper = a[0]
			m.Registered[a[0]] = &Module{Wrapper: a[0], Ordinal: m.Count}
			return nil
		},
		"__cudaRegisterFunction": m.inModule(func(module *Module, a api.Args) {
			m.Kernels.Items[a[1]] = newKernel(module, a[3], "")
		}),
		"__cudaRegisterVar": m.inModule(func(module *Module, a api.Args) {
			m.Variables[a[1]] = &Variable{Module: module, NameAddress: a[3]}
		}),
		"__cudaRegisterManagedVar": m.inModule(func(module *Module, a api.Args) {
			m.Variables[a[1]] = &Variable{Module: module, NameAddress: a[3], Pointer: a[1]}
			module.Managed = append(module.Managed, m.Variables[a[1]])
		}),
		// The host's code calls this before it first uses a managed variable.
		"__cudaInitModule": func(a api.Args) error {
			module := m.Registered[a[0]]
			if module == nil {
				return nil
			}
			m.caller.Result = 1
			return m.load(module)
		},
	}
}

func (m *Modules) inModule(register func(*Module, api.Args)) api.Handler {
	return func(a api.Args) error {
		if module := m.Registered[a[0]]; module != nil {
			register(module, a)
		}
		return nil
	}
}

// place puts code on the device. If that refuses it, there is a message and no instance.
func (m *Modules) place(module *Module, code *fatbin.Code) (refusal string, err error) {
	if code.Architecture > m.capability {
		m.gpu.Warn(fmt.Sprintf("the program or a library has PTX only for sm_%d, which a real sm_%d could not run; "+
			"it is simulated all the same, though its code may have been chosen or tuned for that newer GPU", code.Architecture, m.capability))
	}
	// This is how `cuobjdump -xptx all` names it.
	name := fmt.Sprintf("%s.%d.sm_%d.ptx", filepath.Base(m.caller.Executable), module.Ordinal, code.Architecture)
	reply, err := m.gpu.Attempt(&command.Command{Op: command.LoadModule, Name: name, Bytes: withDriverFunctions(name, code)})
	if err == nil && reply.Refusal == "" {
		module.Instance = &Instance{Number: reply.Module, Code: code, Variables: map[string]*memory.Region{}}
	}
	return reply.Message, err
}

// load sees that a module is on the device.
func (m *Modules) load(module *Module) error {
	if module.Instance != nil {
		return nil
	}
	code, err := m.readCode(module.Wrapper)
	if err != nil {
		return err
	}
	refusal, err := m.place(module, code)
	if err != nil {
		return err
	}
	if refusal != "" {
		return input.Errorf("%s", refusal)
	}
	return m.shareManaged(module)
}

// Reset has modules loaded afresh when they are next used. Those with managed variables stay, since the host's code holds their addresses.
func (m *Modules) Reset() {
	for _, module := range m.Registered {
		if len(module.Managed) == 0 {
			module.Instance = nil
		}
	}
}
