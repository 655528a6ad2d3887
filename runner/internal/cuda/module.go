package cuda

import (
	"encoding/binary"
	"fmt"
	"path/filepath"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// registry is what the program's start-up code has registered, by host address.
type registry struct {
	modules              map[uint64]*module
	functions, variables map[uint64]*symbol
}

func newRegistry() registry {
	return registry{modules: map[uint64]*module{}, functions: map[uint64]*symbol{}, variables: map[uint64]*symbol{}}
}

// module is a fat binary. Nothing of it is read until it is used.
type module struct {
	wrapper uint64 // its address in the program
	ordinal int

	parsed *sim.Module
	code   *fatbin.Code
	number int // on the device
}

type symbol struct {
	module      *module
	nameAddress uint64

	kernel    sim.Signature // once it has been launched
	structs   []sim.Param
	registers fatbin.Registers
}

func (s *server) registerFatBinary(a arguments) (order, error) {
	s.symbols.modules[a[0]] = &module{wrapper: a[0], ordinal: len(s.symbols.modules) + 1}
	return order{result: a[0]}, nil
}

func (s *server) registerFunction(a arguments) (order, error) {
	s.symbols.functions[a[1]] = &symbol{module: s.symbols.modules[a[0]], nameAddress: a[3]}
	return order{}, nil
}

func (s *server) registerVariable(a arguments) (order, error) {
	s.symbols.variables[a[1]] = &symbol{module: s.symbols.modules[a[0]], nameAddress: a[3]}
	return order{}, nil
}

// registerManaged cannot return an error, and the program would crash on the variable's first use.
func (s *server) registerManaged(a arguments) (order, error) {
	name, err := s.link.readString(a[3])
	if err != nil {
		return order{}, err
	}
	return order{}, input.Errorf("__managed__ variables, such as %s, are not supported; use __device__ and cudaMemcpyToSymbol", name)
}

func (s *server) readFatBinary(wrapper uint64) ([]byte, error) {
	const pointerOffset = 8
	pointer, err := s.link.read(wrapper+pointerOffset, 8)
	if err != nil {
		return nil, err
	}
	address := binary.LittleEndian.Uint64(pointer)
	header, err := s.link.read(address, fatbin.HeaderBytes)
	if err != nil {
		return nil, err
	}
	size, err := fatbin.Size(header)
	if err != nil {
		return nil, input.Errorf("%s: %w", s.program.Path, err)
	}
	return s.link.readAll(address, size)
}

func (s *server) load(m *module) error {
	if m.parsed != nil {
		return nil
	}
	data, err := s.readFatBinary(m.wrapper)
	if err != nil {
		return err
	}
	if m.code, err = fatbin.Select(data, s.program.ComputeCapability); err != nil {
		return input.Errorf("%s: %w", s.program.Path, err)
	}
	if m.code.Architecture > s.program.ComputeCapability {
		s.device.Warn(fmt.Sprintf("the program's PTX is for sm_%d, which a real sm_%d could not run; it is simulated all the same",
			m.code.Architecture, s.program.ComputeCapability))
	}
	// This is how `cuobjdump -xptx all` names it.
	name := fmt.Sprintf("%s.%d.sm_%d.ptx", filepath.Base(s.program.Path), m.ordinal, m.code.Architecture)
	reply, err := s.do(&command.Command{Op: command.LoadModule, Name: name, Bytes: m.code.PTX})
	if err != nil {
		return err
	}
	m.number = reply.Module
	m.parsed, err = sim.ParseModule(name, string(m.code.PTX))
	return input.Bad(err)
}

// resolve loads a symbol's module, and returns its name there.
func (s *server) resolve(sym *symbol) (string, error) {
	if err := s.load(sym.module); err != nil {
		return "", err
	}
	return s.link.readString(sym.nameAddress)
}

func (s *server) variableAddress(host, offset, size uint64) (uint64, error) {
	sym := s.symbols.variables[host]
	if sym == nil || sym.module == nil {
		return 0, errInvalidSymbol
	}
	name, err := s.resolve(sym)
	if err != nil {
		return 0, err
	}
	reply, err := s.do(&command.Command{Op: command.FindVariable, Module: sym.module.number, Name: name})
	if err == nil && (offset > reply.Size || size > reply.Size-offset) {
		err = errInvalidValue
	}
	return reply.Address + offset, err
}

func (s *server) kernel(host uint64) (*symbol, error) {
	sym := s.symbols.functions[host]
	if sym == nil || sym.module == nil {
		return nil, errInvalidDeviceFunction
	}
	if sym.kernel.Symbol != "" {
		return sym, nil
	}
	name, err := s.resolve(sym)
	if err != nil {
		return nil, err
	}
	var found bool
	if sym.kernel, found = sym.module.parsed.Kernel(name); !found {
		return nil, input.Errorf("the program's PTX has no kernel %s", name)
	}
	for _, p := range sym.kernel.Params {
		if p.Array {
			sym.structs = append(sym.structs, p)
		}
	}
	sym.registers = sym.module.code.Registers(name)
	return sym, nil
}

func (s *server) launch(a arguments) (order, error) {
	sym, err := s.kernel(a[0])
	if err != nil {
		return order{}, err
	}
	l := &sim.Launch{
		Module: sym.module.number, Symbol: sym.kernel.Symbol, DynamicShared: int(a[8]),
		Grid: [3]uint32{uint32(a[1]), uint32(a[2]), uint32(a[3])}, Block: [3]uint32{uint32(a[4]), uint32(a[5]), uint32(a[6])},
		Registers: sym.registers.Count, RegistersFrom: sym.registers.From,
	}
	if l.Stream, err = s.stream(a[9]); err != nil {
		return order{}, err
	}
	if l.Params, err = s.link.gather(a[7], &sym.kernel); err != nil {
		return order{}, err
	}
	return s.simply(&command.Command{Op: command.Launch, Launch: l, Structs: sym.structs})
}
