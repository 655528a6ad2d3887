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

// moduleCalls load code while the program runs. A library is taken for a module, and its kernels for functions.
func moduleCalls() calls {
	return calls{
		"cuModuleLoad cuLibraryLoadFromFile cudaLibraryLoadFromFile":                                      loadModule((*server).readImageFile),
		"cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary cuLibraryLoadData cudaLibraryLoadData": loadModule((*server).readImage),
		"cuModuleUnload cuLibraryUnload cudaLibraryUnload":                                                (*server).unloadModule,
		"cuModuleGetFunction cuLibraryGetKernel cudaLibraryGetKernel":                                     (*server).moduleKernel,
		"cuModuleGetGlobal_v2 cuLibraryGetGlobal cudaLibraryGetGlobal":                                    (*server).moduleVariable,
		"cuLibraryGetModule cuKernelGetFunction cudaGetFuncBySymbol cudaGetKernel":                        func(s *server, a arguments) error { return put(s, a[0], a[1]) },
		"cuModuleGetLoadingMode": giving(2), // lazy
	}
}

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

func loadModule(readImage imageReader) handler {
	return func(s *server, a arguments) error {
		code, err := readImage(s, a[1])
		if err != nil {
			return err
		}
		s.ordinals++
		m := &module{ordinal: s.ordinals, handles: map[string]uint64{}}
		refusal, err := s.place(m, code)
		if s.function.name == "cuModuleLoadDataEx" && err == nil {
			err = s.writeLogs(uint64(uint32(a[2])), a[3], a[4], refusal)
		}
		if err == nil && refusal != "" {
			err = s.refuse(errInvalidPTX, "%s", refusal)
		}
		if err != nil {
			return err
		}
		return put(s, a[0], s.loaded.add(m))
	}
}

// writeLogs fills the buffers that a compiler's options name. The other options are for its optimiser.
func (s *server) writeLogs(count, optionList, valueList uint64, failure string) error {
	const infoBuffer, errorBuffer = 3, 5 // the option after each is its size
	options, optionsErr := readList[uint32](s, optionList, count)
	values, valuesErr := readList[uint64](s, valueList, count)
	if err := cmp.Or(optionsErr, valuesErr); err != nil {
		return err
	}
	given := map[uint32]uint64{}
	for i, option := range options {
		given[option] = values[i]
	}
	var err error
	for _, log := range []struct {
		option uint32
		text   string
	}{{infoBuffer, ""}, {errorBuffer, failure}} {
		if size := int32(given[log.option+1]); given[log.option] != 0 && size > 0 {
			err = cmp.Or(err, s.putText(given[log.option], size, log.text))
		}
	}
	return err
}

func (s *server) unloadModule(a arguments) error {
	m, err := s.loaded.take(a[0], errInvalidHandle)
	if err != nil {
		return err
	}
	for _, handle := range m.handles {
		delete(s.kernels.items, handle)
	}
	s.launchesChanged = true
	return nil
}

// named returns a module that the program has loaded, and the name of something in it.
func (s *server) named(handle, nameAddress uint64) (*module, string, error) {
	m, err := s.loaded.get(handle, errInvalidHandle)
	if err != nil {
		return nil, "", err
	}
	name, err := s.link.ReadString(nameAddress)
	return m, name, err
}

func (s *server) moduleKernel(a arguments) error {
	m, name, err := s.named(a[1], a[2])
	if err != nil {
		return err
	}
	if m.handles[name] == 0 {
		if name == "" {
			return errNotFound
		}
		k := newKernel(m, 0, name)
		if err := s.describe(k); err != nil {
			return err
		}
		m.handles[name] = s.kernels.add(k)
	}
	return put(s, a[0], m.handles[name])
}

func (s *server) moduleVariable(a arguments) error {
	m, name, err := s.named(a[2], a[3])
	if err != nil {
		return err
	}
	r, err := s.findVariable(m.instance, name)
	if err != nil {
		return err
	}
	return cmp.Or(offer(s, a[0], r.Address), offer(s, a[1], r.Size))
}
