package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func (g *generator) memory() {
	g.resolver("resolve32", word)
	g.resolver("resolve64", double)
	stepper(word)
	stepper(double)
	g.mover(mover{name: "prefetch"})
	for _, m := range []mover{
		{name: "loadU8", size: 1, read: MOVBLZX, widen: VPMOVZXBD},
		{name: "loadS8", size: 1, read: MOVBLSX, widen: VPMOVSXBD},
		{name: "loadU16", size: 2, read: MOVWLZX, widen: VPMOVZXWD},
		{name: "loadS16", size: 2, read: MOVWLSX, widen: VPMOVSXWD},
		{name: "load32", size: 4, read: MOVL},
		{name: "load64", size: 8, read: MOVQ},
		{name: "store8", size: 1}, {name: "store16", size: 2}, {name: "store32", size: 4}, {name: "store64", size: 8},
	} {
		g.mover(m)
		g.direct("At32", m, word, 1)
		g.direct("At64", m, double, 1)
		if m.size >= 4 {
			g.direct("AtIndex", m, word, m.size)
		}
	}
}

func (g *generator) resolver(name string, w width) {
	begin(name, "func(ref, warpSet, spread *byte)")
	warpSet := pointerArgument("warpSet")
	spread := Mem{Base: pointerArgument("spread")}
	address := locate(Mem{Base: pointerArgument("ref")}, warpSet)
	out := GP64()
	LEAQ(spread.Offset(spreadOffsets), out)
	delta := apply(w.broadcast(), spread.Offset(spreadDelta))
	low := fetch(g.splat32(math.MaxUint32))
	high := zero()
	union := zero()
	overflow := zero()

	warp := func(row Mem, active vec) {
		for first := 0; first < 32; first += 8 {
			var offsets, upper vec
			if w == word {
				offsets = apply(VPADDD, row.Offset(4*first), delta)
			} else {
				a := apply(VPADDQ, row.Offset(8*first), delta)
				b := apply(VPADDQ, row.Offset(8*first+32), delta)
				// Unless it is to be masked, the order of the upper words does not matter.
				offsets = packWords(lowWords, a, b)
				upper = apply(VSHUFPS, Imm(highWords), b, a)
				if active != nil {
					upper = apply(VPERMQ, Imm(inLaneOrder), upper)
				}
			}
			VMOVDQU(offsets, Mem{Base: out, Disp: 4 * first})
			forLow := offsets
			if active != nil {
				keep := apply(VPSRAD, Imm(31), g.laneSigns(active, first, 4))
				forLow = or(g.not(keep), offsets)
				offsets = and(keep, offsets)
				if upper != nil {
					upper = and(keep, upper)
				}
			}
			VPMINUD(forLow, low, low)
			VPMAXUD(offsets, high, high)
			VPOR(offsets, union, union)
			if upper != nil {
				VPOR(upper, overflow, overflow)
			}
		}
		ADDQ(U32(128), out)
	}
	eachMember(warpSet, func(member Register, mask Mem) {
		row := address.row(member)
		jumpIfPartial(mask)
		warp(row, nil)
		JMP(LabelRef("next"))
		Label("partial")
		warp(row, apply(VPBROADCASTD, mask))
	})
	reduce(VPMINUD, low, spread.Offset(spreadLow))
	reduce(VPMAXUD, high, spread.Offset(spreadHigh))
	reduce(three(VPOR), union, spread.Offset(spreadUnion))
	reduce(three(VPOR), overflow, spread.Offset(spreadOverflow))
	end()
}

func reduce(combine func(...Op), v vec, to Mem) {
	parts, shuffled := halves(v), XMM()
	combine(parts[0], parts[1], parts[1])
	for _, order := range []uint64{0x4e, 0xb1} {
		VPSHUFD(Imm(order), parts[1], shuffled)
		combine(shuffled, parts[1], parts[1])
	}
	VMOVD(parts[1], to)
}

// mover describes a load, or a store if read is nil, or a prefetch if it has no size.
type mover struct {
	name  string
	size  int
	read  func(from, to Op)
	widen func(...Op) // eight narrow elements to eight words
}

func (m mover) laneBytes() int { return max(m.size, 4) }

// one moves a single lane.
func (m mover) one(memory, lane Mem) {
	if m.size == 0 {
		PREFETCHT0(memory)
		return
	}
	value := GP64()
	whole, move := value.As32(), MOVL
	if m.size == 8 {
		whole, move = value, MOVQ
	}
	if m.read != nil {
		m.read(memory, whole)
		move(whole, lane)
		return
	}
	move(lane, whole)
	switch m.size {
	case 1:
		MOVB(value.As8(), memory)
	case 2:
		MOVW(value.As16(), memory)
	default:
		move(whole, memory)
	}
}

// run moves lanes whose elements are consecutive.
func (m mover) run(memory, lanes Mem, count int) {
	for at := 0; at < count*m.laneBytes(); at += 32 {
		switch {
		case m.read == nil:
			VMOVDQU(fetch(lanes.Offset(at)), memory.Offset(at))
		case m.widen != nil:
			VMOVDQU(apply(m.widen, memory.Offset(at/4*m.size)), lanes.Offset(at))
		default:
			VMOVDQU(fetch(memory.Offset(at)), lanes.Offset(at))
		}
	}
}

// broadcast loads one element into some lanes.
func (m mover) broadcast(memory, lanes Mem, count int) {
	value := apply(width(m.size).broadcast(), memory)
	for at := 0; at < count*m.size; at += 32 {
		VMOVDQU(value, lanes.Offset(at))
	}
}

func (w width) broadcast() func(...Op) {
	if w == double {
		return VPBROADCASTQ
	}
	return VPBROADCASTD
}

// mover uses scalar moves for irregular lanes: the gather instructions are no
// faster on AMD processors, and far slower on Intel's since their microcode fixes.
func (g *generator) mover(m mover) {
	begin(m.name, "func(ref, warpSet, spread, low *byte)")
	warpSet := pointerArgument("warpSet")
	offsets := pointerArgument("spread")
	origin := pointerArgument("low")
	data := locate(Mem{Base: pointerArgument("ref")}, warpSet)
	lowest := GP64()
	MOVL(Mem{Base: offsets, Disp: spreadLow}, lowest.As32())
	SUBQ(lowest, origin)
	span := GP32()
	MOVL(Mem{Base: offsets, Disp: spreadHigh}, span)
	SUBL(lowest.As32(), span)
	SUBQ(U32(128-spreadOffsets), offsets)
	element := indexed(origin)

	eachMember(warpSet, func(member Register, mask Mem) {
		ADDQ(U32(128), offsets)
		row := data.row(member)
		jumpIfPartial(mask)
		if m.read != nil && m.size >= 4 {
			TESTL(span, span)
			JNZ(LabelRef("several"))
			m.broadcast(element(Mem{Base: offsets}), row, 32)
			JMP(LabelRef("next"))
			Label("several")
		}
		for first := 0; first < 32; first += 8 {
			g.moveEight(m, first, Mem{Base: offsets, Disp: 4 * first}, row.Offset(first*m.laneBytes()), element)
		}
		JMP(LabelRef("next"))

		Label("partial")
		eachLane(mask, "lane", func(lane Register) {
			m.one(element(Mem{Base: offsets, Index: lane, Scale: 4}), row.Idx(lane, uint8(m.laneBytes())))
		})
	})
	end()
}

// indexed returns how to find the element at an offset that is in memory.
func indexed(origin Register) func(offset Mem) Mem {
	return func(offset Mem) Mem {
		index := GP64()
		MOVL(offset, index.As32())
		return Mem{Base: origin, Index: index, Scale: 1}
	}
}

func (g *generator) moveEight(m mover, first int, offsets, lanes Mem, element func(Mem) Mem) {
	label := func(name string) string { return fmt.Sprint(name, first) }
	pattern := func(otherwise string, difference vec, move func(memory, lanes Mem, count int)) {
		VPTEST(difference, difference)
		JNZ(LabelRef(label(otherwise)))
		move(element(offsets), lanes, 8)
		JMP(LabelRef(label("moved")))
		Label(label(otherwise))
	}
	if m.read != nil || m.size >= 4 {
		strides := apply(VPSUBD, apply(VPBROADCASTD, offsets), fetch(offsets))
		consecutive := g.table(fmt.Sprint("steps", m.size), 8, func(i int) uint32 { return uint32(i * m.size) })
		pattern("scattered", xor(consecutive, strides), m.run)
		if m.read != nil && m.size >= 4 {
			pattern("distinct", strides, m.broadcast)
		}
	}
	for i := range 8 {
		m.one(element(offsets.Offset(4*i)), lanes.Offset(i*m.laneBytes()))
	}
	Label(label("moved"))
}
