package texture

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
)

// Sampler fetches from one texture.
type Sampler struct {
	*Descriptor
	Memory []byte // the descriptor's Bytes
	// Taps has the offsets of the texels that the latest fetch read.
	Taps []uint64

	rows rowScratch
}

// Place is where a fetch reads.
type Place struct {
	Axes        int // how many coordinates it has
	Coordinates [3]float32
	Offsets     [3]int64 // in texels
	Slice       int64    // a layer or a face, if it has fewer than three axes
	Clamped     bool     // whatever the address modes
}

// OnCube turns a direction into a place on a face of a layer's cube.
func (s *Sampler) OnCube(direction [3]float32, layer int64) Place {
	x, y, z := direction[0], direction[1], direction[2]
	abs := func(a float32) float32 { return max(a, -a) }
	face, major, across, down := 0, x, -z, -y
	switch {
	case abs(z) >= abs(x) && abs(z) >= abs(y):
		face, major, across = 4, z, x
	case abs(y) >= abs(x):
		face, major, across, down = 2, y, x, z
	}
	if major < 0 {
		face++
		if face == 3 {
			down = -down
		} else {
			across = -across
		}
	}
	const faces = 6
	p := Place{Axes: 2, Slice: min(layer, max(s.Extent(2)/faces-1, 0))*faces + int64(face), Clamped: true}
	for axis, c := range [...]float32{across, down} {
		p.Coordinates[axis] = (c/abs(major) + 1) / 2
		if !s.NormalizedCoordinates {
			p.Coordinates[axis] *= float32(s.Extent(axis))
		}
	}
	return p
}

// read returns the texel at whole coordinates, after the address modes.
func (s *Sampler) read(p *Place, at [3]int64) Texel {
	for axis := range p.Axes {
		i, n, mode := at[axis]+p.Offsets[axis], s.Extent(axis), s.Modes[axis]
		switch {
		case i >= 0 && i < n:
		case s.Buffer:
			return Texel{}
		case p.Clamped || s.clamps(axis):
			i = min(max(i, 0), n-1)
		case mode == Border:
			return s.Border
		case mode == Wrap:
			i = (i%n + n) % n
		default:
			i = (i%(2*n) + 2*n) % (2 * n)
			i = min(i, 2*n-1-i)
		}
		at[axis] = i
	}
	if p.Axes < 3 {
		at[2] = min(p.Slice, s.Extent(2)-1)
	}
	offset := s.Offset(at)
	s.Taps = append(s.Taps, offset)
	return s.decode(s.Memory[offset:])
}

// Load fetches by whole coordinates, which are neither normalized nor filtered.
func (s *Sampler) Load(p *Place, at [3]int64) Texel {
	s.Taps = s.Taps[:0]
	return s.read(p, at)
}

// inTexels scales a coordinate, and keeps it to a range in which it converts to an integer exactly. NaN is 0.
func (s *Sampler) inTexels(p *Place, axis int) float64 {
	x := float64(p.Coordinates[axis])
	if s.NormalizedCoordinates {
		x = float64(p.Coordinates[axis] * float32(s.Extent(axis)))
	}
	if math.IsNaN(x) {
		return 0
	}
	return min(max(x, -0x1p40), 0x1p40)
}

// corner returns the lowest of the texels around a place, and the weights of the others, which have 8 bits of fraction.
func (s *Sampler) corner(p *Place) (at [3]int64, weights [3]float64) {
	const steps = 256
	for axis := range p.Axes {
		fixed := int64(math.Floor(float64((s.inTexels(p, axis)-0.5)*steps) + 0.5))
		at[axis], weights[axis] = fixed>>8, float64(fixed&(steps-1))/steps
	}
	return at, weights
}

// Sample fetches with the texture's filter.
func (s *Sampler) Sample(p *Place) Texel {
	if !s.Linear || s.Buffer {
		var at [3]int64
		for axis := range p.Axes {
			at[axis] = int64(math.Floor(s.inTexels(p, axis)))
		}
		return s.Load(p, at)
	}
	s.Taps = s.Taps[:0]
	lowest, weights := s.corner(p)
	var sums [4]float64
	for tap := range 1 << p.Axes {
		at, weight := lowest, 1.0
		for axis := range p.Axes {
			if tap>>axis&1 != 0 {
				at[axis], weight = at[axis]+1, weight*weights[axis]
			} else {
				weight *= 1 - weights[axis]
			}
		}
		if weight == 0 {
			continue
		}
		for i, bits := range s.read(p, at) {
			sums[i] += float64(weight * float64(math.Float32frombits(bits)))
		}
	}
	var texel Texel
	for i, sum := range sums {
		texel[i] = fp.Bits32(float32(sum))
	}
	return texel
}

// Gather fetches one channel of the four texels that a bilinear filter would blend, anticlockwise from the lower left.
func (s *Sampler) Gather(p *Place, channel int) (texel Texel) {
	s.Taps = s.Taps[:0]
	at, _ := s.corner(p)
	for i, step := range [...][2]int64{{0, 1}, {1, 1}, {1, 0}, {0, 0}} {
		texel[i] = s.read(p, [3]int64{at[0] + step[0], at[1] + step[1]})[channel]
	}
	return texel
}
