package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// tileProduct is D = C + A * B for every other column of an 8 by 8 tile of doubles, with every lane active.
// In each row, four lanes hold one row of A, of B transposed, or of those columns.
func (g *generator) tileProduct(name string, firstColumn int) {
	const rowBytes = 32
	operands, warpSet := g.beginRoutine(name, 4)
	eachMember(warpSet, func(member Register, _ Mem) {
		var columns [4]vec
		b := operands[2].row(member)
		for i := range columns {
			columns[i] = fetch(b.Offset((2*i + firstColumn) * rowBytes))
		}
		rows := transposed(columns)
		d := operands[0].row(member)
		a := operands[1].row(member)
		c := operands[3].row(member)
		for row := range 8 {
			sum := fetch(c.Offset(row * rowBytes))
			for k := range rows {
				VFMADD231PD(apply(VBROADCASTSD, a.Offset(row*rowBytes+8*k)), rows[k], sum)
			}
			VMOVDQU(sum, d.Offset(row*rowBytes))
		}
	})
	RET()
}

func transposed(v [4]vec) (t [4]vec) {
	const lowerHalves, upperHalves = 0x20, 0x31
	for i, interleave := range []func(...Op){VUNPCKLPD, VUNPCKHPD} {
		top := apply(interleave, v[1], v[0])
		bottom := apply(interleave, v[3], v[2])
		t[i], t[i+2] = apply(four(VPERM2F128), Imm(lowerHalves), bottom, top), apply(four(VPERM2F128), Imm(upperHalves), bottom, top)
	}
	return t
}

// accumulateTile writes a lanes.TileAccumulator.
func accumulateTile() {
	const rows, evenOrder = 8, 0xd8
	begin("accumulateTile", "func(sums *[32]uint32, a, b *float64, depth, strideA, strideB int)")
	sums := Mem{Base: pointerArgument("sums")}
	a := Mem{Base: pointerArgument("a")}
	b := Mem{Base: pointerArgument("b")}
	left := Load(Param("depth"), GP64())
	strideA := Load(Param("strideA"), GP64())
	strideB := Load(Param("strideB"), GP64())

	var totals [rows]vec
	for row := range totals {
		totals[row] = apply(VCVTPS2PD, sums.Offset(16*row))
	}
	Label("next")
	columns := apply(VPERMPD, Imm(evenOrder), apply(VUNPCKLPD, b.Offset(32), fetch(b)))
	for row, total := range totals {
		VFMADD231PD(apply(VBROADCASTSD, a.Offset(8*row)), columns, total)
	}
	LEAQ(a.Idx(strideA, 8), a.Base)
	LEAQ(b.Idx(strideB, 8), b.Base)
	DECQ(left)
	JNZ(LabelRef("next"))

	const unordered = 3
	canonicalNaN := XMM()
	VPXOR(canonicalNaN, canonicalNaN, canonicalNaN)
	VPCMPEQD(canonicalNaN, canonicalNaN, canonicalNaN)
	VPSRLD(Imm(1), canonicalNaN, canonicalNaN)
	for row, total := range totals {
		rounded, isNaN := XMM(), XMM()
		VCVTPD2PSY(total, rounded)
		VCMPPS(Imm(unordered), rounded, rounded, isNaN)
		VBLENDVPS(isNaN, canonicalNaN, rounded, rounded)
		VMOVUPS(rounded, sums.Offset(16*row))
	}
	end()
}
