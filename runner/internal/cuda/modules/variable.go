package modules

import (
	"cmp"
	"regexp"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// Variable is a __device__, __constant__ or __managed__ one that the program has registered.
type Variable struct {
	Module      *Module
	NameAddress uint64
	Name        string
	Pointer     uint64 // where the host's code keeps the address of a managed one
}

// SymbolCalls are those that find a registered variable.
func (m *Modules) SymbolCalls() api.Calls {
	return api.Calls{
		"cudaGetSymbolAddress": func(a api.Args) error {
			r, err := m.Symbol(a[1])
			return cmp.Or(err, api.Put(m.caller, a[0], r.Address))
		},
		"cudaGetSymbolSize": func(a api.Args) error {
			r, err := m.Symbol(a[1])
			return cmp.Or(err, api.Put(m.caller, a[0], r.Size))
		},
	}
}

// findVariable returns the memory of a variable of a module that is on the device.
func (m *Modules) findVariable(in *Instance, name string) (*memory.Region, error) {
	if r := in.Variables[name]; r != nil {
		return r, nil
	}
	reply, err := m.gpu.Attempt(&command.Command{Op: command.FindVariable, Module: in.Number, Name: name})
	if err != nil {
		return nil, err
	}
	if reply.Refusal != "" {
		return nil, api.ErrInvalidSymbol
	}
	in.Variables[name] = m.memory.Add(&memory.Region{Range: shim.Range{Address: reply.Address, Size: reply.Size}, Owner: memory.OfModule})
	return in.Variables[name], nil
}

func (m *Modules) memoryOf(v *Variable) (*memory.Region, error) {
	err := m.load(v.Module)
	if err == nil && v.Name == "" {
		v.Name, err = m.caller.Link.ReadString(v.NameAddress)
	}
	if err != nil {
		return nil, err
	}
	return m.findVariable(v.Module.Instance, v.Name)
}

// Symbol finds a variable by what stands for it in the host's code.
func (m *Modules) Symbol(hostAddress uint64) (shim.Range, error) {
	v := m.Variables[hostAddress]
	if v == nil {
		return shim.Range{}, api.ErrInvalidSymbol
	}
	r, err := m.memoryOf(v)
	if err != nil {
		return shim.Range{}, err
	}
	return r.Range, nil
}

// shareManaged gives the host the managed variables of a registered module.
func (m *Modules) shareManaged(module *Module) error {
	for _, v := range module.Managed {
		r, err := m.memoryOf(v)
		if err != nil {
			return err
		}
		if err := m.memory.ShareVariable(r); err != nil {
			return err
		}
		m.Variables[r.Address] = v
		if err := api.Put(m.caller, v.Pointer, r.Address); err != nil {
			return err
		}
	}
	return nil
}

// moduleVariable finds a variable of a loaded module, and shares it with the host if it is a managed one.
func (m *Modules) moduleVariable(onlyManaged bool) api.Handler {
	return func(a api.Args) error {
		module, name, err := m.named(a[2], a[3])
		if err != nil {
			return err
		}
		r, err := m.findVariable(module.Instance, name)
		if err == nil && r.Kind != memory.Managed && declaresManaged(module.Instance.Code.PTX, name) {
			err = m.memory.ShareVariable(r)
		}
		if err != nil {
			return err
		}
		if onlyManaged && r.Kind != memory.Managed {
			return api.ErrInvalidSymbol
		}
		return cmp.Or(api.Offer(m.caller, a[0], r.Address), api.Offer(m.caller, a[1], r.Size))
	}
}

func declaresManaged(ptx []byte, name string) bool {
	return regexp.MustCompile(`\.managed\s*\)[^;=]*\s` + regexp.QuoteMeta(name) + `\s*[\[=;]`).Match(ptx)
}
