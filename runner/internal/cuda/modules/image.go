package modules

import (
	"bytes"
	"encoding/binary"
	"os"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// imageReader gets the code that an argument leads to.
type imageReader func(address uint64) (*fatbin.Code, error)

func (m *Modules) readImage(address uint64) (*fatbin.Code, error) {
	if address == 0 {
		return nil, api.ErrInvalidValue
	}
	// Text may be shorter than a header, and end at the edge of a page.
	text, err := m.caller.Link.ReadString(address)
	if err != nil {
		return nil, err
	}
	contents := []byte(text)
	if bytes.HasPrefix(contents, binary.LittleEndian.AppendUint32(nil, wrapperMagic)) {
		return m.readCode(address)
	}
	switch {
	case fatbin.IsContainer(contents):
		contents, err = m.readContainer(address)
	case fatbin.IsCubin(contents):
		contents, err = m.readCubin(address)
	}
	if err != nil {
		return nil, err
	}
	return m.codeIn(contents)
}

func (m *Modules) readImageFile(address uint64) (*fatbin.Code, error) {
	path, err := m.caller.Link.ReadString(address)
	if err != nil {
		return nil, err
	}
	contents, err := os.ReadFile(m.caller.Link.Resolve(path))
	if err != nil {
		return nil, api.ErrFileNotFound // with no warning, since programs look in their caches this way
	}
	return m.codeIn(contents)
}

func (m *Modules) readCubin(address uint64) ([]byte, error) {
	header, err := api.ReadList[byte](m.caller, address, fatbin.CubinHeaderBytes)
	if err != nil {
		return nil, err
	}
	size, err := fatbin.CubinSize(header)
	if err != nil {
		return nil, m.gpu.Refuse(api.ErrInvalidImage, "%v", err)
	}
	cubin := make([]byte, size)
	return cubin, m.caller.Link.Read(address, cubin)
}

func (m *Modules) codeIn(contents []byte) (*fatbin.Code, error) {
	if fatbin.IsContainer(contents) {
		return m.selectCode(contents)
	}
	if fatbin.IsCubin(contents) {
		code, err := fatbin.FromCubin(contents)
		if err != nil {
			return nil, input.Errorf("the program gives %s machine code that does not carry its PTX, which is what warpsim runs; "+
				"build that module with `nvcc -ptx` or with -lineinfo, and empty any cache of kernels that a run on a GPU has filled", m.caller.Function.Name)
		}
		return code, nil
	}
	code := fatbin.FromText(contents)
	if code == nil {
		return nil, m.gpu.Refuse(api.ErrInvalidImage, "it is given neither PTX nor a fat binary")
	}
	return code, nil
}
