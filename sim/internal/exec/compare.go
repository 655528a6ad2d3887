package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// relation is a comparison, as the set of outcomes for which it holds.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
	unordered
)

func relationNamed(name string) relation {
	return map[string]relation{
		"lt": less, "le": less | equal, "eq": equal, "ne": less | greater, "gt": greater, "ge": greater | equal,
		"lo": less, "ls": less | equal, "hi": greater, "hs": greater | equal,
		"ltu": less | unordered, "leu": less | equal | unordered, "equ": equal | unordered,
		"neu": less | greater | unordered, "gtu": greater | unordered, "geu": greater | equal | unordered,
		"num": less | equal | greater, "nan": unordered,
	}[name]
}

func (r relation) mirrored() relation { return r&(equal|unordered) | r&less<<2 | r&greater>>2 }

// compareWith looks for a routine for the relation or, with the operands swapped, for its mirror image.
func (d *decoder) compareWith(r relation, routines map[relation][2]lanes.Routine, outcome func(a, b uint64) relation, a, b value) value {
	if _, direct := routines[r]; !direct {
		r, a, b = r.mirrored(), b, a
	}
	return d.compute(lanes.Bit, routines[r][truth(d.width(a) == lanes.Double)],
		func(a, b, _ uint64) uint64 { return truth(outcome(a, b)&r != 0) }, a, b)
}

func (d *decoder) compareIntegers(name string, t ptx.Type, a, b value) value {
	v := d.vector
	routines := map[relation][2]lanes.Routine{
		equal: {v.Equal32, v.Equal64}, less | greater: {v.NotEqual32, v.NotEqual64},
		greater: {v.GreaterU32, v.GreaterU64}, less | equal: {v.AtMostU32, v.AtMostU64},
	}
	if t.Signed() {
		routines[greater], routines[less|equal] = [2]lanes.Routine{v.GreaterS32, v.GreaterS64}, [2]lanes.Routine{v.AtMostS32, v.AtMostS64}
	}
	below := lessThan(t)
	return d.compareWith(relationNamed(name), routines, func(a, b uint64) relation {
		switch {
		case a == b:
			return equal
		case below(a, b):
			return less
		}
		return greater
	}, a, b)
}

func (d *decoder) compareFloats(name string, t ptx.Type, a, b value) value {
	v := d.vector
	routines := map[relation][2]lanes.Routine{
		equal: {v.EqualF32, v.EqualF64}, equal | unordered: {v.EqualOrNaNF32, v.EqualOrNaNF64},
		less: {v.LessF32, v.LessF64}, less | unordered: {v.LessOrNaNF32, v.LessOrNaNF64},
		less | equal: {v.AtMostF32, v.AtMostF64}, less | equal | unordered: {v.AtMostOrNaNF32, v.AtMostOrNaNF64},
		less | greater: {v.NotEqualF32, v.NotEqualF64}, less | greater | unordered: {v.NotEqualOrNaNF32, v.NotEqualOrNaNF64},
		less | equal | greater: {v.OrderedF32, v.OrderedF64}, unordered: {v.UnorderedF32, v.UnorderedF64},
	}
	return d.compareWith(relationNamed(name), routines, func(a, b uint64) relation {
		switch x, y := floatValue(a, t), floatValue(b, t); {
		case x == y:
			return equal
		case x < y:
			return less
		case x > y:
			return greater
		}
		return unordered
	}, a, b)
}

// comparison decodes what set and setp share. It returns the outcome, or for a packed
// pair the lower's and the upper's, and how to combine one with a third operand.
func (d *decoder) comparison() (outcomes []value, combine func(value) value) {
	switch t := d.takeType(append(registerTypes(), halfTypes()...)...); {
	case t.Float():
		f := d.floatSource(t, t != ptx.F64 && d.takeFlush())
		name := d.need("eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan")
		if outcomes = append(outcomes, d.compareFloats(name, f.t, f.input(1), f.input(2))); isHalf(t) && t.Bits() == 32 {
			outcomes = append(outcomes, d.compareFloats(name, f.t, f.widened(d.upperHalf(d.source(1, t))), f.widened(d.upperHalf(d.source(2, t)))))
		}
	case t.Signed():
		outcomes = append(outcomes, d.compareIntegers(d.need("eq", "ne", "lt", "le", "gt", "ge"), t, d.number(1, t), d.number(2, t)))
	default:
		outcomes = append(outcomes, d.compareIntegers(d.need("eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"), t, d.number(1, t), d.number(2, t)))
	}
	operation := d.oneOf("and", "or", "xor")
	return outcomes, func(v value) value {
		if operation == "" {
			return v
		}
		return d.combine(operation, v, d.source(3, ptx.Pred))
	}
}

func (d *decoder) setPredicate() {
	outcomes, combine := d.comparison()
	first, second := d.pair()
	result := combine(outcomes[0])
	if second != nil {
		if len(outcomes) == 1 {
			outcomes = append(outcomes, d.not(outcomes[0]))
		}
		d.write(second, ptx.Pred, combine(outcomes[1]))
	}
	d.write(first, ptx.Pred, result)
}

func (d *decoder) set() {
	t := d.takeType(append(halfTypes(), ptx.U32, ptx.S32, ptx.F32, ptx.U16, ptx.S16)...)
	outcomes, combine := d.comparison()
	yes := ones(32 / len(outcomes))
	if t == ptx.F32 {
		yes = singleBits(1)
	} else if isHalf(t) {
		yes = halfForm{format: formatOf(t)}.bits(1)
	}
	for i, outcome := range outcomes {
		outcomes[i] = d.choose(combine(outcome), d.word(yes), d.word(0))
	}
	if len(outcomes) == 2 {
		outcomes[0] = d.packHalves(outcomes[0], outcomes[1])
	}
	d.result(t, outcomes[0])
}

func (d *decoder) choose(condition, yes, no value) value {
	return d.like(d.vector.Select32, d.vector.Select64, func(a, b, c uint64) uint64 { return a&-c | b&(c-1) }, yes, no, condition)
}

func (d *decoder) selectByPredicate() {
	t := d.takeType(registerTypes()...)
	d.result(t, d.choose(d.source(3, ptx.Pred), d.source(1, t), d.source(2, t)))
}

func (d *decoder) selectBySign() {
	t, by := d.takeType(registerTypes()...), d.takeType(ptx.S32, ptx.F32)
	var notNegative value
	if by == ptx.F32 {
		notNegative = d.compareFloats("ge", by, d.floatSource(by, d.takeFlush()).input(3), d.word(0))
	} else {
		notNegative = d.compareIntegers("ge", by, d.source(3, by), d.word(0))
	}
	d.result(t, d.choose(notNegative, d.source(1, t), d.source(2, t)))
}
