package texture

import (
	"math"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

type words = [lanes.WarpSize]uint32

// Row is a warp's fetches from a texture that is no cube, with no offsets.
type Row struct {
	*lanes.Filter
	Axes int
	// Coordinates are singles, or integers if Whole.
	Coordinates [3]*words
	Whole       bool
	Layers      *words // or nil
	Channels    [4]*words
}

// rowScratch is where a Sampler works on a Row.
type rowScratch struct {
	axes    [3]axisTaps
	sums    [lanes.WarpSize]float64 // zero between fetches
	singles words
}

// axisTaps has what the two texels around each lane's coordinate add to an offset, and their weights.
type axisTaps struct {
	offsets [2]words
	weights [2][lanes.WarpSize]float32
}

// absentAxis is one along which a fetch has no coordinate.
var absentAxis = func() (absent axisTaps) {
	for lane := range absent.weights[0] {
		absent.weights[0][lane] = 1
	}
	return absent
}()

// FetchRow is a shortcut for most fetches: those whose texels are all inside the texture, or are clamped to it.
// It gives what Sample or Load would, but no Taps, and returns the lanes that it has left to them.
func (s *Sampler) FetchRow(r *Row, mask uint32) (left uint32) {
	if len(s.Memory) > math.MaxInt32 {
		return mask
	}
	filters := s.Linear && !s.Buffer && !r.Whole
	axes := [...]*axisTaps{&absentAxis, &absentAxis, &absentAxis}
	for axis := range r.Axes {
		axes[axis] = &s.rows.axes[axis]
		left |= s.locate(axes[axis], r, axis, filters)
	}
	if r.Layers != nil {
		axes[2] = &s.rows.axes[2]
		axes[2].weights[0] = absentAxis.weights[0]
		s.locateWhole(axes[2], r.Layers, 2, func(word uint32) int64 { return int64(word) })
	}
	done, singles, blank := mask&^left, &s.rows.singles, s.blank()
	for channel, results := range r.Channels {
		switch {
		case channel >= s.Channels:
			for lane := range singles {
				singles[lane] = blank[channel]
			}
		case filters:
			for tap := range 1 << r.Axes {
				x, y, z := tap&1, tap>>1&1, tap>>2
				s.readRow(singles, channel, &axes[0].offsets[x], &axes[1].offsets[y], &axes[2].offsets[z])
				r.AddTap(&s.rows.sums, singles, &axes[0].weights[x], &axes[1].weights[y], &axes[2].weights[z])
			}
			r.RoundSums(singles, &s.rows.sums)
		default:
			s.readRow(singles, channel, &axes[0].offsets[0], &axes[1].offsets[0], &axes[2].offsets[0])
		}
		copyLanes(results, singles, done)
	}
	return left & mask
}

func copyLanes(to, from *words, mask uint32) {
	if mask == lanes.AllLanes {
		*to = *from
		return
	}
	for lane := range lanes.Each(mask) {
		to[lane] = from[lane]
	}
}

// stride is the bytes from one texel to the next along an axis.
func (s *Sampler) stride(axis int) uint64 {
	var next [3]int64
	next[axis] = 1
	return s.Offset(next)
}

// locate fills in an axis, with every offset inside the texture. It returns the lanes for which that is not right.
func (s *Sampler) locate(taps *axisTaps, r *Row, axis int, filters bool) (wrong uint32) {
	var outside uint32
	if r.Whole {
		outside = s.locateWhole(taps, r.Coordinates[axis], axis, func(word uint32) int64 { return int64(int32(word)) })
	} else {
		scale, centre := float32(1), 0.0
		if s.NormalizedCoordinates {
			scale = float32(s.Extent(axis))
		}
		if filters {
			centre = 0.5
		}
		var secondOutside uint32
		outside, secondOutside, wrong = r.LocateTexels(&taps.offsets, &taps.weights, r.Coordinates[axis], scale, centre, uint64(s.Extent(axis)-1), s.stride(axis))
		if filters {
			outside |= secondOutside
		}
	}
	if s.Buffer || !s.clamps(axis) {
		wrong |= outside
	}
	return wrong
}

// locateWhole fills in the first offsets of an axis from integers, and returns the lanes that it has clamped.
func (s *Sampler) locateWhole(taps *axisTaps, coordinates *words, axis int, extend func(uint32) int64) (outside uint32) {
	last, stride := s.Extent(axis)-1, uint32(s.stride(axis))
	for lane, word := range coordinates {
		if int64(word) > last {
			outside |= 1 << lane
			word = uint32(min(max(extend(word), 0), last))
		}
		taps.offsets[0][lane] = word * stride
	}
	return outside
}

// readRow reads a channel of the texel at the sum of three offsets, in every lane.
func (s *Sampler) readRow(singles *words, channel int, x, y, z *words) {
	start := unsafe.Pointer(&s.Memory[channel*s.ChannelBytes])
	switch s.ChannelBytes {
	case 1:
		gather[uint8](singles, start, x, y, z)
	case 2:
		gather[uint16](singles, start, x, y, z)
	default:
		gather[uint32](singles, start, x, y, z)
		return
	}
	values := s.widenedValues(channel)
	for lane, raw := range singles {
		singles[lane] = values[raw]
	}
}

func gather[Channel uint8 | uint16 | uint32](into *words, start unsafe.Pointer, x, y, z *words) {
	_, _, _, _ = into[0], x[0], y[0], z[0] // so that the loop does not check them
	for lane := range lanes.WarpSize {
		into[lane] = uint32(*(*Channel)(unsafe.Add(start, x[lane]+y[lane]+z[lane])))
	}
}
