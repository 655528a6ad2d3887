package cuda

import (
	"fmt"
	"path/filepath"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// modules is the program's device code. What its start-up code has registered goes by host
// address, and what it has loaded through the driver by a handle, which is a small number.
type modules struct {
	registered  map[uint64]*module
	loaded      table[module]
	linkers     table[linker]
	kernels     table[kernel]
	variables   map[uint64]*variable
	ordinals    int
	lastWrapper uint64 // of the module that was registered last
	toolkit     int
}

func newModules() modules {
	return modules{registered: map[uint64]*module{}, kernels: table[kernel]{items: map[uint64]*kernel{}}, variables: map[uint64]*variable{}}
}

// module is a fat binary or some PTX. Nothing of a registered one is read until it is used.
type module struct {
	wrapper uint64 // its address in the program, if it is registered
	ordinal int
	managed []*variable
	handles map[string]uint64 // of the kernels that the program has asked the driver for

	*instance
}

// instance is a module on the device.
type instance struct {
	number    int
	code      *fatbin.Code
	variables map[string]*region
}

// variable is a __device__, __constant__ or __managed__ one.
type variable struct {
	module      *module
	nameAddress uint64
	name        string
	pointer     uint64 // where the host's code keeps the address of a managed one
}

func registrationCalls() calls {
	return calls{
		"__cudaRegisterFatBinary": func(s *server, a arguments) error {
			s.ordinals++
			s.lastWrapper = a[0]
			s.registered[a[0]] = &module{wrapper: a[0], ordinal: s.ordinals}
			return nil
		},
		"__cudaRegisterFunction": inModule(func(s *server, m *module, a arguments) {
			s.kernels.items[a[1]] = newKernel(m, a[3], "")
		}),
		"__cudaRegisterVar": inModule(func(s *server, m *module, a arguments) {
			s.variables[a[1]] = &variable{module: m, nameAddress: a[3]}
		}),
		"__cudaRegisterManagedVar": inModule(func(s *server, m *module, a arguments) {
			s.variables[a[1]] = &variable{module: m, nameAddress: a[3], pointer: a[1]}
			m.managed = append(m.managed, s.variables[a[1]])
		}),
		// The host's code calls this before it first uses a managed variable.
		"__cudaInitModule": func(s *server, a arguments) error {
			if m := s.registered[a[0]]; m != nil {
				s.result = 1
				return s.load(m)
			}
			return nil
		},
	}
}

func inModule(register func(*server, *module, arguments)) handler {
	return func(s *server, a arguments) error {
		if m := s.registered[a[0]]; m != nil {
			register(s, m, a)
		}
		return nil
	}
}

// place puts code on the device. If that refuses it, there is a message and no instance.
func (s *server) place(m *module, code *fatbin.Code) (refusal string, err error) {
	if code.Architecture > s.program.ComputeCapability {
		s.device.Warn(fmt.Sprintf("the program's PTX is for sm_%d, which a real sm_%d could not run; it is simulated all the same",
			code.Architecture, s.program.ComputeCapability))
	}
	// This is how `cuobjdump -xptx all` names it.
	name := fmt.Sprintf("%s.%d.sm_%d.ptx", filepath.Base(s.executable), m.ordinal, code.Architecture)
	reply, err := s.attempt(&command.Command{Op: command.LoadModule, Name: name, Bytes: code.PTX})
	if err == nil && reply.Refusal == "" {
		m.instance = &instance{number: reply.Module, code: code, variables: map[string]*region{}}
	}
	return reply.Message, err
}

// load sees that a module is on the device.
func (s *server) load(m *module) error {
	if m.instance != nil {
		return nil
	}
	code, err := s.readCode(m.wrapper)
	if err != nil {
		return err
	}
	if refusal, err := s.place(m, code); err != nil {
		return err
	} else if refusal != "" {
		return input.Errorf("%s", refusal)
	}
	return s.shareManaged(m)
}

// unloadModules keeps those with managed variables, whose addresses the host's code holds.
func (s *server) unloadModules() {
	for _, m := range s.registered {
		if len(m.managed) == 0 {
			m.instance = nil
		}
	}
}
