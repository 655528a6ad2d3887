package cuda

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/sim"
)

// channels is a cudaChannelFormatDesc.
type channels struct {
	Bits [4]int32
	Kind int32
}

// texel returns the number of channels, and the bytes of each.
func (c channels) texel() (count, bytes int, err error) {
	count = slices.Index(append(c.Bits[:], 0), 0)
	uniform := slices.Equal(c.Bits[:], append(slices.Repeat(c.Bits[:1], count), make([]int32, 4-count)...))
	if !uniform || count == 0 || count == 3 || !slices.Contains([]int32{8, 16, 32}, c.Bits[0]) ||
		uint32(c.Kind) > uint32(sim.TexelFloat) || sim.TexelKind(c.Kind) == sim.TexelFloat && c.Bits[0] == 8 {
		return 0, 0, errInvalidChannels
	}
	return count, int(c.Bits[0] / 8), nil
}

// array is a cudaArray. Its elements lie row by row in device memory.
type array struct {
	memory   *region
	channels channels
	size     extent // in elements, with 0 for a dimension that it lacks
	flags    uint32
}

func (a *array) elementBytes() uint64 {
	count, bytes, _ := a.channels.texel() // it was checked when the array was made
	return uint64(count * bytes)
}

func (a *array) pitch() uint64 { return a.size.Width * a.elementBytes() }

// box returns a part of the array, whose x and width are in bytes.
func (a *array) box(x, y, z uint64, size extent) (box, error) {
	rows := max(a.size.Height, 1)
	for _, axis := range [][3]uint64{{x, size.Width, a.pitch()}, {y, size.Height, rows}, {z, size.Depth, max(a.size.Depth, 1)}} {
		if start, length, limit := axis[0], axis[1], axis[2]; start > limit || length > limit-start {
			return box{}, errInvalidValue
		}
	}
	return box{a.memory.Address, a.pitch(), a.pitch() * rows}.at(x, y, z), nil
}

func arrayCalls() calls {
	return calls{
		"cudaMalloc3DArray": (*server).createArray,
		"cudaMallocArray": func(s *server, a arguments) error {
			a[4], a[5] = 0, a[4]
			return s.createArray(a)
		},
		"cudaFreeArray": func(s *server, a arguments) error {
			if a[0] == 0 {
				return nil
			}
			array, err := s.arrays.take(a[0], errInvalidHandle)
			if err != nil {
				return err
			}
			return s.freeRegion(array.memory)
		},
		"cudaArrayGetInfo": func(s *server, a arguments) error {
			array, err := s.arrays.get(a[3], errInvalidHandle)
			if err != nil {
				return err
			}
			return cmp.Or(offer(s, a[0], array.channels), offer(s, a[1], array.size), offer(s, a[2], array.flags))
		},
		"cudaGetChannelDesc": func(s *server, a arguments) error {
			array, err := s.arrays.get(a[1], errInvalidHandle)
			if err != nil {
				return err
			}
			return put(s, a[0], array.channels)
		},
		"cudaMemcpy2DToArray": blocking((*server).copy2DToArray), "cudaMemcpy2DToArrayAsync": inStream(8, (*server).copy2DToArray),
		"cudaMemcpy2DFromArray": blocking((*server).copy2DFromArray), "cudaMemcpy2DFromArrayAsync": inStream(8, (*server).copy2DFromArray),
		"cudaMemcpyToArray": blocking((*server).copyToArray), "cudaMemcpyToArrayAsync": inStream(6, (*server).copyToArray),
		"cudaMemcpyFromArray": blocking((*server).copyFromArray), "cudaMemcpyFromArrayAsync": inStream(6, (*server).copyFromArray),
		"cudaMemcpy2DArrayToArray": blocking(func(s *server, a arguments) (work, error) {
			size := extent{a[6], a[7], 1}
			to, toErr := s.inArray(a[0:], size)
			from, fromErr := s.inArray(a[3:], size)
			return s.copyUnless(cmp.Or(toErr, fromErr), to, from, size, a[8])
		}),
		"cudaMemcpyArrayToArray": blocking(func(s *server, a arguments) (work, error) {
			to, toErr := s.alongArray(a[0:])
			from, fromErr := s.alongArray(a[3:])
			return s.copyUnless(cmp.Or(toErr, fromErr), to, from, extent{a[6], 1, 1}, a[7])
		}),
	}
}

func (s *server) createArray(a arguments) error {
	const layered, cubemap, plainFlags = 1, 4, 0xf
	format, err := read[channels](s, a[1])
	if err == nil {
		_, _, err = format.texel()
	}
	made := &array{channels: format, size: extent{a[2], a[3], a[4]}, flags: uint32(a[5])}
	switch size := made.size; {
	case err != nil:
		return err
	case made.flags > plainFlags:
		return s.unsupported("of a sparse or deferred array")
	case a[0] == 0, size.Width == 0, size.Height == 0 && size.Depth > 0 && made.flags&layered == 0,
		made.flags&cubemap != 0 && (size.Width != size.Height || size.Depth == 0 || size.Depth%6 != 0):
		return errInvalidValue
	}
	if made.memory, err = s.allocate(product(a[2], made.elementBytes(), max(a[3], 1), max(a[4], 1))); err != nil {
		return err
	}
	made.memory.owner = ofRuntime
	return put(s, a[0], s.arrays.add(made))
}

// inArray finds a rectangle, given an array and the rectangle's first byte and row.
func (s *server) inArray(a []uint64, size extent) (box, error) {
	array, err := s.arrays.get(a[0], errInvalidHandle)
	if err != nil {
		return box{}, err
	}
	return array.box(a[1], a[2], 0, size)
}

// alongArray is inArray for the old copies, which run on from row to row.
func (s *server) alongArray(a []uint64) (box, error) { return s.inArray(a, extent{0, 1, 1}) }

func (s *server) copyUnless(err error, to, from box, size extent, kind uint64) (work, error) {
	if err != nil {
		return nil, err
	}
	return s.prepareCopy(to, from, size, direction(kind))
}

func (s *server) copy2DToArray(a arguments) (work, error) {
	size := extent{a[5], a[6], 1}
	to, err := s.inArray(a[0:], size)
	return s.copyUnless(err, to, box{address: a[3], pitch: a[4]}, size, a[7])
}

func (s *server) copy2DFromArray(a arguments) (work, error) {
	size := extent{a[5], a[6], 1}
	from, err := s.inArray(a[2:], size)
	return s.copyUnless(err, box{address: a[0], pitch: a[1]}, from, size, a[7])
}

func (s *server) copyToArray(a arguments) (work, error) {
	to, err := s.alongArray(a[0:])
	return s.copyUnless(err, to, box{address: a[3]}, extent{a[4], 1, 1}, a[5])
}

func (s *server) copyFromArray(a arguments) (work, error) {
	from, err := s.alongArray(a[1:])
	return s.copyUnless(err, box{address: a[0]}, from, extent{a[4], 1, 1}, a[5])
}
