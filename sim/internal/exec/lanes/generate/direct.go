package main

import (
	"fmt"
	"log"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// direct writes a lanes.Direct: a mover that checks each warp's addresses against a range as it goes.
type direct struct {
	*generator
	mover
	address           width
	scale             int // the bytes in a unit of address
	offsets           Mem
	wordDelta         GPVirtual // scalarDelta, where addresses are words
	scalarDelta, last Mem       // the arguments
	origin            Register
	delta, limit      vec
}

func (g *generator) direct(suffix string, m mover, address width, scale int) {
	begin(m.name+suffix, "func(op, warpSet *byte, scratch *[32]uint32, start *byte, delta, last uint64) int")
	op := pointerArgument("op")
	warpSet := pointerArgument("warpSet")
	d := direct{generator: g, mover: m, address: address, scale: scale, offsets: Mem{Base: pointerArgument("scratch")}, origin: pointerArgument("start")}
	d.scalarDelta = argument("delta")
	d.last = argument("last")
	if address == word {
		d.wordDelta = GP64()
		MOVQ(d.scalarDelta, d.wordDelta)
	}
	refs := Mem{Base: op}
	if m.read == nil {
		refs.Disp = refSize
	}
	data := locate(refs, warpSet)
	addresses := locate(refs.Offset(refSize), warpSet)
	d.delta = apply(d.address.broadcast(), d.scalarDelta)
	d.limit = apply(VPBROADCASTD, d.last)

	left := eachMember(warpSet, func(member Register, mask Mem) {
		row := addresses.row(member)
		jumpIfPartial(mask)
		if m.read != nil || m.size >= 4 {
			d.wholeWarp(row, func() Mem { return data.row(member) })
		}
		d.checkAll(row, mask)
		whole := data.row(member)
		for first := 0; first < 32; first += 8 {
			g.moveEight(m, first, d.offsets.Offset(4*first), whole.Offset(first*m.laneBytes()), indexed(d.origin))
		}
		JMP(LabelRef("next"))

		Label("partial")
		jumpIfFew(mask, 4, "few")
		d.checkAll(row, mask)
		JMP(LabelRef("checked"))
		Label("few")
		d.fewLanes(row, data.row(member), mask)
		Label("checked")
		some := data.row(member)
		eachLane(mask, "lane", func(lane Register) {
			m.one(indexed(d.origin)(d.offsets.Idx(lane, 4)), some.Idx(lane, uint8(m.laneBytes())))
		})
	})
	Store(left, ReturnIndex(0))
	end()
}

func argument(name string) Mem {
	b, err := Param(name).Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return b.Addr
}

// step is the size of an element in units of address.
func (d *direct) step() int { return d.size / d.scale }

func (d *direct) shift() Op { return Imm(uint64(bits.TrailingZeros(uint(d.scale)))) }

func (d *direct) element(offset Register) Mem {
	return Mem{Base: d.origin, Index: offset, Scale: uint8(d.scale)}
}

// fewLanes checks the active lanes one by one. Where giving up half way could lose no address, it moves them too.
func (d *direct) fewLanes(row, data, mask Mem) {
	atOnce := d.read == nil || d.laneBytes() != int(d.address)
	eachLane(mask, "check", func(lane Register) {
		if offset := d.checkOne(row.Idx(lane, uint8(d.address)), 0); atOnce {
			d.one(d.element(offset), data.Idx(lane, uint8(d.laneBytes())))
		} else {
			if d.scale > 1 {
				SHLL(d.shift(), offset.As32())
			}
			MOVL(offset.As32(), d.offsets.Idx(lane, 4))
		}
	})
	if atOnce {
		JMP(LabelRef("next"))
	}
}

// checkOne returns an address's offset. It gives up unless that is aligned, and is in the range with so many bytes after it.
func (d *direct) checkOne(address Mem, further int) GPVirtual {
	offset := GP64()
	if d.address == double {
		MOVQ(address, offset)
		ADDQ(d.scalarDelta, offset)
	} else {
		MOVL(address, offset.As32())
		ADDL(d.wordDelta.As32(), offset.As32())
	}
	CMPQ(offset, d.last)
	JA(LabelRef("done"))
	if further > 0 {
		last := GP64()
		LEAQ(Mem{Base: offset, Disp: further}, last)
		CMPQ(last, d.last)
		JA(LabelRef("done"))
	}
	if d.step() > 1 {
		TESTB(Imm(uint64(d.step()-1)), offset.As8())
		JNZ(LabelRef("done"))
	}
	return offset
}

// wholeWarp moves a full warp if, in each half of it, the addresses are consecutive or, for a load, all
// the same. Otherwise it falls through. Halves also serve the many blocks that are 16 threads wide.
func (d *direct) wholeWarp(row Mem, data func() Mem) {
	const half = 16
	span := GP32()
	halfBytes := half * int(d.address)
	MOVL(row.Offset(halfBytes-int(d.address)), span)
	SUBL(row, span)
	pattern := func(stride int, move func(memory, lanes Mem, count int)) {
		other := fmt.Sprint("notStride", stride)
		CMPL(span, U32((half-1)*stride))
		JNE(LabelRef(other))
		words, add := int(d.address)/4, VPADDD
		if d.address == double {
			add = VPADDQ
		}
		steps := d.table(fmt.Sprintf("strides%dof%d", stride, d.address), half*words, func(i int) uint32 { return uint32(i / words * stride * (1 - i%words)) })
		firsts := [...]vec{apply(d.address.broadcast(), row), apply(d.address.broadcast(), row.Offset(halfBytes))}
		differences := zero()
		for at := 0; at < 2*halfBytes; at += 32 {
			expected := firsts[at/halfBytes]
			if stride != 0 {
				expected = apply(add, steps.Offset(at%halfBytes), expected)
			}
			VPOR(xor(row.Offset(at), expected), differences, differences)
		}
		VPTEST(differences, differences)
		JNZ(LabelRef(other))
		offsets := [...]Register{d.checkOne(row, (half-1)*stride), d.checkOne(row.Offset(halfBytes), (half-1)*stride)}
		lanes := data()
		for i, offset := range offsets {
			move(d.element(offset), lanes.Offset(i*half*d.laneBytes()), half)
		}
		JMP(LabelRef("next"))
		Label(other)
	}
	pattern(d.step(), d.run)
	if d.read != nil && d.size >= 4 {
		pattern(0, d.broadcast)
	}
}

// checkAll stores every lane's offset in bytes, and gives up unless those of the active lanes are aligned and in the range.
func (d *direct) checkAll(row, mask Mem) {
	good := GP32()
	for first := 0; first < 32; first += 8 {
		var offsets, wrong vec
		if d.address == word {
			offsets = apply(VPADDD, row.Offset(4*first), d.delta)
		} else {
			a := apply(VPADDQ, row.Offset(8*first), d.delta)
			b := apply(VPADDQ, row.Offset(8*first+32), d.delta)
			offsets = packWords(lowWords, a, b)
			wrong = packWords(highWords, a, b)
		}
		inBytes, aligned := offsets, offsets
		if d.scale > 1 {
			inBytes = apply(VPSLLD, d.shift(), offsets)
		} else if d.size > 1 {
			aligned = and(d.splat32(-uint32(d.size)), offsets)
		}
		VMOVDQU(inBytes, d.offsets.Offset(4*first))
		// An offset that is right is not changed by aligning it or by limiting it.
		right := apply(VPMINUD, d.limit, aligned)
		if wrong != nil {
			right = or(wrong, xor(right, offsets))
			offsets = zero()
		}
		right = apply(VPCMPEQD, right, offsets)
		if first == 0 {
			VMOVMSKPS(right, good)
			continue
		}
		some := GP32()
		VMOVMSKPS(right, some)
		SHLL(Imm(uint64(first)), some)
		ORL(some, good)
	}
	ANDNL(mask, good, good)
	JNZ(LabelRef("done"))
}
