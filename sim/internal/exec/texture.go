package exec

import (
	"math"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/texture"
)

// geometry is the shape of a texture instruction's coordinates.
type geometry struct {
	axes          int
	layered, cube bool
}

func (d *decoder) takeGeometry(names ...string) geometry {
	name, layered := strings.CutPrefix(d.need(names...), "a")
	return geometry{axes: map[string]int{"1d": 1, "2d": 2, "3d": 3, "cube": 3}[name], layered: layered, cube: name == "cube"}
}

// image decodes "[handle, {coordinates}]", which is operand i, into the handle, the layer and each axis.
func (d *decoder) image(kind AccessKind, i int, g geometry, t ptx.Type) []value {
	d.inst.Access, d.inst.Class, d.impure = &Access{Kind: kind, Space: ptx.Global, Texture: true}, Memory, true
	d.inst.Composite = true
	sources := slices.Repeat([]value{d.word(0)}, 2+g.axes)
	o := d.operand(i)
	if o.Kind != ptx.AddressOperand || len(o.Elements) != 2 {
		d.fail("anything but a handle and coordinates in brackets, such as a separate sampler, is not supported")
		return sources
	}
	sources[0] = d.read(&o.Elements[0], ptx.B64)
	coordinates := partsOf(&o.Elements[1])
	if len(coordinates) < g.axes+int(truth(g.layered)) {
		d.fail("too few coordinates")
		return sources
	}
	if g.layered {
		sources[1], coordinates = d.read(&coordinates[0], ptx.U32), coordinates[1:]
	}
	for axis := range g.axes {
		sources[2+axis] = d.read(&coordinates[axis], t)
	}
	return sources
}

// open points the context's sampler at a handle's texture, or fails.
func (c *Context) open(at Site, handle uint64) *texture.Sampler {
	s := &c.sampler
	if s.Descriptor != nil && handle == c.sampled {
		return s
	}
	t := c.Launch.Driver.Textures[handle]
	switch {
	case t == nil:
		c.Fail(ErrIllegalAddress, at, "%#x is not a texture or surface object, or it has been destroyed", handle)
	case !c.allocated(at.PC, t.Address, t.Bytes()):
		c.Fail(ErrIllegalAddress, at, "the memory of the texture or surface object %d has been freed", handle)
	default:
		s.Descriptor, s.Memory, c.sampled = t, c.Launch.Memory.Bytes(t.Address, t.Bytes()), handle
		return s
	}
	return nil
}

// perTexture is a step that runs f for each lane, with the texture that its first source names.
func perTexture(f func(s *Step, c *Context, m lanes.Member, lane int, t *texture.Sampler)) func(*Step, *Context) {
	each := perLane(func(s *Step, c *Context, m lanes.Member, lane int) {
		if t := c.open(s.site(m, lane), c.Get(&s.A, m, lane)); t != nil {
			f(s, c, m, lane, t)
		}
	})
	return func(s *Step, c *Context) {
		c.sampler.Descriptor = nil // the host may have destroyed it since
		each(s, c)
	}
}

// fetch is tex and tld4.
type fetch struct {
	geometry
	whole   bool // its coordinates are integers
	channel int  // the one that it gathers, or -1
}

func (d *decoder) fetchTexture(gathers bool) {
	f := fetch{channel: -1}
	if gathers {
		f.channel = strings.Index("rgba", d.need("r", "g", "b", "a"))
	}
	// A texture has one level, so the operands that choose among levels are read and have no effect.
	choosers := map[string]int{"level": 1, "grad": 2}[d.oneOf("base", "level", "grad")]
	f.geometry = d.takeGeometry("1d", "2d", "3d", "a1d", "a2d", "cube", "acube")
	count, t, coordinate := d.vectorLength(), d.takeType(ptx.U32, ptx.S32, ptx.F32, ptx.F16, ptx.F16x2), d.takeType(ptx.S32, ptx.F32)
	if f.whole = coordinate == ptx.S32; count != 4>>truth(t == ptx.F16x2) || f.whole && (f.cube || gathers) || gathers && f.axes != 2 && !f.cube {
		d.fail("that shape of fetch does not exist")
	}
	sources := d.image(Load, 1, f.geometry, coordinate)
	d.inst.Access.ReadOnly = true
	for i := range choosers {
		for _, o := range partsOf(d.operand(2 + i)) {
			d.read(&o, ptx.B32)
		}
	}
	if next := 2 + choosers; next < len(d.syntax.Operands) && d.syntax.Operands[next].Kind == ptx.VectorOperand {
		for _, o := range d.operand(next).Elements {
			sources = append(sources, d.read(&o, ptx.S32))
		}
	}
	channels := d.temporaries(lanes.Word, 4)
	d.emit(slices.Clone(channels), sources, perTexture(f.run))
	d.writeTexel(t, count, channels)
}

func (d *decoder) writeTexel(t ptx.Type, count int, channels []value) {
	for i := 0; isHalf(t) && i < len(channels); i++ {
		channels[i] = d.narrowToHalf(halfForm{format: fp.Binary16}, channels[i], ptx.F32)
	}
	for i := 0; t == ptx.F16x2 && i < 2; i++ {
		channels[i] = d.packHalves(channels[2*i], channels[2*i+1])
	}
	texel, resident := d.pair()
	d.writeAll(d.split(texel, count), t, channels)
	if resident != nil {
		d.write(resident, ptx.Pred, d.constant(lanes.Bit, 1))
	}
}

func (f fetch) run(s *Step, c *Context, m lanes.Member, lane int, t *texture.Sampler) {
	p := texture.Place{Axes: f.axes, Slice: int64(c.Words(&s.B, m)[lane])}
	var whole [3]int64
	for axis := range f.axes {
		word := c.Words(&s.Src[2+axis], m)[lane]
		whole[axis], p.Coordinates[axis] = int64(int32(word)), math.Float32frombits(word)
		if offset := 2 + f.axes + axis; offset < len(s.Src) {
			p.Offsets[axis] = int64(int32(c.Words(&s.Src[offset], m)[lane]))
		}
	}
	if f.cube {
		p = t.OnCube(p.Coordinates, p.Slice)
	}
	var texel texture.Texel
	switch {
	case f.channel >= 0:
		texel = t.Gather(&p, f.channel)
	case f.whole:
		texel = t.Load(&p, whole)
	default:
		texel = t.Sample(&p)
	}
	for i, channel := range texel {
		c.Put(&s.Dst[i], m, lane, uint64(channel))
	}
	for i, offset := range t.Taps {
		c.record(i, ptx.Global, t.TexelBytes(), lane, t.Address+offset)
	}
}

// queryTexture is txq and suq.
func (d *decoder) queryTexture() {
	size := func(axis int) func(*texture.Sampler) uint64 {
		return func(t *texture.Sampler) uint64 { return uint64(t.Extent(axis)) }
	}
	query := map[string]func(*texture.Sampler) uint64{
		"width": size(0), "height": size(1), "depth": size(2), "array_size": size(2),
		"normalized_coords": func(t *texture.Sampler) uint64 { return truth(t.NormalizedCoordinates) },
		"filter_mode":       func(t *texture.Sampler) uint64 { return truth(t.Linear) },
	}[d.need("width", "height", "depth", "array_size", "normalized_coords", "filter_mode")]
	t, result := d.takeType(ptx.B32), d.temporary(lanes.Word)
	d.inst.Class, d.impure = Shuffle, true
	base, _ := d.bracketed(1)
	d.emit([]value{result}, []value{d.read(base, ptx.B64)}, perTexture(func(s *Step, c *Context, m lanes.Member, lane int, t *texture.Sampler) {
		c.Put(&s.D, m, lane, query(t))
	}))
	d.result(t, result)
}
