package modules

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
)

// ToolkitVersion is the version of CUDA that built the program, or 0 if it has registered no code.
// The executable registers its code after its libraries do, so that is the code that is asked.
func (m *Modules) ToolkitVersion() (int, error) {
	if m.Toolkit != 0 || m.LastWrapper == 0 {
		return m.Toolkit, nil
	}
	w, err := api.Read[wrapper](m.caller, m.LastWrapper)
	if err == nil && w.Version == linkedVersion {
		w.Data, err = api.Read[uint64](m.caller, w.Parts)
	}
	if err != nil || w.Data == 0 {
		return 0, err
	}
	container, err := m.readContainer(w.Data)
	m.Toolkit = fatbin.Toolkit(container)
	return m.Toolkit, err
}

// newestOf12 is the last release of CUDA 12.
const newestOf12 = 12090

// LibraryVersion is that of the toolkit whose libraries the program would have been shipped with.
func (m *Modules) LibraryVersion() (int, error) {
	toolkit, err := m.ToolkitVersion()
	return cmp.Or(toolkit, newestOf12), err
}

// RuntimeVersion is that of the libcudart that the program would have been shipped with.
func (m *Modules) RuntimeVersion() (int, error) {
	major := m.caller.Version
	toolkit, err := m.ToolkitVersion()
	switch {
	case toolkit/1000 == major:
		return toolkit, err
	case major == 12:
		return newestOf12, err
	default:
		return 1000 * major, err
	}
}
