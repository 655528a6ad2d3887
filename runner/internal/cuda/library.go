package cuda

import (
	"cmp"
	"regexp"
)

// moduleCalls load code while the program runs.
func moduleCalls() calls {
	return calls{
		"cuModuleLoad": loadModule((*server).readImageFile),
		"cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary": loadModule((*server).readImage),
		"cuModuleUnload":      (*server).unloadModule,
		"cuModuleGetFunction": (*server).moduleKernel,
		"cuModuleGetGlobal_v2 cuLibraryGetGlobal cudaLibraryGetGlobal":             moduleVariable(false),
		"cuLibraryGetManaged cudaLibraryGetManaged":                                moduleVariable(true),
		"cuLibraryGetModule cuKernelGetFunction cudaGetFuncBySymbol cudaGetKernel": func(s *server, a arguments) error { return put(s, a[0], a[1]) },
	}
}

// libraryCalls need no context. A library is taken for a module, and its kernels for functions.
func libraryCalls() calls {
	return calls{
		"cuLibraryLoadFromFile cudaLibraryLoadFromFile": loadModule((*server).readImageFile),
		"cuLibraryLoadData cudaLibraryLoadData":         loadModule((*server).readImage),
		"cuLibraryUnload cudaLibraryUnload":             (*server).unloadModule,
		"cuLibraryGetKernel cudaLibraryGetKernel":       (*server).moduleKernel,
		"cuKernelGetAttribute":                          ofKernel(2, (*server).kernelAttribute),
		"cuKernelSetAttribute": func(s *server, a arguments) error {
			a[0], a[1], a[2] = a[2], a[0], a[1]
			return ofKernel(0, (*server).setKernelAttribute)(s, a)
		},
		"cuKernelSetCacheConfig": (*server).setKernelCache,
		"cuKernelGetName":        ofKernel(1, (*server).kernelName),
		"cuKernelGetParamInfo":   ofKernel(0, (*server).kernelParam),
		"cuModuleGetLoadingMode": giving(2), // lazy
	}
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

// moduleVariable finds a variable, and shares it with the host if it is a managed one.
func moduleVariable(onlyManaged bool) handler {
	return func(s *server, a arguments) error {
		m, name, err := s.named(a[2], a[3])
		if err != nil {
			return err
		}
		r, err := s.findVariable(m.instance, name)
		if err == nil && r.kind != managedMemory && declaresManaged(m.code.PTX, name) {
			err = s.shareVariable(r)
		}
		if err != nil || onlyManaged && r.kind != managedMemory {
			return cmp.Or(err, error(errInvalidSymbol))
		}
		return cmp.Or(offer(s, a[0], r.Address), offer(s, a[1], r.Size))
	}
}

func declaresManaged(ptx []byte, name string) bool {
	return regexp.MustCompile(`\.managed\s*\)[^;=]*\s` + regexp.QuoteMeta(name) + `\s*[\[=;]`).Match(ptx)
}
