package cuda

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"regexp"
	"strconv"

	"github.com/warpsim/warpsim/runner/internal/fatbin"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// imageReader gets the code that an argument leads to.
type imageReader func(s *server, address uint64) (*fatbin.Code, error)

func (s *server) readImage(address uint64) (*fatbin.Code, error) {
	// Text may be shorter than a header, and end at the edge of a page.
	text, err := s.link.ReadString(address)
	switch image := []byte(text); {
	case err != nil || address == 0:
		return nil, cmp.Or(err, error(errInvalidValue))
	case bytes.HasPrefix(image, binary.LittleEndian.AppendUint32(nil, wrapperMagic)):
		return s.readCode(address)
	case fatbin.IsContainer(image):
		if image, err = s.readContainer(address); err != nil {
			return nil, err
		}
		fallthrough
	default:
		return s.codeIn(image)
	}
}

func (s *server) readImageFile(address uint64) (*fatbin.Code, error) {
	path, err := s.link.ReadString(address)
	if err != nil {
		return nil, err
	}
	image, err := os.ReadFile(s.link.Resolve(path))
	if err != nil {
		return nil, s.refuse(errFileNotFound, "%s cannot be read", path)
	}
	return s.codeIn(image)
}

var target = regexp.MustCompile(`(?m)^\s*\.target\s+sm_(\d+)`)

func (s *server) codeIn(image []byte) (*fatbin.Code, error) {
	if fatbin.IsContainer(image) {
		return s.selectCode(image)
	}
	if bytes.HasPrefix(image, []byte("\x7fELF")) {
		return nil, input.Errorf("the program gives %s machine code, and warpsim runs PTX; build that module with `nvcc -ptx`, "+
			"or with NVRTC use -arch=compute_XX and nvrtcGetPTX", s.function.name)
	}
	found := target.FindSubmatch(image)
	if found == nil {
		return nil, s.refuse(errInvalidImage, "it is given neither PTX nor a fat binary")
	}
	architecture, _ := strconv.Atoi(string(found[1])) // the parser refuses an absurd one
	return &fatbin.Code{PTX: bytes.TrimRight(image, "\x00"), Architecture: architecture}, nil
}
