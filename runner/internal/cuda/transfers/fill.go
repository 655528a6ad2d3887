package transfers

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
	"github.com/warpsim/warpsim/sim"
)

// FillCalls are the memsets.
func (c *Copier) FillCalls() api.Calls {
	blocking, inStream := c.streams.Blocking, c.streams.InStream
	all := api.Calls{
		"cudaMemset": blocking(c.fill1D(1)), "cudaMemsetAsync": inStream(3, c.fill1D(1)),
		"cudaMemset2D": blocking(c.fill2D(1)), "cudaMemset2DAsync": inStream(5, c.fill2D(1)),
		"cudaMemset3D": blocking(c.fill3D), "cudaMemset3DAsync": inStream(7, c.fill3D),
	}
	for _, size := range []uint64{1, 2, 4} {
		all[fmt.Sprintf("cuMemsetD%d_v2", 8*size)] = blocking(c.fill1D(size))
		all[fmt.Sprintf("cuMemsetD%dAsync", 8*size)] = inStream(3, c.fill1D(size))
		all[fmt.Sprintf("cuMemsetD2D%d_v2", 8*size)] = blocking(c.fill2D(size))
		all[fmt.Sprintf("cuMemsetD2D%dAsync", 8*size)] = inStream(5, c.fill2D(size))
	}
	return all
}

func (c *Copier) fill1D(elementBytes uint64) streams.Maker {
	return func(a api.Args) (streams.Work, error) {
		return c.PrepareFill(memory.Box{Address: a[0]}, memory.Row(a[2]), a[1], elementBytes)
	}
}

func (c *Copier) fill2D(elementBytes uint64) streams.Maker {
	return func(a api.Args) (streams.Work, error) {
		return c.PrepareFill(memory.Box{Address: a[0], Pitch: a[1]}, memory.Rectangle(a[3], a[4]), a[2], elementBytes)
	}
}

func (c *Copier) fill3D(a api.Args) (streams.Work, error) {
	to := memory.Box{Address: a[0], Pitch: a[1], SlicePitch: a[1] * a[2]}
	return c.PrepareFill(to, memory.Extent{Width: a[4], Height: a[5], Depth: a[6]}, a[3], 1)
}

// PrepareFill takes a width in elements.
func (c *Copier) PrepareFill(to memory.Box, size memory.Extent, value, elementBytes uint64) (streams.Work, error) {
	size.Width = memory.Product(size.Width, elementBytes)
	switch {
	case !slices.Contains([]uint64{1, 2, 4}, elementBytes) || to.Address%elementBytes != 0:
		return nil, api.ErrInvalidValue
	case size.IsEmpty():
		return &streams.NoWork{}, nil
	case size.Height*size.Depth > 1 && size.Width > to.Pitch:
		return nil, api.ErrInvalidValue
	case !command.IsDeviceAddress(to.Address) && !c.isAllocated(to, size):
		return nil, c.gpu.Refuse(api.ErrInvalidValue, "its pointer is not a device pointer")
	}
	pattern := binary.LittleEndian.AppendUint64(nil, value)[:elementBytes]
	return &FillWork{c, to, size, pattern}, c.checkInside(to, size)
}

// FillWork is a memset.
type FillWork struct {
	Copier  *Copier
	To      memory.Box
	Size    memory.Extent
	Pattern []byte
}

// NeedsProgram is part of streams.Transfer.
func (w *FillWork) NeedsProgram() bool { return w.Copier.sideOf(w.To) == inProgram }

// MayBeHeld is part of streams.Transfer.
func (w *FillWork) MayBeHeld() bool {
	return w.Copier.sideOf(w.To) == onDevice && w.Copier.isAllocated(w.To, w.Size)
}

// Run waits for the stream, and fills.
func (w *FillWork) Run(in *streams.Stream) error { return w.run(lane{in, waiting}) }

// repeatsOneByte reports whether the device can make the pattern itself. A longer one is copied to it.
func (w *FillWork) repeatsOneByte() bool {
	return bytes.Count(w.Pattern, w.Pattern[:1]) == len(w.Pattern)
}

func (w *FillWork) run(l lane) error {
	c := w.Copier
	if err := c.checkInside(w.To, w.Size); err != nil {
		return err
	}
	var t *sim.Transfer
	if c.sideOf(w.To) == onDevice {
		t = &sim.Transfer{Kind: sim.Set, Bytes: bytesOf(w.Size), Stream: l.in.Stream}
	}
	defer c.end()
	if err := c.begin(t, l); err != nil {
		return err
	}
	flat := w.Size.Flatten(w.To)
	if t != nil && w.repeatsOneByte() {
		return flat.EachPart(unlimited, func(x, y, z, width, rows uint64) error {
			part := l.command(command.Fill, w.To.At(x, y, z), width, rows)
			part.Value = w.Pattern[0]
			return c.gpu.Tell(part)
		})
	}
	return flat.EachPart(shim.StagingBytes, func(x, y, z, width, rows uint64) error {
		staging := c.caller.Link.Staging[:width*rows]
		for done := copy(staging, w.Pattern); done < len(staging); done *= 2 {
			copy(staging[done:], staging[:done])
		}
		return c.store(w.To.At(x, y, z), width, rows, l)
	})
}
