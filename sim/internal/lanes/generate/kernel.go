package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// width is the bytes per lane of an operand; 0 for a predicate.
type width int

const (
	pred   width = 0
	word   width = 4
	double width = 8
)

// shape is the widths of a kernel's destination and sources. A kernel with a
// double works on four lanes at a time, with its words in the low half of a vector.
// Predicates come and go as sign bits.
type shape []width

func uniform(w width, sources int) shape { return slices.Repeat(shape{w}, sources+1) }

// body computes one vector of results. It may overwrite its sources.
type body func(source []vec) vec

// binary is a body of one instruction: source[0] op source[1].
func binary(instruction func(...Op)) body {
	return func(s []vec) vec { return apply(instruction, s[1], s[0]) }
}

// The rounding-control field of MXCSR.
const roundNearest, roundDown, roundUp, roundZero = 0, 1, 2, 3

func (g *generator) kernel(name string, s shape, compute body) {
	g.roundedKernel(name, roundNearest, s, compute)
}

func (g *generator) roundedKernel(name string, rounding uint32, s shape, compute body) {
	const defaultControl = 0x1f80
	g.kernels = append(g.kernels, name)
	begin(unexported(name), "func(op, gang *byte)")
	op, gang := pointerArgument("op"), pointerArgument("gang")
	var operands []register
	for i := range s {
		operands = append(operands, locate(Mem{Base: op, Disp: i * refSize}, gang))
	}
	if rounding != roundNearest {
		VLDMXCSR(g.splat32(defaultControl | rounding<<13))
	}
	eachMember(gang, func(member Register, mask Mem) {
		jumpIfFew(mask, uint64(s.widest()/2), "few")
		results := g.computeWarp(s, operands[1:], member, compute)
		if s[0] == pred {
			storePredicate(s, results, operands[0].row(member), mask)
		} else {
			g.storeRow(s, results, operands[0].row(member), mask)
		}
		JMP(LabelRef("next"))
		Label("few")
		g.computeFew(s, operands, member, mask, compute)
	})
	if rounding != roundNearest {
		VLDMXCSR(g.splat32(defaultControl))
	}
	end()
}

func (s shape) widest() int { return int(slices.Max(s)) }

// part is the piece of a vector that holds operands of width w.
func (s shape) part(v vec, w width) Register {
	if int(w) < s.widest() {
		return v.AsX()
	}
	return v
}

func (g *generator) computeWarp(s shape, sources []register, member Register, compute body) []vec {
	var rows []Mem
	for _, source := range sources {
		rows = append(rows, source.row(member))
	}
	var results []vec
	for first := 0; first < 32; first += 32 / s.widest() {
		values := make([]vec, len(rows))
		for i, w := range s[1:] {
			if w == pred {
				values[i] = g.laneSigns(apply(VPBROADCASTD, rows[i]), first, s.widest())
			} else {
				values[i] = YMM()
				VMOVDQU(rows[i].Offset(first*int(w)), s.part(values[i], w))
			}
		}
		results = append(results, compute(values))
	}
	return results
}

// computeFew works only on the vectors that have active lanes.
func (g *generator) computeFew(s shape, operands []register, member Register, mask Mem, compute body) {
	lanes := 32 / s.widest()
	rest, first := GP32(), GP64()
	MOVL(mask, rest)
	Label("vector")
	TZCNTL(rest, first.As32())
	ANDL(U32(32-lanes), first.As32())
	signs := func(bits Op, w width) vec {
		shifted, v := GP32(), XMM()
		SHRXL(first.As32(), bits, shifted)
		VMOVD(shifted, v)
		return g.laneSigns(apply(VPBROADCASTD, v), 0, int(w))
	}
	values := make([]vec, len(s)-1)
	for i, w := range s[1:] {
		if row := operands[1+i].row(member); w == pred {
			values[i] = signs(row, width(s.widest()))
		} else {
			values[i] = YMM()
			VMOVDQU(row.Idx(first, uint8(w)), s.part(values[i], w))
		}
	}
	result, row := compute(values), operands[0].row(member)
	if s[0] != pred {
		old, at := YMM(), row.Idx(first, uint8(s[0]))
		VMOVDQU(at, s.part(old, s[0]))
		VMOVDQU(s.part(blend(signs(rest, s[0]), result, old), s[0]), at)
	}
	here := GP32()
	MOVL(U32(1<<lanes-1), here)
	SHLXL(first.As32(), here, here)
	if ANDL(rest, here); s[0] == pred {
		bits := GP32()
		s.moveSigns()(result, bits)
		SHLXL(first.As32(), bits, bits)
		mergeBits(bits, row, here)
	}
	XORL(here, rest)
	JNZ(LabelRef("vector"))
}

func (s shape) moveSigns() func(from, to Op) {
	if s.widest() == int(double) {
		return VMOVMSKPD
	}
	return VMOVMSKPS
}

func mergeBits(bits Register, row Mem, mask Op) {
	XORL(row, bits)
	ANDL(mask, bits)
	XORL(bits, row)
}

func (g *generator) storeRow(s shape, results []vec, row, mask Mem) {
	lanes := 32 / len(results)
	at := func(i int) Mem { return row.Offset(i * lanes * int(s[0])) }
	jumpIfPartial(mask)
	for i, result := range results {
		VMOVDQU(s.part(result, s[0]), at(i))
	}
	JMP(LabelRef("next"))
	// A blend and a plain store, since masked stores are very slow on AMD processors.
	Label("partial")
	active := apply(VPBROADCASTD, mask)
	for i, result := range results {
		old := YMM()
		VMOVDQU(at(i), s.part(old, s[0]))
		VMOVDQU(s.part(blend(g.laneSigns(active, i*lanes, int(s[0])), result, old), s[0]), at(i))
	}
}

func storePredicate(s shape, results []vec, row, mask Mem) {
	signs, all := s.moveSigns(), GP32()
	signs(results[0], all)
	for i := 1; i < len(results); i++ {
		some := GP32()
		signs(results[i], some)
		SHLL(Imm(uint64(i*32/len(results))), some)
		ORL(some, all)
	}
	mergeBits(all, row, mask)
}
