package isa

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
)

func memoryTypes() []ptx.Type { return append(registerTypes(), ptx.B8, ptx.U8, ptx.S8) }

// takeOrdering takes the memory-model qualifiers, and reports whether there were any.
// Both engines are sequentially consistent, which satisfies them all.
func (d *decoder) takeOrdering() bool {
	d.oneOf("cta", "gpu", "sys")
	return d.oneOf("volatile", "relaxed", "acquire", "release", "acq_rel", "sc") != ""
}

// takeCacheHints takes the qualifiers that cannot change a result, and reports whether they bypass L1.
func (d *decoder) takeCacheHints() (skipsL1 bool) {
	d.modifiers = slices.DeleteFunc(d.modifiers, func(m string) bool {
		skipsL1 = skipsL1 || m == "cg" || m == "cv" || m == "L1::no_allocate"
		return slices.Contains([]string{"weak", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::no_allocate", "L2::64B", "L2::128B", "L2::256B"}, m) ||
			strings.HasPrefix(m, "L1::evict_") || strings.HasPrefix(m, "L2::evict_")
	})
	return skipsL1
}

// access decodes the space and the address, which is operand i.
func (d *decoder) access(kind AccessKind, i, size int) (*Access, value) {
	ofKernel := d.linked.Kernel || slices.Contains(d.modifiers, "param::entry")
	a := &Access{Kind: kind, Space: d.takeSpace(), Size: uint64(size), SkipsL1: d.takeCacheHints()}
	d.inst.Access, d.inst.Class, d.impure = a, Memory, true
	ordered := d.takeOrdering() || kind == Atomic
	a.SkipsL1 = a.SkipsL1 || ordered

	base, offset := d.bracketed(i)
	t := ptx.U64
	switch a.Offset = uint64(offset); base.Kind {
	case ptx.VariableOperand:
		t = d.accessVariable(a, base)
	case ptx.RegisterOperand:
		if a.Space == ptx.Param && !ofKernel {
			a.Space = ptx.Local
		}
		if d.width(value(d.function.firstRegister)+value(base.Index)) == lanes.Word {
			t = ptx.U32
		}
	default:
	}
	if kind != Load && (a.Space == ptx.Const || a.Space == ptx.Param) {
		d.fail("the %s space cannot be written", a.Space)
	}
	d.inst.Ordered = ordered && (a.Space == ptx.Global || a.Space == ptx.Generic)
	d.inst.Polls = ordered && kind != Store

	var address value
	if at := d.slots[base.Variable]; at.framed {
		address, a.Offset = d.frameRegister(), a.Offset+at.address+uint64(base.Offset)
	} else {
		address = d.read(base, t)
	}
	if a.resolve = d.vector.Resolve64; t == ptx.U32 {
		a.resolve = d.vector.Resolve32
	}
	d.bind(&a.Address, address)
	return a, address
}

// accessVariable adapts an access that names a variable, and returns the type of its address.
func (d *decoder) accessVariable(a *Access, base *ptx.Operand) ptx.Type {
	v, at := base.Variable, d.slot(base.Variable)
	if a.Space != ptx.Generic && a.Space != v.Space && a.Space != at.space {
		d.fail("%s is in the %s space", v.Name, v.Space)
	}
	a.Space = at.space
	if offset := base.Offset + int64(a.Offset); v.Space == ptx.Param {
		if offset < 0 || offset > v.Size-int64(a.Size) || (at.address+uint64(offset))%a.Size != 0 {
			d.fail("the access is misaligned, or outside the %d bytes of %s", v.Size, v.Name)
		}
		// A device function's parameters travel in registers on hardware.
		d.inst.Class, d.impure = Move, at.space != ptx.Param
	}
	if windowOf(at.space) != 0 {
		return ptx.U32
	}
	return ptx.U64
}

func (d *decoder) load() {
	count, t := d.vectorLength(), d.takeType(memoryTypes()...)
	a, address := d.access(Load, 1, count*t.Bytes())
	if a.ReadOnly = d.has("nc"); a.Space == ptx.Param {
		d.inst.Class = ParamLoad
	}
	v := d.vector
	mover := map[int][2]lanes.Mover{1: {v.LoadU8, v.LoadS8}, 2: {v.LoadU16, v.LoadS16}, 4: {v.Load32, v.Load32}, 8: {v.Load64, v.Load64}}[t.Bytes()][truth(t.Signed())]
	size := t.Bytes()
	a.transfer = func(s *Step, c *Context, low unsafe.Pointer) {
		for i := range s.Dst {
			mover(&s.Dst[i], &c.Gang, &c.spread, unsafe.Add(low, i*size))
		}
	}
	loaded := d.temporaries(widthOf(t), count)
	d.emit(slices.Clone(loaded), []value{address}, a.run)
	d.writeAll(d.elements(0, count), t, loaded)
}

func (d *decoder) store() {
	count, t := d.vectorLength(), d.takeType(memoryTypes()...)
	a, _ := d.access(Store, 0, count*t.Bytes())
	v, size := d.vector, t.Bytes()
	mover := map[int]lanes.Mover{1: v.Store8, 2: v.Store16, 4: v.Store32, 8: v.Store64}[size]
	a.transfer = func(s *Step, c *Context, low unsafe.Pointer) {
		for i := range s.Src {
			mover(&s.Src[i], &c.Gang, &c.spread, unsafe.Add(low, i*size))
		}
	}
	d.emit(nil, d.readAll(1, count, t), a.run)
}

// fence has nothing to compute; the timing engine makes it wait for the warp's earlier accesses.
func (d *decoder) fence() {
	d.takeOrdering()
	d.has("gl")
	d.inst.Class, d.inst.Drains, d.impure = Fence, true, true
}
