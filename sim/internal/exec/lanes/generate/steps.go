package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// stepper writes a lanes.Stepper.
func stepper(w width) {
	begin(fmt.Sprint("steps", 8*w), fmt.Sprintf("func(row *[32]uint%d, size uint%[1]d) (follows, repeats uint32)", 8*w))
	row := Mem{Base: pointerArgument("row")}
	scalar := XMM()
	lanes := 32 / int(w)
	subtract, equal := VPSUBD, VPCMPEQD
	if w == double {
		subtract, equal = VPSUBQ, VPCMPEQQ
		VMOVQ(Load(Param("size"), GP64()), scalar)
	} else {
		VMOVD(Load(Param("size"), GP32()), scalar)
	}
	steps := [...]vec{apply(w.broadcast(), scalar), zero()}
	found := [...]Register{GP32(), GP32()}
	for i := range found {
		XORL(found[i], found[i])
	}
	for group := 0; group < 32; group += lanes {
		first := max(group, 1) // lane 0 has none before it, so the first two vectors overlap
		difference := apply(subtract, row.Offset((first-1)*int(w)), fetch(row.Offset(first*int(w))))
		for i := range found {
			some := GP32()
			shape{w}.moveSigns()(apply(equal, steps[i], difference), some)
			SHLL(Imm(uint64(first)), some)
			ORL(some, found[i])
		}
	}
	Store(found[0], Return("follows"))
	Store(found[1], Return("repeats"))
	end()
}
