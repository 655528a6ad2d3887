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

// shape is the widths of a routine's destination and sources. A routine with a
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

func (g *generator) routine(name string, s shape, compute body) {
	g.roundedRoutine(name, roundNearest, s, compute)
}

// wideningRoutine is a routine whose word sources are widened as they are fetched, which is cheaper than afterwards.
func (g *generator) wideningRoutine(name string, widen func(...Op), s shape, compute body) {
	g.widen = widen
	g.routine(name, s, compute)
	g.widen = nil
}

func (g *generator) roundedRoutine(name string, rounding uint32, s shape, compute body) {
	const defaultControl = 0x1f80
	operands, warpSet := g.beginRoutine(name, len(s))
	if rounding != roundNearest {
		VLDMXCSR(g.splat32(defaultControl | rounding<<13))
	}
	eachMemberByMask(warpSet, func(member Register) {
		rows := indexedRows(operands, member)
		results := g.computeWarp(s, rows[1:], compute)
		if s[0] == pred {
			MOVL(predicateBits(s, results), rows[0])
		} else {
			storeWhole(s, results, rows[0])
		}
	}, func(member Register, mask Mem) {
		jumpIfFew(mask, uint64(s.widest()/2), "few")
		rows := indexedRows(operands, member)
		results := g.computeWarp(s, rows[1:], compute)
		if s[0] == pred {
			mergeBits(predicateBits(s, results), rows[0], mask)
		} else {
			g.storeSome(s, results, rows[0], mask)
		}
		JMP(LabelRef("next"))
		Label("few")
		g.computeFew(s, operands, member, mask, compute)
	})
	if rounding != roundNearest {
		VLDMXCSR(g.splat32(defaultControl))
	}
	RET()
}

// beginRoutine starts a lanes.Routine. It ends with a plain return, since lanes.Run clears the upper halves of the vectors.
func (g *generator) beginRoutine(name string, count int) (operands []register, warpSet Register) {
	g.routines = append(g.routines, name)
	begin(unexported(name), "func(op, warpSet *byte)")
	op, warpSet := pointerArgument("op"), pointerArgument("warpSet")
	for i := range count {
		operands = append(operands, locate(Mem{Base: op, Disp: i * refSize}, warpSet))
	}
	return operands, warpSet
}

// entries writes the function that lists the routines' addresses.
func (g *generator) entries() {
	begin("listRoutines", "func(table *byte)")
	table := pointerArgument("table")
	for i, name := range g.routines {
		entry := GP64()
		LEAQ(NewDataAddr(Symbol{Name: "·" + unexported(name)}, 0), entry)
		MOVQ(entry, Mem{Base: table, Disp: 8 * i})
	}
	RET()
}

func (s shape) widest() int { return int(slices.Max(s)) }

// part is the piece of a vector that holds operands of width w.
func (s shape) part(v vec, w width) Register {
	if int(w) < s.widest() {
		return v.AsX()
	}
	return v
}

// source fetches a vector of operands that are not predicates.
func (g *generator) source(s shape, w width, from Mem) vec {
	if g.widen != nil && w == word {
		return apply(g.widen, from)
	}
	v := YMM()
	VMOVDQU(from, s.part(v, w))
	return v
}

func (g *generator) computeWarp(s shape, rows []Mem, compute body) []vec {
	var results []vec
	for first := 0; first < 32; first += 32 / s.widest() {
		values := make([]vec, len(rows))
		for i, w := range s[1:] {
			if w == pred {
				values[i] = g.laneSigns(apply(VPBROADCASTD, rows[i]), first, s.widest())
			} else {
				values[i] = g.source(s, w, rows[i].Offset(first*int(w)))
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
			values[i] = g.source(s, w, row.Idx(first, uint8(w)))
		}
	}
	result := compute(values)
	row := operands[0].row(member)
	if s[0] != pred {
		old := YMM()
		at := row.Idx(first, uint8(s[0]))
		VMOVDQU(at, s.part(old, s[0]))
		VMOVDQU(s.part(blend(signs(rest, s[0]), result, old), s[0]), at)
	}
	here := GP32()
	MOVL(U32(1<<lanes-1), here)
	SHLXL(first.As32(), here, here)
	ANDL(rest, here)
	if s[0] == pred {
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

func storeWhole(s shape, results []vec, row Mem) {
	for i, result := range results {
		VMOVDQU(s.part(result, s[0]), row.Offset(i*32/len(results)*int(s[0])))
	}
}

// storeSome blends and stores, since masked stores are very slow on AMD processors.
func (g *generator) storeSome(s shape, results []vec, row, mask Mem) {
	lanes := 32 / len(results)
	at := func(i int) Mem { return row.Offset(i * lanes * int(s[0])) }
	active := apply(VPBROADCASTD, mask)
	for i, result := range results {
		old := YMM()
		VMOVDQU(at(i), s.part(old, s[0]))
		VMOVDQU(s.part(blend(g.laneSigns(active, i*lanes, int(s[0])), result, old), s[0]), at(i))
	}
}

func predicateBits(s shape, results []vec) Register {
	signs, all := s.moveSigns(), GP32()
	signs(results[0], all)
	for i := 1; i < len(results); i++ {
		some := GP32()
		signs(results[i], some)
		SHLL(Imm(uint64(i*32/len(results))), some)
		ORL(some, all)
	}
	return all
}
