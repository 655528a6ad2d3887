package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// lessThan orders integers of a type that have been extended to fill their lanes.
func lessThan(t ptx.Type) func(a, b uint64) bool {
	flip := truth(t.Signed()) << (laneBits(t) - 1)
	return func(a, b uint64) bool { return a^flip < b^flip }
}

func extremeOf(t ptx.Type, greatest bool) scalar {
	less := lessThan(t)
	return func(a, b, _ uint64) uint64 {
		if less(a, b) == greatest {
			return b
		}
		return a
	}
}

func (d *decoder) extreme(t ptx.Type, greatest bool, a, b value) value {
	routines := [2][2]lanes.Routine{{d.vector.MinU32, d.vector.MaxU32}, {d.vector.MinS32, d.vector.MaxS32}}
	return d.like(routines[truth(t.Signed())][truth(greatest)], nil, extremeOf(t, greatest), a, b)
}

func (d *decoder) integerExtreme(greatest bool) {
	d.inst.Class = IntMinMax
	t := d.takeType(integerTypes()...)
	d.result(t, d.extreme(t, greatest, d.number(1, t), d.number(2, t)))
}

func (d *decoder) integerSign(negate bool) {
	t := d.takeType(ptx.S16, ptx.S32, ptx.S64)
	if negate {
		d.result(t, d.subtract(d.constant(widthOf(t), 0), d.source(1, t)))
		return
	}
	d.result(t, d.like(d.vector.Abs32, nil, func(a, _, _ uint64) uint64 {
		x := signExtend(a, laneBits(t))
		return uint64(max(x, -x))
	}, d.number(1, t)))
}

func (d *decoder) absoluteDifference() {
	d.inst.Class = IntAdd
	t := d.takeType(integerTypes()...)
	a, b := d.number(1, t), d.number(2, t)
	d.result(t, d.add(d.subtract(d.extreme(t, true, a, b), d.extreme(t, false, a, b)), d.source(3, t)))
}

func (d *decoder) dotProduct(twoWay bool) {
	d.inst.Class = IntMad
	typeA, typeB := d.takeType(ptx.U32, ptx.S32), d.takeType(ptx.U32, ptx.S32)
	terms, skip := 4, 0
	if twoWay {
		terms, skip = 2, 2*int(truth(d.need("lo", "hi") == "hi"))
	}
	element := func(x uint64, t ptx.Type, size, i int) uint64 {
		if x >>= size * i; t.Signed() {
			return uint64(signExtend(x, size))
		}
		return x & ones(size)
	}
	d.result(ptx.B32, d.like(nil, nil, func(a, b, sum uint64) uint64 {
		for i := range terms {
			sum += element(a, typeA, 32/terms, i) * element(b, typeB, 8, skip+i)
		}
		return sum
	}, d.source(1, typeA), d.source(2, typeB), d.source(3, ptx.B32)))
}
