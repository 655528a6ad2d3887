package modules

import (
	"bytes"
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// wrapper is what nvcc puts around a fat binary.
type wrapper struct {
	Magic, Version uint32
	Data           uint64
	// Parts, after separate compilation, points to the fat binaries that were linked, and then a null pointer.
	Parts uint64
}

const wrapperMagic, linkedVersion = 0x466243b1, 2

// deviceRuntimeSign is in the PTX of libcudadevrt, whose work the simulator does itself.
const deviceRuntimeSign = "cudartErrorTable"

func (m *Modules) readContainer(address uint64) ([]byte, error) {
	header, err := api.ReadList[byte](m.caller, address, fatbin.HeaderBytes)
	if err != nil {
		return nil, err
	}
	size, err := fatbin.Size(header)
	if err != nil {
		return nil, input.Errorf("%s: %w", m.caller.Executable, err)
	}
	container := make([]byte, size)
	return container, m.caller.Link.Read(address, container)
}

// selectCode takes from a fat binary what suits the GPU on which the run began.
func (m *Modules) selectCode(container []byte) (*fatbin.Code, error) {
	code, err := fatbin.Select(container, m.capability)
	if err != nil {
		return nil, input.Errorf("%s: %w", m.caller.Executable, err)
	}
	if code.HasAlternatives { // The query shows in the recording that it depends on this.
		_, err = m.gpu.Property(command.ComputeCapability)
	}
	return code, err
}

// readCode reads the code behind a wrapper.
func (m *Modules) readCode(address uint64) (*fatbin.Code, error) {
	w, err := api.Read[wrapper](m.caller, address)
	if err != nil {
		return nil, err
	}
	container, err := m.readContainer(w.Data)
	if err != nil {
		return nil, err
	}
	if w.Version != linkedVersion {
		return m.selectCode(container)
	}
	var parts []*fatbin.Code
	for at := w.Parts; ; at += 8 {
		part, err := m.readPart(at)
		switch {
		case err != nil:
			return nil, err
		case part == nil:
			code := joinCode(parts)
			return code, input.Bad(code.UseCubinOf(container, m.capability))
		case !bytes.Contains(part.PTX, []byte(deviceRuntimeSign)):
			parts = append(parts, part)
		}
	}
}

// readPart returns nil at the end of the list.
func (m *Modules) readPart(at uint64) (*fatbin.Code, error) {
	address, err := api.Read[uint64](m.caller, at)
	if err != nil || address == 0 {
		return nil, err
	}
	container, err := m.readContainer(address)
	if err != nil {
		return nil, err
	}
	return m.selectCode(container)
}

func joinCode(parts []*fatbin.Code) *fatbin.Code {
	var sources []sim.Source
	code := &fatbin.Code{}
	for i, part := range parts {
		sources = append(sources, sim.Source{Name: fmt.Sprintf("part.%d.sm_%d.ptx", i+1, part.Architecture), Text: string(part.PTX)})
		code.Architecture = max(code.Architecture, part.Architecture)
	}
	code.PTX = []byte(sim.JoinPTX(sources))
	return code
}
