package cuda

import "github.com/warpsim/warpsim/runner/internal/fatbin"

// leastDriverVersion is that of a driver which can run every runtime that there is a stand-in for.
const leastDriverVersion = 13000

// toolkitVersion is the version of CUDA that built the program, or 0 if it has registered no code.
// The executable registers its code after its libraries do, so that is the code that is asked.
func (s *server) toolkitVersion() (int, error) {
	if s.toolkit != 0 || s.lastWrapper == 0 {
		return s.toolkit, nil
	}
	w, err := read[wrapper](s, s.lastWrapper)
	if err == nil && w.Version == linkedVersion {
		w.Data, err = read[uint64](s, w.Parts)
	}
	if err != nil || w.Data == 0 {
		return 0, err
	}
	container, err := s.readContainer(w.Data)
	s.toolkit = fatbin.Toolkit(container)
	return s.toolkit, err
}

// runtimeVersion is that of the libcudart that the program would have been shipped with.
func (s *server) runtimeVersion() (int, error) {
	const newestOf12 = 12090
	major := int(s.call.Version)
	toolkit, err := s.toolkitVersion()
	switch {
	case toolkit/1000 == major:
		return toolkit, err
	case major == 12:
		return newestOf12, err
	default:
		return 1000 * major, err
	}
}
