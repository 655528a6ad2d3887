package modules

import (
	"bytes"
	"encoding/binary"
	"os"
	"regexp"
	"strconv"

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
	if fatbin.IsContainer(contents) {
		contents, err = m.readContainer(address)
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
		return nil, m.gpu.Refuse(api.ErrFileNotFound, "%s cannot be read", path)
	}
	return m.codeIn(contents)
}

var target = regexp.MustCompile(`(?m)^\s*\.target\s+sm_(\d+)`)

func (m *Modules) codeIn(contents []byte) (*fatbin.Code, error) {
	if fatbin.IsContainer(contents) {
		return m.selectCode(contents)
	}
	if bytes.HasPrefix(contents, []byte("\x7fELF")) {
		return nil, input.Errorf("the program gives %s machine code, and warpsim runs PTX; build that module with `nvcc -ptx`, "+
			"or with NVRTC use -arch=compute_XX and nvrtcGetPTX", m.caller.Function.Name)
	}
	found := target.FindSubmatch(contents)
	if found == nil {
		return nil, m.gpu.Refuse(api.ErrInvalidImage, "it is given neither PTX nor a fat binary")
	}
	architecture, _ := strconv.Atoi(string(found[1])) // The parser refuses an absurd one.
	return &fatbin.Code{PTX: bytes.TrimRight(contents, "\x00"), Architecture: architecture}, nil
}
