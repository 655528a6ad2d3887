package cuda

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

func fillCalls() calls {
	volume := func(s *server, a arguments) (work, error) {
		return s.prepareFill(box{a[0], a[1], a[1] * a[2]}, extent{a[4], a[5], a[6]}, a[3], 1)
	}
	all := calls{
		"cudaMemset": blocking(linearFill(1)), "cudaMemsetAsync": inStream(3, linearFill(1)),
		"cudaMemset2D": blocking(fill2D(1)), "cudaMemset2DAsync": inStream(5, fill2D(1)),
		"cudaMemset3D": blocking(volume), "cudaMemset3DAsync": inStream(7, volume),
	}
	for _, bytes := range []uint64{1, 2, 4} {
		all[fmt.Sprintf("cuMemsetD%d_v2", 8*bytes)], all[fmt.Sprintf("cuMemsetD%dAsync", 8*bytes)] = blocking(linearFill(bytes)), inStream(3, linearFill(bytes))
		all[fmt.Sprintf("cuMemsetD2D%d_v2", 8*bytes)], all[fmt.Sprintf("cuMemsetD2D%dAsync", 8*bytes)] = blocking(fill2D(bytes)), inStream(5, fill2D(bytes))
	}
	return all
}

func linearFill(elementBytes uint64) maker {
	return func(s *server, a arguments) (work, error) {
		return s.prepareFill(box{address: a[0]}, extent{a[2], 1, 1}, a[1], elementBytes)
	}
}

func fill2D(elementBytes uint64) maker {
	return func(s *server, a arguments) (work, error) {
		return s.prepareFill(box{address: a[0], pitch: a[1]}, extent{a[3], a[4], 1}, a[2], elementBytes)
	}
}

type fillWork struct {
	to box
	extent
	pattern []byte
}

// prepareFill takes a width in elements.
func (s *server) prepareFill(to box, size extent, value, elementBytes uint64) (work, error) {
	size.Width = product(size.Width, elementBytes)
	switch {
	case !slices.Contains([]uint64{1, 2, 4}, elementBytes) || to.address%elementBytes != 0:
		return nil, errInvalidValue
	case size.isEmpty():
		return noWork{}, nil
	case size.Height*size.Depth > 1 && size.Width > to.pitch:
		return nil, errInvalidValue
	case !command.IsDeviceAddress(to.address) && !s.isAllocated(to, size):
		return nil, s.refuse(errInvalidValue, "its pointer is not a device pointer")
	}
	return &fillWork{to, size, binary.LittleEndian.AppendUint64(nil, value)[:elementBytes]}, s.checkInside(to, size)
}

func (w *fillWork) needsProgram(s *server) bool { return s.sideOf(w.to.address) == inProgram }

func (w *fillWork) mayBeHeld(s *server) bool {
	return s.sideOf(w.to.address) == onDeviceSide && s.isAllocated(w.to, w.extent)
}

func (w *fillWork) run(s *server, in *stream) error {
	toDevice := s.sideOf(w.to.address) == onDeviceSide
	if err := s.checkInside(w.to, w.extent); err != nil {
		return err
	}
	if err := s.beforeTransfer(in, toDevice); err != nil {
		return err
	}
	if toDevice && len(slices.Compact(slices.Clone(w.pattern))) == 1 {
		return w.flatten(w.to).eachPart(1<<62, func(x, y, z, width, rows uint64) error {
			c := part(command.Fill, w.to.at(x, y, z), width, rows, in)
			c.Value = w.pattern[0]
			return only(s.give(c))
		})
	}
	return w.flatten(w.to).eachPart(shim.WindowBytes, func(x, y, z, width, rows uint64) error {
		window := s.link.Window[:width*rows]
		for done := copy(window, w.pattern); done < len(window); done *= 2 {
			copy(window[done:], window[:done])
		}
		return s.store(w.to.at(x, y, z), width, rows, in)
	})
}
