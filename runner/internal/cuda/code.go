package cuda

import (
	"bytes"
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/command"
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

func (s *server) readContainer(address uint64) ([]byte, error) {
	header, err := readList[byte](s, address, fatbin.HeaderBytes)
	if err != nil {
		return nil, err
	}
	size, err := fatbin.Size(header)
	if err != nil {
		return nil, input.Errorf("%s: %w", s.executable, err)
	}
	container := make([]byte, size)
	return container, s.link.Read(address, container)
}

// selectCode takes from a fat binary what suits the GPU on which the run began.
func (s *server) selectCode(container []byte) (*fatbin.Code, error) {
	code, err := fatbin.Select(container, s.program.ComputeCapability)
	if err != nil {
		return nil, input.Errorf("%s: %w", s.executable, err)
	}
	if code.HasAlternatives { // so the recording shows that it depends on this
		_, err = s.property(command.ComputeCapability)
	}
	return code, err
}

func (s *server) readCode(address uint64) (*fatbin.Code, error) {
	w, err := read[wrapper](s, address)
	if err != nil {
		return nil, err
	}
	container, err := s.readContainer(w.Data)
	if err != nil {
		return nil, err
	}
	if w.Version != linkedVersion {
		return s.selectCode(container)
	}
	var parts []*fatbin.Code
	for at := w.Parts; ; at += 8 {
		part, err := s.readPart(at)
		switch {
		case err != nil:
			return nil, err
		case part == nil:
			code := joinCode(parts)
			return code, input.Bad(code.UseCubinOf(container, s.program.ComputeCapability))
		case !bytes.Contains(part.PTX, []byte(deviceRuntimeSign)):
			parts = append(parts, part)
		}
	}
}

// deviceRuntimeSign is in the PTX of libcudadevrt, whose work the simulator does itself.
const deviceRuntimeSign = "cudartErrorTable"

// readPart returns nil at the end of the list.
func (s *server) readPart(at uint64) (*fatbin.Code, error) {
	address, err := read[uint64](s, at)
	if err != nil || address == 0 {
		return nil, err
	}
	container, err := s.readContainer(address)
	if err != nil {
		return nil, err
	}
	return s.selectCode(container)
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
