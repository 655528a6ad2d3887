package cuda

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/fatbin"
)

// linker is a CUlinkState. What it makes is not machine code but PTX, which can be loaded all the same.
type linker struct{ parts []*fatbin.Code }

func linkCalls() calls {
	return calls{
		"cuLinkCreate_v2": func(s *server, a arguments) error {
			return cmp.Or(s.writeLogs(uint64(uint32(a[0])), a[1], a[2], ""), put(s, a[3], s.linkers.add(&linker{})))
		},
		"cuLinkAddData_v2": addToLink((*server).readImage),
		"cuLinkAddFile_v2": addToLink((*server).readImageFile),
		"cuLinkComplete": func(s *server, a arguments) error {
			l, err := s.linkers.get(a[0], errInvalidHandle)
			if err != nil {
				return err
			}
			text := string(joinCode(l.parts).PTX)
			return cmp.Or(s.putKept(a[1], text), offer(s, a[2], uint64(len(text)+1)))
		},
		"cuLinkDestroy": func(s *server, a arguments) error {
			_, err := s.linkers.take(a[0], errInvalidHandle)
			return err
		},
	}
}

func addToLink(readImage imageReader) handler {
	return func(s *server, a arguments) error {
		const ptxInput, fatbinInput = 1, 2
		l, err := s.linkers.get(a[0], errInvalidHandle)
		if err != nil {
			return err
		}
		if kind := uint32(a[1]); kind != ptxInput && kind != fatbinInput {
			return s.unsupported("of anything but PTX or a fat binary")
		}
		code, err := readImage(s, a[2])
		if err == nil {
			l.parts = append(l.parts, code)
		}
		return err
	}
}
