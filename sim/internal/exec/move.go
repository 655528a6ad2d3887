package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

func (d *decoder) move() {
	d.inst.Class = Move
	wide := d.mentions("b128")
	switch count, t := d.takeVector(append(registerTypes(), ptx.Pred)...); {
	case wide && len(d.operand(1).Elements) == 4:
		words := d.operand(1).Elements
		d.writeAll(d.elements(0, count), t, []value{d.pack(t, words[:2]), d.pack(t, words[2:])})
	case wide && len(d.operand(0).Elements) == 4:
		for i, half := range d.readAll(1, count, t) {
			d.unpack(t, d.operand(0).Elements[2*i:][:2], half)
		}
	case count > 1:
		var copies []value
		for _, from := range d.elements(1, count) {
			copies = append(copies, d.copyOf(d.read(&from, t)))
		}
		for i, to := range d.elements(0, count) {
			d.write(&to, t, copies[i])
		}
	case d.operand(1).Kind == ptx.VectorOperand:
		d.result(t, d.pack(t, d.operand(1).Elements))
	case d.operand(0).Kind == ptx.VectorOperand:
		d.unpack(t, d.operand(0).Elements, d.source(1, t))
	default:
		d.result(t, d.source(1, t))
	}
}

func (d *decoder) vectorLength() int {
	return map[string]int{"": 1, "v2": 2, "v4": 4, "v8": 8}[d.oneOf("v2", "v4", "v8")]
}

// partType is the type of each of count equal parts of t.
func (d *decoder) partType(t ptx.Type, count int) ptx.Type {
	for _, part := range []ptx.Type{ptx.B8, ptx.B16, ptx.B32, ptx.B64} {
		if part.Bits()*count == t.Bits() {
			return part
		}
	}
	d.fail("a .%s does not split into %d parts", t, count)
	return ptx.B32
}

func (d *decoder) pack(t ptx.Type, parts []ptx.Operand) value {
	part := d.partType(t, len(parts))
	if part == ptx.B32 && len(parts) == 2 {
		return d.compute(lanes.Double, d.vector.Pack32, func(a, b, _ uint64) uint64 { return a | b<<32 }, d.read(&parts[0], part), d.read(&parts[1], part))
	}
	whole := d.constant(widthOf(t), 0)
	for i := range parts {
		piece := d.resize(d.extend(d.read(&parts[i], part), part), widthOf(t), false)
		whole = d.or(whole, d.shiftLeft(piece, d.word(uint64(i*part.Bits()))))
	}
	return whole
}

func (d *decoder) unpack(t ptx.Type, parts []ptx.Operand, whole value) {
	part := d.partType(t, len(parts))
	pieces := make([]value, len(parts))
	for i := range parts {
		switch shift := uint64(i * part.Bits()); shift {
		case 0:
			pieces[i] = d.resize(whole, widthOf(part), false)
		case 32:
			pieces[i] = d.compute(lanes.Word, d.vector.High32, func(a, _, _ uint64) uint64 { return a >> 32 }, whole)
		default:
			pieces[i] = d.resize(d.shiftRight(whole, d.word(shift), false), lanes.Word, false)
		}
	}
	for i := range parts {
		d.write(&parts[i], part, pieces[i])
	}
}

func (d *decoder) convertAddress() {
	d.inst.Class = Move
	toSpace, space, t := d.has("to"), d.takeSpace(), d.takeType(ptx.U64)
	switch address, window := d.source(1, t), windowOf(space); {
	case space == ptx.Generic:
		d.fail("the state space is missing")
	case space == ptx.Const && !toSpace && d.shortConstants:
		d.result(t, d.widenConstantAddress(address))
	case window == 0:
		d.result(t, address)
	case toSpace:
		d.result(t, d.subtract(address, d.constant(lanes.Double, window)))
	default:
		d.result(t, d.add(address, d.constant(lanes.Double, window)))
	}
}

func (d *decoder) testSpace() {
	space := d.takeSpace()
	if space == ptx.Generic {
		d.fail("the state space is missing")
	}
	loader := d.loader
	d.result(ptx.Pred, d.compute(lanes.Bit, nil, func(a, _, _ uint64) uint64 {
		actual, _ := ResolveGeneric(a)
		if actual == ptx.Global && (space == ptx.Global || space == ptx.Const) && loader.IsConstant(a) {
			actual = ptx.Const
		}
		return truth(actual == space)
	}, d.source(1, ptx.U64)))
}
