// Package texture is what a texture unit computes: addressing, formats and filtering,
// as the appendix "Texture Fetching" of the CUDA programming guide defines them.
package texture

import (
	"errors"
	"fmt"
	"slices"
)

// Kind is what a channel's bits mean.
type Kind uint8

// The kinds of channel, numbered as in CUDA.
const (
	Signed Kind = iota
	Unsigned
	Float
)

// Mode is what a coordinate outside the texture reads.
type Mode uint8

// The address modes, numbered as in CUDA. Wrap and Mirror need normalized coordinates, and otherwise clamp.
const (
	Wrap Mode = iota
	Clamp
	Mirror
	Border
)

// Descriptor describes a texture or a surface, whose texels lie row by row in device memory.
type Descriptor struct {
	Address uint64 `cbor:"address"`
	Pitch   uint64 `cbor:"pitch"` // bytes from one row to the next
	// Size is the width, the height and the depth, or 0 for one that it lacks. The depth also counts layers and faces.
	Size         [3]uint32 `cbor:"size"`
	Kind         Kind      `cbor:"kind"`
	Channels     int       `cbor:"channels"`
	ChannelBytes int       `cbor:"channel_bytes"`

	Modes  [3]Mode   `cbor:"modes"`
	Border [4]uint32 `cbor:"border"` // as a fetch returns it
	// Buffer says that it is plain linear memory, which has no filter and reads as zero out of range.
	Buffer                bool `cbor:"buffer,omitempty"`
	Linear                bool `cbor:"linear,omitempty"` // filtering; otherwise the nearest texel
	NormalizedCoordinates bool `cbor:"normalized_coordinates,omitempty"`
	// NormalizedValues reads integers of 8 or 16 bits as floats from -1 or 0 to 1.
	NormalizedValues bool `cbor:"normalized_values,omitempty"`
	SRGB             bool `cbor:"srgb,omitempty"`
}

// TexelBytes is the size of one texel.
func (d *Descriptor) TexelBytes() uint64 { return uint64(d.Channels * d.ChannelBytes) }

// Extent is the size along an axis, which is at least 1.
func (d *Descriptor) Extent(axis int) int64 { return int64(max(d.Size[axis], 1)) }

// Offset is where a texel lies from Address.
func (d *Descriptor) Offset(at [3]int64) uint64 {
	return uint64(at[2]*d.Extent(1)+at[1])*d.Pitch + uint64(at[0])*d.TexelBytes()
}

// Bytes is the memory that it spans.
func (d *Descriptor) Bytes() uint64 {
	return d.Offset([3]int64{d.Extent(0), d.Extent(1) - 1, d.Extent(2) - 1})
}

// clamps reports whether a coordinate beyond an end of an axis reads the texel at that end.
func (d *Descriptor) clamps(axis int) bool {
	return d.Modes[axis] == Clamp || d.Modes[axis] != Border && !d.NormalizedCoordinates
}

// ReadsFloats reports whether a fetch returns floats.
func (d *Descriptor) ReadsFloats() bool { return d.Kind == Float || d.NormalizedValues }

// Validate says what is wrong with a descriptor.
func (d *Descriptor) Validate() error {
	const maxWidth, maxRows, maxPitch = 1 << 30, 1 << 30, 1 << 32
	switch {
	case !slices.Contains([]int{1, 2, 4}, d.Channels) || !slices.Contains([]int{1, 2, 4}, d.ChannelBytes):
		return fmt.Errorf("a texel has 1, 2 or 4 channels of 1, 2 or 4 bytes, not %d of %d", d.Channels, d.ChannelBytes)
	case d.Kind > Float || d.Kind == Float && d.ChannelBytes == 1 || slices.Max(d.Modes[:]) > Border:
		return errors.New("the kind of channel or an address mode is unknown")
	case d.Size[0] == 0 || d.Size[0] > maxWidth || d.Extent(1) > maxRows/d.Extent(2) || d.Pitch > maxPitch:
		return fmt.Errorf("the size %v with a pitch of %d is empty or absurd", d.Size, d.Pitch)
	case d.Extent(1)*d.Extent(2) > 1 && d.Pitch < d.Offset([3]int64{d.Extent(0)}) || (d.Address|d.Pitch)%d.TexelBytes() != 0:
		return fmt.Errorf("the address %#x and the pitch %d do not suit rows of %d texels of %d bytes", d.Address, d.Pitch, d.Size[0], d.TexelBytes())
	case d.NormalizedValues && d.Kind != Float && d.ChannelBytes == 4:
		return errors.New("32-bit integers cannot be read as normalized floats")
	case d.Linear && !d.Buffer && !d.ReadsFloats():
		return errors.New("linear filtering needs texels that are read as floats")
	}
	return nil
}
