package sim

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/memory"
)

// A function's address is in a range that holds no memory, and says which of which module it is.
const (
	codeBase      = 0x3000_0000_0000
	moduleSpacing = 1 << 32
	codeSpacing   = 16
)

// Source is the text of a file of PTX, and the name that stands for it in messages.
type Source struct {
	_          struct{}
	Name, Text string
}

// JoinPTX returns the text of a module that links several separately compiled files: their .visible and .weak
// names satisfy each other's .extern ones, and messages give each file's own name and lines. A source may be a result of JoinPTX.
func JoinPTX(sources []Source) string {
	var text strings.Builder
	for _, s := range sources {
		if !ptx.StartsWithUnitHeading(s.Text) {
			text.WriteString(ptx.UnitHeading(s.Name))
		}
		text.WriteString(ptx.Trim(s.Text))
	}
	return text.String()
}

// loader has the modules, and finds a launch its kernel and what the driver keeps for it.
type loader struct {
	gpu     *config.GPU
	memory  *memory.Arena
	driver  *exec.Driver
	vector  *lanes.Set
	modules []*loadedModule
}

type loadedModule struct {
	*Module
	device    *Device // nil if the module is only being checked
	number    int
	variables map[string]uint64
	kernels   map[string]*kernel // lowered at their first launch
}

// LoadModule loads PTX and gives its variables their memory. Modules are numbered from 0, in order.
func (d *Device) LoadModule(name, text string) (int, error) {
	parsed, err := ParseModule(name, text)
	if err != nil {
		return 0, err
	}
	return d.Load(parsed)
}

// Load is LoadModule for PTX that has been parsed already.
func (d *Device) Load(parsed *Module) (int, error) {
	m := &loadedModule{Module: parsed, device: d, number: len(d.loader.modules), variables: map[string]uint64{}}
	if err := m.store(m.storedVariables()); err != nil {
		for _, address := range m.variables {
			d.memory.Free(d.memory.Nearest(address))
		}
		return 0, err
	}
	d.loader.modules = append(d.loader.modules, m)
	return m.number, nil
}

// store gives variables their memory and their initial values.
func (m *loadedModule) store(variables []*ptx.Variable) error {
	d := m.device
	for _, v := range variables {
		a, err := d.memory.Allocate(uint64(v.Size), uint64(v.Align), v.Name)
		if err != nil {
			return fmt.Errorf("the variable %s of %s: %w", v.Name, v.Unit.Name, err)
		}
		m.variables[v.Name] = a.Address
	}
	for _, v := range variables {
		if err := d.Write(m.variables[v.Name], v.Init); err != nil {
			return err
		}
		for _, p := range v.Pointers {
			target, err := m.pointee(&p)
			if err != nil {
				return ptxError{v.Errorf("in the initialiser of %s: %v", v.Name, err)}
			}
			bytes := binary.LittleEndian.AppendUint64(nil, (target+uint64(p.Addend))>>p.Shift)
			if err := d.Write(m.variables[v.Name]+uint64(p.At), bytes[:p.Bytes]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *loadedModule) pointee(p *ptx.Pointer) (uint64, error) {
	switch {
	case p.Variable != nil:
		return m.VariableAddress(p.Variable)
	case p.Function != nil:
		return m.FunctionAddress(p.Function), nil
	}
	return 0, fmt.Errorf("%s is not declared", p.Symbol)
}

// VariableAddress stores a variable that is .extern or declared inside a function, when that is first needed.
func (m *loadedModule) VariableAddress(v *ptx.Variable) (uint64, error) {
	switch address, stored := m.variables[v.Name]; {
	case !canBeStored(v):
		return 0, fmt.Errorf("%s is not defined as a .global or .const variable in this module", v.Name)
	case stored:
		return address, nil
	case m.device == nil:
		return MemoryBase, nil
	}
	err := m.store([]*ptx.Variable{v})
	return m.variables[v.Name], err
}

func (m *loadedModule) FunctionAddress(f *ptx.Function) uint64 {
	return codeBase + uint64(m.number)*moduleSpacing + uint64(f.Index)*codeSpacing
}

func (m *loadedModule) IsConstant(address uint64) bool {
	a := m.device.memory.Nearest(address)
	v := m.syntax.Variable(a.Name)
	return v != nil && v.Space == ptx.Const && m.variables[a.Name] == a.Address && a.Holds(address, 1)
}

// functionAt returns the module and the symbol of a function's address; the module is -1 if it is none.
func (ld *loader) functionAt(address uint64) (module int, symbol string) {
	number, index := (address-codeBase)/moduleSpacing, address%moduleSpacing/codeSpacing
	if number >= uint64(len(ld.modules)) || index >= uint64(len(ld.modules[number].syntax.Functions)) {
		return -1, ""
	}
	return int(number), ld.modules[number].syntax.Functions[index].Name
}

func (ld *loader) module(index int) (*loadedModule, error) {
	if index < 0 || index >= len(ld.modules) {
		return nil, fmt.Errorf("%w: there is no module %d", ErrBadArgument, index)
	}
	return ld.modules[index], nil
}

// Variable returns the memory of a module's .global or .const variable.
func (d *Device) Variable(module int, name string) (Allocation, error) {
	m, err := d.loader.module(module)
	if err != nil {
		return Allocation{}, err
	}
	if v := m.syntax.Variable(name); v != nil && canBeStored(v) {
		if _, err := m.VariableAddress(v); err != nil {
			return Allocation{}, err
		}
	}
	address, known := m.variables[name]
	if !known {
		return Allocation{}, fmt.Errorf("%w: %s has no variable %s", ErrBadArgument, m.syntax.Name, name)
	}
	return d.memory.Nearest(address), nil
}
