package virtual

import (
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

func (s *Space) export(p *physical, a api.Args) error {
	if p.Properties.HandleTypes == 0 {
		return s.gpu.Refuse(api.ErrInvalidValue, "the memory was created with no requestedHandleTypes")
	}
	if p.segment == 0 {
		if err := s.share(p); err != nil {
			return err
		}
	}
	return s.sharing.PutDescriptor(a[0], a[2], p.segment)
}

// share gives physical memory a segment, with the bytes that it has so far.
func (s *Space) share(p *physical) (err error) {
	address := p.Address
	if p.Parked != nil {
		address = p.Parked.Address
	}
	if address == 0 {
		p.segment = s.sharing.Reserve(p.Size)
		return nil
	}
	p.segment, err = s.sharing.Export(address, p.Size)
	if err != nil {
		return err
	}
	if _, err := s.sharing.Retain(p.segment); err != nil || p.Parked == nil {
		return err
	}
	return s.sharing.Detach(address)
}

func (s *Space) importShared(a api.Args) error {
	id, err := s.sharing.SegmentOf(a[1], a[2])
	if err != nil {
		return err
	}
	size, err := s.sharing.Retain(id)
	if err != nil {
		return err
	}
	const pinned = 1
	made := properties{Type: pinned, HandleTypes: uint32(a[2]), Location: theDevice}
	return s.putNew(a[0], &physical{Properties: made, Range: shim.Range{Size: size}, segment: id})
}
