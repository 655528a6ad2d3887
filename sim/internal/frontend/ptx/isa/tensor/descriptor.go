package tensor

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/tensormap"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// chunkBytes is the unit in which wgmma reads shared memory: one row of a core matrix of 8 rows.
const chunkBytes = 16

// descriptor says how a multiplicand of wgmma lies in shared memory.
type descriptor struct {
	start, leadingOffset, strideOffset uint64
	// span is the bytes in a row of the swizzle's pattern. It is one chunk if there is no swizzle.
	span, firstLine uint64
}

func descriptorOf(bits uint64) descriptor {
	address := func(shift int) uint64 { return bits >> shift & (1<<14 - 1) * chunkBytes }
	return descriptor{
		start: address(0), leadingOffset: address(16), strideOffset: address(32),
		span: [...]uint64{chunkBytes, 128, 64, 32}[bits>>62], firstLine: bits >> 49 & 7,
	}
}

// alongK returns the address of a chunk of a K-major matrix. A line is a row of A or a column of B.
func (d descriptor) alongK(line, chunk uint64) uint64 {
	address := d.start + line/tileRows*d.strideOffset + line%tileRows*d.span
	if d.span == chunkBytes {
		return address + chunk*d.leadingOffset
	}
	return tensormap.Swizzled(address+chunk*chunkBytes, d.span, d.firstLine)
}

// acrossLines returns the address of a chunk of an M-major or N-major matrix, which has element k of eight lines.
func (d descriptor) acrossLines(chunk, k uint64) uint64 {
	address := d.start + k%tileRows*d.span
	if d.span == chunkBytes {
		return address + chunk*d.strideOffset + k/tileRows*d.leadingOffset
	}
	offset := chunk * chunkBytes
	return tensormap.Swizzled(address+offset%d.span+offset/d.span*d.leadingOffset+k/tileRows*d.strideOffset, d.span, d.firstLine)
}

var halfValues = sync.OnceValue(func() *[1 << 16]float32 {
	values := new([1 << 16]float32)
	for bits := range values {
		values[bits] = float32(fp.Binary16.Value(uint16(bits)))
	}
	return values
})

// unpacker decodes the elements in some bytes, and puts them a stride apart.
type unpacker func(bytes []byte, into []float64, stride int)

func unpackerFor(t ptx.Type) unpacker {
	switch t {
	case ptx.F16:
		values := halfValues()
		return func(bytes []byte, into []float64, stride int) {
			for i := range len(bytes) / 2 {
				into[i*stride] = float64(values[binary.LittleEndian.Uint16(bytes[2*i:])])
			}
		}
	case ptx.BF16:
		return func(bytes []byte, into []float64, stride int) {
			for i := range len(bytes) / 2 {
				into[i*stride] = float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(bytes[2*i:])) << 16))
			}
		}
	case ptx.TF32:
		return func(bytes []byte, into []float64, stride int) {
			for i := range len(bytes) / 4 {
				into[i*stride] = float64(math.Float32frombits(binary.LittleEndian.Uint32(bytes[4*i:]) & fp.TF32Mask))
			}
		}
	case ptx.B1:
		return func(bytes []byte, into []float64, stride int) {
			for i := range len(bytes) * 8 {
				into[i*stride] = float64(bytes[i/8] >> (i % 8) & 1)
			}
		}
	default:
		values := byteValues(t)
		return func(bytes []byte, into []float64, stride int) {
			for i, bits := range bytes {
				into[i*stride] = values[bits]
			}
		}
	}
}

// sharedMatrix is a multiplicand that wgmma reads from shared memory.
type sharedMatrix struct {
	name       string
	t          ptx.Type
	unpack     unpacker
	depth      int // in elements along k
	transposed bool
}

// read puts element k of each of some lines at into[k*lines+line], or fails.
func (s *sharedMatrix) read(t exec.Thread, d descriptor, firstLine, lines int, into []float64) {
	perChunk := chunkBytes * 8 / s.t.Bits()
	if !s.transposed && d.span > chunkBytes && uint64(s.depth/perChunk*chunkBytes) > d.span {
		t.Raise(exec.ErrBadPTX, "a swizzle of %d bytes is not supported for %s, whose lines are longer", d.span, s.name)
		return
	}
	unpackAt := func(address uint64, into []float64, stride int) {
		if address+chunkBytes > uint64(len(t.Shared)) {
			t.SharedRange("a part of "+s.name, t.Rank(), address, chunkBytes, chunkBytes)
			return
		}
		if t.CopyCheck != nil {
			t.CheckRead(t.At, address, chunkBytes)
		}
		s.unpack(t.Shared[address:][:chunkBytes], into, stride)
	}
	if s.transposed {
		for k := range s.depth {
			for line := 0; line < lines; line += perChunk {
				unpackAt(d.acrossLines(uint64((firstLine+line)/perChunk), uint64(k)), into[k*lines+line:], 1)
			}
		}
		return
	}
	for chunk := range s.depth / perChunk {
		for line := range lines {
			unpackAt(d.alongK(uint64(firstLine+line), uint64(chunk)), into[chunk*perChunk*lines+line:], lines)
		}
	}
}
