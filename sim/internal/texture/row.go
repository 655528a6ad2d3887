package texture

import (
	"encoding/binary"
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Row is a warp's fetches from a texture of one or two axes, with no layer and no offsets.
type Row struct {
	// X and Y have the coordinates: singles, or integers if Whole. Y is nil for one axis.
	X, Y     *[lanes.WarpSize]uint32
	Whole    bool
	Channels [4]*[lanes.WarpSize]uint32
}

// FetchPlain is a shortcut for most fetches: those that read one texel of 32-bit channels, inside the texture.
// It gives what Sample or Load would, but no Taps, and returns the lanes that it has left to them.
func (s *Sampler) FetchPlain(r *Row, mask uint32) (left uint32) {
	if s.ChannelBytes != 4 {
		return mask
	}
	filters := s.Linear && !s.Buffer && !r.Whole
	var columns, rows [lanes.WarpSize]uint32
	left = s.locate(&columns, r.X, 0, r.Whole, filters)
	if r.Y != nil {
		left |= s.locate(&rows, r.Y, 1, r.Whole, filters)
	}
	absent, texelBytes := s.blank(), s.TexelBytes()
	for channel, results := range r.Channels {
		if channel >= s.Channels {
			for lane := range lanes.Each(mask &^ left) {
				results[lane] = absent[channel]
			}
			continue
		}
		for lane := range lanes.Each(mask &^ left) {
			bits := binary.LittleEndian.Uint32(s.Memory[uint64(rows[lane])*s.Pitch+uint64(columns[lane])*texelBytes+uint64(4*channel):])
			if filters { // The filter's sum has no negative zero, and only one NaN.
				bits = fp.Bits32(math.Float32frombits(bits) + 0)
			}
			results[lane] = bits
		}
	}
	return left & mask
}

// locate finds each lane's texel along an axis. It returns the lanes that are outside, or that a filter would blend.
func (s *Sampler) locate(texels, coordinates *[lanes.WarpSize]uint32, axis int, whole, filters bool) (others uint32) {
	extent, scale := s.Extent(axis), float32(1)
	if s.NormalizedCoordinates {
		scale = float32(extent)
	}
	for lane, word := range coordinates {
		texel, plain := word, int64(word) < extent
		if !whole {
			x := float64(math.Float32frombits(word) * scale)
			texel = uint32(int64(x))
			plain = x >= 0 && x < float64(extent) && (!filters || x-float64(texel) == 0.5)
		}
		texels[lane] = texel
		if !plain {
			others |= 1 << lane
		}
	}
	return others
}
