package modules

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
)

// linker is a CUlinkState. What it makes is not machine code but PTX, which can be loaded all the same.
type linker struct{ Parts []*fatbin.Code }

// LinkCalls are those of the driver's linker.
func (m *Modules) LinkCalls() api.Calls {
	return api.Calls{
		"cuLinkCreate_v2": func(a api.Args) error {
			if err := m.writeLogs(uint64(uint32(a[0])), a[1], a[2], ""); err != nil {
				return err
			}
			return api.Put(m.caller, a[3], m.Linkers.Add(&linker{}))
		},
		"cuLinkAddData_v2": m.addToLink(m.readImage),
		"cuLinkAddFile_v2": m.addToLink(m.readImageFile),
		"cuLinkComplete": func(a api.Args) error {
			l, err := m.Linkers.Get(a[0], api.ErrInvalidHandle)
			if err != nil {
				return err
			}
			text := string(joinCode(l.Parts).PTX)
			return cmp.Or(m.caller.PutKept(a[1], text), api.Offer(m.caller, a[2], uint64(len(text)+1)))
		},
		"cuLinkDestroy": func(a api.Args) error {
			_, err := m.Linkers.Take(a[0], api.ErrInvalidHandle)
			return err
		},
	}
}

func (m *Modules) addToLink(readImage imageReader) api.Handler {
	return func(a api.Args) error {
		const fatbinInput = 2 // The kinds before it are cubins and PTX.
		l, err := m.Linkers.Get(a[0], api.ErrInvalidHandle)
		if err != nil {
			return err
		}
		if uint32(a[1]) > fatbinInput {
			return m.gpu.Unsupported("of an object file, an archive or NVVM")
		}
		code, err := readImage(a[2])
		if err != nil {
			return err
		}
		l.Parts = append(l.Parts, code)
		return nil
	}
}
