package sim

import (
	"fmt"

	"github.com/ianlancetaylor/demangle"

	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
)

// Module is parsed PTX, for looking at before it is loaded.
type Module struct{ syntax *ptx.Module }

// Param is a parameter of a kernel.
type Param struct {
	Type         string // as in PTX, without the dot; for an array, that of its elements
	Array        bool
	Offset, Size int
}

// Signature is how to launch a kernel.
type Signature struct {
	Symbol     string
	Name       string // as in the source, without its parameters
	Params     []Param
	ParamBytes int
}

// ptxError makes an error match ErrBadPTX without changing what it says.
type ptxError struct{ error }

func (e ptxError) Unwrap() []error { return []error{e.error, ErrBadPTX} }

// ParseModule reads the declarations of a module; name stands for it in messages.
func ParseModule(name, text string) (*Module, error) {
	syntax, err := ptx.Parse(name, text)
	if err != nil {
		return nil, ptxError{err}
	}
	return &Module{syntax}, nil
}

// Target is the architecture that the module was written for: 70 for sm_70.
func (m *Module) Target() int { return m.syntax.Target }

// VariableSize returns the size of a .global or .const variable, if there is one of that name.
func (m *Module) VariableSize(name string) (int64, bool) {
	if v := m.syntax.Variable(name); v != nil && takesMemory(v) {
		return v.Size, true
	}
	return 0, false
}

// Instructions lists the text of a function's instructions, which is what the PCs of a snapshot count.
func (m *Module) Instructions(function string) ([]string, error) {
	f := m.syntax.Function(function)
	if f == nil {
		return nil, fmt.Errorf("%w: %s has no function %s", ErrBadArgument, m.syntax.Name, function)
	}
	body, err := f.Body()
	if err != nil {
		return nil, ptxError{err}
	}
	var texts []string
	for i := range body.Instructions {
		texts = append(texts, body.Instructions[i].Text)
	}
	return append(texts, "ret"), nil // a function that runs off its end returns
}

// Kernels lists the module's kernels.
func (m *Module) Kernels() []Signature {
	var list []Signature
	for _, f := range m.syntax.Functions {
		if s, ok := m.Kernel(f.Name); ok {
			list = append(list, s)
		}
	}
	return list
}

// Kernel describes the kernel with a symbol, if there is one.
func (m *Module) Kernel(symbol string) (Signature, bool) {
	f := m.syntax.Function(symbol)
	if f == nil || !f.Kernel || !f.Defined {
		return Signature{}, false
	}
	offsets, size := isa.ParamOffsets(f)
	s := Signature{Symbol: symbol, Name: demangle.Filter(symbol, demangle.NoParams), ParamBytes: int(size)}
	for i, v := range f.Params {
		s.Params = append(s.Params, Param{Type: v.Type.String(), Array: v.Size != int64(v.Type.Bytes()), Offset: int(offsets[i]), Size: int(v.Size)})
	}
	return s, true
}

// CheckLaunch reports what would stop a launch of one of the module's kernels on a GPU. It ignores l.Module.
func (m *Module) CheckLaunch(gpu *Config, l *Launch) error {
	trial := loadedModule{Module: m}
	k, err := trial.kernel(l.Symbol, lanes.Portable())
	if err == nil {
		_, err = k.footprint(gpu, l)
	}
	return err
}

func takesMemory(v *ptx.Variable) bool {
	return (v.Space == ptx.Global || v.Space == ptx.Const) && v.Linkage != ptx.Extern && v.Type != ptx.Opaque
}

func (m *Module) storedVariables() []*ptx.Variable {
	var list []*ptx.Variable
	for _, v := range m.syntax.Variables {
		if takesMemory(v) {
			list = append(list, v)
		}
	}
	return list
}
