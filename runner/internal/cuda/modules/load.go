package modules

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
)

// Calls load code while the program runs.
func (m *Modules) Calls() api.Calls {
	return api.Calls{
		"cuModuleLoad": m.loadWith(m.readImageFile),
		"cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary": m.loadWith(m.readImage),
		"cuModuleUnload":      m.unload,
		"cuModuleGetFunction": m.findKernel,
		"cuModuleGetGlobal_v2 cuLibraryGetGlobal cudaLibraryGetGlobal": m.moduleVariable(false),
		"cuLibraryGetManaged cudaLibraryGetManaged":                    m.moduleVariable(true),
		"cuLibraryGetModule cuKernelGetFunction cudaGetFuncBySymbol cudaGetKernel": func(a api.Args) error {
			return api.Put(m.caller, a[0], a[1])
		},
	}
}

// LibraryCalls need no context. A library is taken for a module, and its kernels for functions.
func (m *Modules) LibraryCalls() api.Calls {
	const lazyLoading = 2
	return api.Calls{
		"cuLibraryLoadFromFile cudaLibraryLoadFromFile": m.loadWith(m.readImageFile),
		"cuLibraryLoadData cudaLibraryLoadData":         m.loadWith(m.readImage),
		"cuLibraryUnload cudaLibraryUnload":             m.unload,
		"cuLibraryGetKernel cudaLibraryGetKernel":       m.findKernel,
		"cuKernelGetAttribute":                          m.ofKernel(2, m.kernelAttribute),
		"cuKernelSetAttribute": func(a api.Args) error {
			a[0], a[1], a[2] = a[2], a[0], a[1]
			return m.ofKernel(0, m.setKernelAttribute)(a)
		},
		"cuKernelSetCacheConfig": m.setKernelCache,
		"cuKernelGetName":        m.ofKernel(1, m.kernelName),
		"cuKernelGetParamInfo":   m.ofKernel(0, m.kernelParam),
		"cuModuleGetLoadingMode": m.caller.Giving(lazyLoading),
	}
}

func (m *Modules) loadWith(readImage imageReader) api.Handler {
	return func(a api.Args) error {
		code, err := readImage(a[1])
		if err != nil {
			return err
		}
		module := &Module{Ordinal: m.Count + 1, Handles: map[string]uint64{}}
		refusal, err := m.place(module, code)
		m.Count++
		if err == nil && m.caller.Function.Name == "cuModuleLoadDataEx" {
			err = m.writeLogs(uint64(uint32(a[2])), a[3], a[4], refusal)
		}
		if err != nil {
			return err
		}
		if refusal != "" {
			return m.gpu.Refuse(api.ErrInvalidPTX, "%s", refusal)
		}
		return api.Put(m.caller, a[0], m.Loaded.Add(module))
	}
}

// writeLogs fills the buffers that a compiler's options name. The other options are for its optimiser.
func (m *Modules) writeLogs(count, optionList, valueList uint64, failure string) error {
	const infoBuffer, errorBuffer = 3, 5 // The option after each is its size.
	options, optionsErr := api.ReadList[uint32](m.caller, optionList, count)
	values, valuesErr := api.ReadList[uint64](m.caller, valueList, count)
	if err := cmp.Or(optionsErr, valuesErr); err != nil {
		return err
	}
	given := map[uint32]uint64{}
	for i, key := range options {
		given[key] = values[i]
	}
	write := func(buffer uint32, text string) error {
		size := int32(given[buffer+1])
		if given[buffer] == 0 || size <= 0 {
			return nil
		}
		return m.caller.PutText(given[buffer], size, text)
	}
	return cmp.Or(write(infoBuffer, ""), write(errorBuffer, failure))
}

func (m *Modules) unload(a api.Args) error {
	module, err := m.Loaded.Take(a[0], api.ErrInvalidHandle)
	if err != nil {
		return err
	}
	for _, handle := range module.Handles {
		delete(m.Kernels.Items, handle)
	}
	m.caller.LaunchesChanged = true
	return nil
}

// named returns a module that the program has loaded, and the name of something in it.
func (m *Modules) named(handle, nameAddress uint64) (*Module, string, error) {
	module, err := m.Loaded.Get(handle, api.ErrInvalidHandle)
	if err != nil {
		return nil, "", err
	}
	name, err := m.caller.Link.ReadString(nameAddress)
	return module, name, err
}

func (m *Modules) findKernel(a api.Args) error {
	module, name, err := m.named(a[1], a[2])
	if err != nil {
		return err
	}
	if name == "" {
		return api.ErrNotFound
	}
	if module.Handles[name] == 0 {
		k := newKernel(module, 0, name)
		if err := m.describe(k); err != nil {
			return err
		}
		module.Handles[name] = m.Kernels.Add(k)
	}
	return api.Put(m.caller, a[0], module.Handles[name])
}
