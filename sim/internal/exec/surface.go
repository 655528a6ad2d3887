package exec

import (
	"encoding/binary"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/texture"
)

// surfaceAccess is an unformatted access, whose x counts bytes.
type surfaceAccess struct {
	geometry
	kind     AccessKind
	size     uint64
	boundary string // trap, clamp or zero
}

// surface decodes what suld, sust and sured share. The step's sources start with those that it returns.
func (d *decoder) surface(kind AccessKind, i, size int) (surfaceAccess, []value) {
	d.need("b")
	d.takeCacheHints()
	a := surfaceAccess{geometry: d.takeGeometry("1d", "2d", "3d", "a1d", "a2d"), kind: kind, size: uint64(size), boundary: d.oneOf("trap", "clamp", "zero")}
	if size > widestAccess {
		d.fail("a surface access has at most %d bytes", widestAccess)
	}
	return a, d.image(kind, i, a.geometry, ptx.S32)
}

// locate returns a lane's address, or 0 if the access is to be dropped or has failed.
func (a *surfaceAccess) locate(s *Step, c *Context, m lanes.Member, lane int, t *texture.Sampler) uint64 {
	at := [3]int64{2: int64(c.Words(&s.B, m)[lane])}
	for axis := range a.axes {
		at[axis] = int64(int32(c.Words(&s.Src[2+axis], m)[lane]))
	}
	size := int64(a.size)
	if at[0]%size != 0 {
		c.Fail(ErrMisaligned, s.site(m, lane), "the %d-byte surface %s at byte %d of its row is misaligned", size, a.kind, at[0])
		return 0
	}
	inside := at
	for axis, last := range [...]int64{t.Extent(0)*int64(t.TexelBytes())/size*size - size, t.Extent(1) - 1, t.Extent(2) - 1} {
		inside[axis] = min(max(at[axis], 0), last)
	}
	switch {
	case inside[0] >= 0 && (inside == at || a.boundary == "clamp"):
	case a.boundary == "zero":
		return 0
	default:
		c.Fail(ErrIllegalAddress, s.site(m, lane), "the surface %s at %v is outside its %v texels of %d bytes", a.kind, at, t.Size, t.TexelBytes())
		return 0
	}
	offset := t.Offset([3]int64{0, inside[1], inside[2]}) + uint64(inside[0])
	c.record(0, ptx.Global, a.size, lane, t.Address+offset)
	return t.Address + offset
}

// numberIn reads a little-endian number of up to 8 bytes.
func numberIn(bytes []byte) uint64 {
	var word [8]byte
	copy(word[:], bytes)
	return binary.LittleEndian.Uint64(word[:])
}

func putNumber(bytes []byte, number uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], number)
	copy(bytes, word[:])
}

func (d *decoder) loadSurface() {
	count, t := d.vectorLength(), d.takeType(append(bitTypes(), ptx.B8)...)
	a, sources := d.surface(Load, 1, count*t.Bytes())
	loaded := d.temporaries(widthOf(t), count)
	d.emit(slices.Clone(loaded), sources, perTexture(func(s *Step, c *Context, m lanes.Member, lane int, image *texture.Sampler) {
		var bytes [widestAccess]byte
		if address := a.locate(s, c, m, lane, image); address != 0 {
			c.loadGlobal(address, bytes[:a.size])
		}
		for i := range s.Dst {
			c.Put(&s.Dst[i], m, lane, numberIn(bytes[i*t.Bytes():][:t.Bytes()]))
		}
	}))
	d.writeAll(d.elements(0, count), t, loaded)
}

func (d *decoder) storeSurface() {
	count, t := d.vectorLength(), d.takeType(append(bitTypes(), ptx.B8)...)
	a, sources := d.surface(Store, 0, count*t.Bytes())
	d.emit(nil, append(sources, d.readAll(1, count, t)...), perTexture(func(s *Step, c *Context, m lanes.Member, lane int, image *texture.Sampler) {
		var bytes [widestAccess]byte
		for i := range count {
			putNumber(bytes[i*t.Bytes():][:t.Bytes()], c.Get(&s.Src[len(sources)+i], m, lane))
		}
		if address := a.locate(s, c, m, lane, image); address != 0 {
			c.storeGlobal(address, bytes[:a.size])
		}
	}))
}

func (d *decoder) reduceSurface() {
	operation, t := d.need("add", "min", "max", "and", "or"), d.takeType(ptx.U32, ptx.U64, ptx.S32, ptx.S64, ptx.B32)
	a, sources := d.surface(Atomic, 0, t.Bytes())
	d.inst.Ordered, d.inst.Exclusive, d.inst.Access.SkipsL1 = true, true, true
	combine := reduction(operation, t)
	d.emit(nil, append(sources, d.readAll(1, 1, t)...), perTexture(func(s *Step, c *Context, m lanes.Member, lane int, image *texture.Sampler) {
		address := a.locate(s, c, m, lane, image)
		if address == 0 {
			return
		}
		var bytes [8]byte
		c.loadGlobal(address, bytes[:a.size])
		putNumber(bytes[:], combine(numberIn(bytes[:]), c.Get(&s.Src[len(sources)], m, lane), 0))
		c.storeGlobal(address, bytes[:a.size])
	}))
}
