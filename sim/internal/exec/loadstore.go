package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

func memoryTypes() []ptx.Type { return append(registerTypes(), ptx.B8, ptx.U8, ptx.S8) }

// takeOrdering takes the memory-model qualifiers, and reports whether there were any.
// Both engines are sequentially consistent, which satisfies them all.
func (d *decoder) takeOrdering() bool {
	d.oneOf("cta", "gpu", "sys")
	d.has("mmio")
	return d.oneOf("volatile", "relaxed", "acquire", "release", "acq_rel", "sc") != ""
}

// access decodes the space and the address, which is operand i.
func (d *decoder) access(kind AccessKind, i, size int) (*Access, value) {
	ofKernel := d.linked.Kernel || d.mentions("param::entry")
	a := &Access{Kind: kind, Space: d.takeSpace(), Size: uint64(size), SkipsL1: d.takeCacheHints()}
	d.inst.Access, d.inst.Class, d.impure = a, Memory, true
	if base, _ := d.bracketed(i); a.Space == ptx.Param && !ofKernel && base.Variable == nil {
		a.Space = ptx.Local
	}
	address := d.address(a, i)
	if kind != Load && (a.Space == ptx.Const || a.Space == ptx.Param) {
		d.fail("the %s space cannot be written", a.Space)
	}
	ordered := d.takeOrdering() || kind == Atomic
	a.SkipsL1 = a.SkipsL1 || ordered
	d.inst.Ordered = ordered && (a.Space == ptx.Global || a.Space == ptx.Generic)
	d.inst.Polls = ordered && kind != Store
	return a, address
}

// address gives an access the address that is operand i.
func (d *decoder) address(a *Access, i int) (address value) {
	base, offset := d.bracketed(i)
	a.Offset = uint64(offset)
	switch base.Kind {
	case ptx.VariableOperand:
		t := d.accessVariable(a, base)
		if at := d.slots[base.Variable]; at.framed && len(base.Elements) == 0 {
			address, a.Offset = d.frameRegister(), a.Offset+at.address+uint64(base.Offset)
		} else {
			address = d.read(base, t)
		}
	case ptx.RegisterOperand:
		address = d.addressInRegister(a.Space, base)
	default:
		address = d.read(base, ptx.U64)
	}
	a.resolve = d.vector.Resolve64
	if d.width(address) == lanes.Word {
		a.resolve = d.vector.Resolve32
	}
	d.bind(&a.Address, address)
	return address
}

// addressInRegister reads an address, which may be short in the spaces that are small.
func (d *decoder) addressInRegister(space ptx.Space, o *ptx.Operand) value {
	t := d.typeOf(o)
	address := d.read(o, t)
	switch {
	case t.Bits() == 64:
		return address
	case space == ptx.Const:
		return d.widenConstantAddress(d.resize(address, lanes.Double, false))
	case space == ptx.Global || space == ptx.Generic:
		return d.fail("32-bit addresses are not supported in the %s space; compile with -m64", space)
	case t.Bits() < 32:
		return d.and(address, d.word(ones(t.Bits())))
	}
	return address
}

// widenConstantAddress restores the upper half of a constant's address that has been through a 32-bit register.
// Constants live in global memory here, but a module's lie together, so any of them shows what was cut off.
func (d *decoder) widenConstantAddress(address value) value {
	neighbour, known := d.someConstant()
	if !known {
		return address
	}
	return d.like(nil, nil, func(a, _, _ uint64) uint64 {
		if a>>32 != 0 {
			return a
		}
		return neighbour + uint64(int32(a-neighbour))
	}, address)
}

// accessVariable adapts an access that names a variable, and returns the type of its address.
func (d *decoder) accessVariable(a *Access, base *ptx.Operand) ptx.Type {
	v, at := base.Variable, d.slot(base.Variable)
	if a.Space != ptx.Generic && a.Space != v.Space && a.Space != at.space {
		d.fail("%s is in the %s space", v.Name, v.Space)
	}
	a.Space = at.space
	if offset := base.Offset + int64(a.Offset); v.Space == ptx.Param {
		outside := offset < 0 || offset > d.sizeOf(v)-int64(a.Size) || (at.address+uint64(offset))%a.Size != 0
		if outside && len(base.Elements) == 0 {
			d.fail("the access is misaligned, or outside the %d bytes of %s", d.sizeOf(v), v.Name)
		}
		// A device function's parameters travel in registers on hardware.
		d.inst.Class, d.impure = Move, at.space != ptx.Param
	}
	if windowOf(at.space) != 0 {
		return ptx.U32
	}
	return ptx.U64
}

// takeVector takes the type of what is moved and how many of it. A 128-bit value is two of 64.
func (d *decoder) takeVector(allowed ...ptx.Type) (int, ptx.Type) {
	if d.has("b128") {
		return 2, ptx.B64
	}
	count, t := d.vectorLength(), d.takeType(allowed...)
	if count*t.Bytes() > config.SectorBytes {
		d.fail("a vector has at most %d bytes", config.SectorBytes)
	}
	return count, t
}

// loadValues loads from the address that is operand i.
func (d *decoder) loadValues(i, count int, t ptx.Type) []value {
	a, address := d.access(Load, i, count*t.Bytes())
	if a.ReadOnly = d.has("nc"); a.Space == ptx.Param {
		d.inst.Class = ParamLoad
	}
	loaded := d.temporaries(widthOf(t), count)
	d.emit(slices.Clone(loaded), []value{address}, d.moving(a, t, address))
	return loaded
}

func (d *decoder) load() {
	count, t := d.takeVector(memoryTypes()...)
	d.writeAll(d.elements(0, count), t, d.loadValues(1, count, t))
}

func (d *decoder) store() {
	count, t := d.takeVector(memoryTypes()...)
	a, address := d.access(Store, 0, count*t.Bytes())
	d.emit(nil, append(d.readAll(1, count, t), address), d.moving(a, t, address))
}

// fence has nothing to compute; the timing engine makes it wait for the warp's earlier accesses.
// Older programs spin on a plain load, with a fence to make the compiler repeat it.
func (d *decoder) fence() {
	d.takeOrdering()
	if d.has("gl"); d.has("proxy") {
		d.need("alias")
	}
	d.inst.Class, d.inst.Drains, d.inst.Polls, d.impure = Fence, true, true, true
}
