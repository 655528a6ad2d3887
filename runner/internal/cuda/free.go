package cuda

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
)

// freeable returns the device or managed memory that starts at an address, or nil if there is nothing to do.
func (s *server) freeable(address uint64) (*region, error) {
	switch r := s.regionAt(address); {
	case address == 0 || r != nil && r.owner == ofGraph:
		return nil, nil //nolint:nilnil // as described
	case r == nil || r.Address != address || r.owner != ofProgram || r.kind != deviceMemory && r.kind != managedMemory:
		return nil, s.refuse(errInvalidValue, "its pointer is not the start of an allocation of device memory")
	default:
		return r, nil
	}
}

func (s *server) free(a arguments) error {
	r, err := s.freeable(a[0])
	if r == nil {
		return err
	}
	return s.freeRegion(r)
}

// freeRegion waits for the whole device, as CUDA does.
func (s *server) freeRegion(r *region) error {
	if err := s.wait(job{}, true, &command.Command{Op: command.Sync}, nil); err != nil {
		return err
	}
	err := s.dropRegion(r)
	switch {
	case r.kind != registeredMemory:
		return cmp.Or(err, only(s.give(&command.Command{Op: command.Free, Address: r.Address})))
	case r.mirror != nil:
		err = cmp.Or(err, s.freeRegion(r.mirror))
	}
	if r.borrowed && err == nil {
		err = s.link.Free(r.Address)
	}
	return err
}

func (s *server) freeAll() error {
	for _, r := range slices.Clone(s.regions) {
		var err error
		switch {
		case r.kind == registeredMemory: // its mirror goes in its own turn, since host addresses have no fixed order
			err = s.dropRegion(r)
		case r.owner != ofModule:
			err = s.freeRegion(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type freeWork struct{ region *region }

func (s *server) freeInStream(a arguments) (work, error) {
	r, err := s.freeable(a[0])
	if in, _ := s.stream(a[1]); r != nil && in.capture != nil {
		return nil, in.capture.spoil(errInvalidValue)
	}
	if r == nil {
		return noWork{}, err
	}
	r.owner = ofRuntime // so that it cannot be freed twice
	return &freeWork{r}, nil
}

func (*freeWork) needsProgram(*server) bool { return false }
func (*freeWork) mayBeHeld(*server) bool    { return true }

func (w *freeWork) run(s *server, in *stream) error {
	if err := s.dropRegion(w.region); err != nil {
		return err
	}
	return s.await(&command.Command{Op: command.FreeInStream, Address: w.region.Address, Stream: in.Stream}, in)
}
