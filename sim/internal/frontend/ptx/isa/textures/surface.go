package textures

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/loadstore"
	"github.com/warpsim/warpsim/sim/internal/texture"
)

// surfaceAccess is an unformatted access, whose x counts bytes.
type surfaceAccess struct {
	geometry
	kind     exec.AccessKind
	size     uint64
	boundary string // trap, clamp or zero
}

// decodeSurface decodes what suld, sust and sured share. The step's sources start with those that it returns.
func decodeSurface(d *decode.Decoder, kind exec.AccessKind, i, size int) (surfaceAccess, []ir.Value) {
	d.Need("b")
	loadstore.TakeCacheHints(d)
	a := surfaceAccess{geometry: takeGeometry(d, "1d", "2d", "3d", "a1d", "a2d"), kind: kind, size: uint64(size), boundary: d.TakeOneOf("trap", "clamp", "zero")}
	if size > exec.WidestAccess {
		d.Fail("a surface access has at most %d bytes", exec.WidestAccess)
	}
	return a, decodeImage(d, kind, i, a.geometry, ptx.S32)
}

// locate returns a lane's address, or 0 if the access is to be dropped or has failed.
func (a *surfaceAccess) locate(s *exec.Step, c *exec.Context, m lanes.Member, lane int, t *texture.Sampler) uint64 {
	at := [3]int64{2: int64(c.Words(&s.B, m)[lane])}
	for axis := range a.axes {
		at[axis] = int64(int32(c.Words(&s.Src[2+axis], m)[lane]))
	}
	size := int64(a.size)
	if at[0]%size != 0 {
		c.Fail(exec.ErrMisaligned, s.Site(m, lane), "the %d-byte surface %s at byte %d of its row is misaligned", size, a.kind, at[0])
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
		c.Fail(exec.ErrIllegalAddress, s.Site(m, lane), "the surface %s at %v is outside its %v texels of %d bytes", a.kind, at, t.Size, t.TexelBytes())
		return 0
	}
	offset := t.Offset([3]int64{0, inside[1], inside[2]}) + uint64(inside[0])
	c.Record(0, ptx.Global, a.size, lane, t.Address+offset)
	return t.Address + offset
}

func loadSurface(d *decode.Decoder) {
	count := d.TakeVectorLength()
	t := d.TakeType(append(decode.BitTypes(), ptx.B8)...)
	a, sources := decodeSurface(d, exec.Load, 1, count*t.Bytes())
	loaded := d.Temporaries(ir.WidthOf(t), count)
	d.Emit(slices.Clone(loaded), sources, exec.PerTexture(func(s *exec.Step, c *exec.Context, m lanes.Member, lane int, image *texture.Sampler) {
		var bytes [exec.WidestAccess]byte
		if address := a.locate(s, c, m, lane, image); address != 0 {
			c.LoadGlobal(address, bytes[:a.size])
		}
		for i := range s.Dst {
			c.Put(&s.Dst[i], m, lane, scalar.NumberIn(bytes[i*t.Bytes():][:t.Bytes()]))
		}
	}))
	d.WriteAll(d.Elements(0, count), t, loaded)
}

func storeSurface(d *decode.Decoder) {
	count := d.TakeVectorLength()
	t := d.TakeType(append(decode.BitTypes(), ptx.B8)...)
	a, sources := decodeSurface(d, exec.Store, 0, count*t.Bytes())
	d.Emit(nil, append(sources, d.ReadAll(1, count, t)...), exec.PerTexture(func(s *exec.Step, c *exec.Context, m lanes.Member, lane int, image *texture.Sampler) {
		var bytes [exec.WidestAccess]byte
		for i := range count {
			scalar.PutNumber(bytes[i*t.Bytes():][:t.Bytes()], c.Get(&s.Src[len(sources)+i], m, lane))
		}
		if address := a.locate(s, c, m, lane, image); address != 0 {
			c.StoreGlobal(address, bytes[:a.size])
		}
	}))
}

func reduceSurface(d *decode.Decoder) {
	operation := d.Need("add", "min", "max", "and", "or")
	t := d.TakeType(ptx.U32, ptx.U64, ptx.S32, ptx.S64, ptx.B32)
	a, sources := decodeSurface(d, exec.Atomic, 0, t.Bytes())
	d.Inst.Ordered = true
	d.Inst.Exclusive = true
	d.Inst.Access.SkipsL1 = true
	combine := scalar.Reduction(operation, t)
	d.Emit(nil, append(sources, d.ReadAll(1, 1, t)...), exec.PerTexture(func(s *exec.Step, c *exec.Context, m lanes.Member, lane int, image *texture.Sampler) {
		address := a.locate(s, c, m, lane, image)
		if address == 0 {
			return
		}
		var bytes [8]byte
		c.LoadGlobal(address, bytes[:a.size])
		scalar.PutNumber(bytes[:], combine(scalar.NumberIn(bytes[:]), c.Get(&s.Src[len(sources)], m, lane), 0))
		c.StoreGlobal(address, bytes[:a.size])
	}))
}
