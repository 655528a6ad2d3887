package cuda

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

func symbolCalls() calls {
	return calls{
		"cudaMemcpyToSymbol":        blocking((*server).copyToSymbol),
		"cudaMemcpyToSymbolAsync":   inStream(5, (*server).copyToSymbol),
		"cudaMemcpyFromSymbol":      blocking((*server).copyFromSymbol),
		"cudaMemcpyFromSymbolAsync": inStream(5, (*server).copyFromSymbol),
		"cudaGetSymbolAddress": func(s *server, a arguments) error {
			r, err := s.symbol(a[1])
			return cmp.Or(err, put(s, a[0], r.Address))
		},
		"cudaGetSymbolSize": func(s *server, a arguments) error {
			r, err := s.symbol(a[1])
			return cmp.Or(err, put(s, a[0], r.Size))
		},
	}
}

// findVariable returns the memory of a variable of a module that is on the device.
func (s *server) findVariable(m *instance, name string) (*region, error) {
	if r := m.variables[name]; r != nil {
		return r, nil
	}
	reply, err := s.attempt(&command.Command{Op: command.FindVariable, Module: m.number, Name: name})
	if err != nil || reply.Refusal != "" {
		return nil, cmp.Or(err, error(errInvalidSymbol))
	}
	m.variables[name] = s.addRegion(&region{Range: shim.Range{Address: reply.Address, Size: reply.Size}, owner: ofModule})
	return m.variables[name], nil
}

func (s *server) variableMemory(v *variable) (r *region, err error) {
	if err := s.load(v.module); err != nil {
		return nil, err
	}
	if v.name == "" {
		if v.name, err = s.link.ReadString(v.nameAddress); err != nil {
			return nil, err
		}
	}
	return s.findVariable(v.module.instance, v.name)
}

// symbol finds a variable by what stands for it in the host's code.
func (s *server) symbol(host uint64) (shim.Range, error) {
	v := s.variables[host]
	if v == nil {
		return shim.Range{}, errInvalidSymbol
	}
	r, err := s.variableMemory(v)
	if err != nil {
		return shim.Range{}, err
	}
	return r.Range, nil
}

// shareVariable gives the host a managed variable, with the value that it has on the device.
func (s *server) shareVariable(r *region) error {
	if err := s.manage(r); err != nil {
		return err
	}
	return s.pullRegion(r)
}

// shareManaged does so for all those of a registered module.
func (s *server) shareManaged(m *module) error {
	for _, v := range m.managed {
		r, err := s.variableMemory(v)
		if err == nil {
			err = s.shareVariable(r)
		}
		if err != nil {
			return err
		}
		s.variables[r.Address] = v
		if err := put(s, v.pointer, r.Address); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) insideSymbol(host, offset, size uint64) (uint64, error) {
	r, err := s.symbol(host)
	if err == nil && (offset > r.Size || size > r.Size-offset) {
		err = errInvalidValue
	}
	return r.Address + offset, err
}

func (s *server) copyToSymbol(a arguments) (work, error) {
	address, err := s.insideSymbol(a[0], a[3], a[2])
	if kind := direction(a[4]); err != nil || kind == hostToHost || kind == deviceToHost {
		return nil, cmp.Or(err, error(errInvalidMemcpyDirection))
	}
	return s.linearCopy(&shim.Arguments{address, a[1], a[2], a[4]})
}

func (s *server) copyFromSymbol(a arguments) (work, error) {
	address, err := s.insideSymbol(a[1], a[3], a[2])
	if kind := direction(a[4]); err != nil || kind == hostToHost || kind == hostToDevice {
		return nil, cmp.Or(err, error(errInvalidMemcpyDirection))
	}
	return s.linearCopy(&shim.Arguments{a[0], address, a[2], a[4]})
}
