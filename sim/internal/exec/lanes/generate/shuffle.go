package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// permute is D = A[B] across the lanes of each warp, for B below 32. A lane that is not active gives zero.
func (g *generator) permute() {
	operands, warpSet := g.beginRoutine("Permute32", 3)
	eachMember(warpSet, func(member Register, mask Mem) {
		var data [4]vec
		active := apply(VPBROADCASTD, mask)
		values := operands[1].row(member)
		indices := operands[2].row(member)
		for i := range data {
			data[i] = and(values.Offset(32*i), apply(VPSRAD, Imm(31), g.laneSigns(active, 8*i, 4)))
		}
		var results []vec
		for i := range data {
			from := fetch(indices.Offset(32 * i))
			odd := apply(VPSLLD, Imm(28), from)
			pair := func(first int) vec {
				return blend(odd, apply(VPERMD, data[first+1], from), apply(VPERMD, data[first], from))
			}
			results = append(results, blend(apply(VPSLLD, Imm(27), from), pair(2), pair(0)))
		}
		row := operands[0].row(member)
		jumpIfPartial(mask)
		storeWhole(uniform(word, 2), results, row)
		JMP(LabelRef("next"))
		Label("partial")
		g.storeSome(uniform(word, 2), results, row, mask)
	})
	RET()
}
