// Package tensormaps has the driver's calls that describe tensors for bulk copies. A map is only bytes that the program keeps.
package tensormaps

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/sim"
)

const (
	mapAlignment = 64
	maxRank      = 5
)

type encoder struct {
	caller *api.Caller
	gpu    *api.GPU
}

// Calls are those that make or change a CUtensorMap.
func Calls(caller *api.Caller, gpu *api.GPU) api.Calls {
	e := encoder{caller, gpu}
	return api.Calls{"cuTensorMapEncodeTiled": e.tiled, "cuTensorMapEncodeIm2col": e.im2col, "cuTensorMapReplaceAddress": e.replaceAddress}
}

// layout is the last arguments of both encoders.
type layout struct{ elementStrides, interleave, swizzle, promotion, fill uint64 }

// readTensor reads the first arguments of both encoders.
func (e encoder) readTensor(a api.Args) (*sim.TensorMap, error) {
	element := uint32(a[1])
	rank := uint64(uint32(a[2]))
	if a[0]%mapAlignment != 0 || element > uint32(sim.TensorU6Padded) || rank < 1 || rank > maxRank {
		return nil, e.gpu.Refuse(api.ErrInvalidValue, "the map must be aligned to %d bytes, and have a known type and from 1 to %d dimensions", mapAlignment, maxRank)
	}
	sizes, sizesErr := api.ReadList[uint64](e.caller, a[4], rank)
	strides, stridesErr := api.ReadList[uint64](e.caller, a[5], rank-1)
	return &sim.TensorMap{Element: sim.TensorElement(element), Address: a[3], Sizes: sizes, Strides: strides}, cmp.Or(sizesErr, stridesErr)
}

func (e encoder) tiled(a api.Args) error {
	t, err := e.readTensor(a)
	if err != nil {
		return err
	}
	t.Box, err = api.ReadList[uint32](e.caller, a[6], uint64(len(t.Sizes)))
	if err != nil {
		return err
	}
	return e.finish(a[0], t, layout{a[7], a[8], a[9], a[10], a[11]})
}

// im2col has more arguments than a call can carry, so the shim passes a pointer to those from the ninth on.
func (e encoder) im2col(a api.Args) error {
	t, err := e.readTensor(a)
	if err != nil {
		return err
	}
	rest, err := api.Read[[7]uint64](e.caller, a[8])
	if err != nil {
		return err
	}
	t.Box = []uint32{uint32(rest[0])}
	t.Pixels = uint32(rest[1])
	if len(t.Sizes) < 3 || t.Pixels == 0 {
		return e.gpu.Refuse(api.ErrInvalidValue, "im2col needs at least three dimensions, and some pixels")
	}
	t.LowerCorner, err = api.ReadList[int32](e.caller, a[6], uint64(len(t.Sizes)-2))
	if err != nil {
		return err
	}
	t.UpperCorner, err = api.ReadList[int32](e.caller, a[7], uint64(len(t.Sizes)-2))
	if err != nil {
		return err
	}
	return e.finish(a[0], t, layout{rest[2], rest[3], rest[4], rest[5], rest[6]})
}

func (e encoder) finish(result uint64, t *sim.TensorMap, l layout) (err error) {
	const lastPromotion, lastFill = 3, 1
	swizzles := []int{0, 32, 64, 128}
	switch {
	case uint32(l.interleave) != 0:
		return e.gpu.Unsupported("with an interleaved layout")
	case int(uint32(l.swizzle)) >= len(swizzles):
		return e.gpu.Unsupported("with a swizzle of chunks other than 16 bytes")
	case uint32(l.promotion) > lastPromotion || uint32(l.fill) > lastFill:
		return api.ErrInvalidValue
	}
	t.SwizzleBytes = swizzles[uint32(l.swizzle)]
	t.FillsWithNaN = uint32(l.fill) != 0
	t.ElementStrides, err = api.ReadList[uint32](e.caller, l.elementStrides, uint64(len(t.Sizes)))
	if err != nil {
		return err
	}
	bytes, err := t.Encode()
	if err != nil {
		return e.gpu.Refuse(api.ErrInvalidValue, "%v", err)
	}
	return api.Put(e.caller, result, bytes)
}

// replaceAddress relies on a map's starting with its address.
func (e encoder) replaceAddress(a api.Args) error {
	const tensorAlignment = 16
	if a[0]%mapAlignment != 0 || a[1]%tensorAlignment != 0 {
		return api.ErrInvalidValue
	}
	return api.Put(e.caller, a[0], a[1])
}
