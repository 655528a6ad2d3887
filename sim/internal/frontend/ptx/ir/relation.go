package ir

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Relation is a comparison, as the set of outcomes for which it holds.
type Relation uint8

// The outcomes of comparing two numbers.
const (
	Less Relation = 1 << iota
	Equal
	Greater
	Unordered
)

var relations = map[string]Relation{
	"lt": Less, "le": Less | Equal, "eq": Equal, "ne": Less | Greater, "gt": Greater, "ge": Greater | Equal,
	"lo": Less, "ls": Less | Equal, "hi": Greater, "hs": Greater | Equal,
	"ltu": Less | Unordered, "leu": Less | Equal | Unordered, "equ": Equal | Unordered,
	"neu": Less | Greater | Unordered, "gtu": Greater | Unordered, "geu": Greater | Equal | Unordered,
	"num": Less | Equal | Greater, "nan": Unordered,
}

// RelationNamed returns the relation of a modifier such as lt.
func RelationNamed(name string) Relation { return relations[name] }

// mirrored is the relation with its operands swapped.
func (r Relation) mirrored() Relation { return r&(Equal|Unordered) | r&Less<<2 | r&Greater>>2 }

// comparisons has the routines for words and for doubles of each relation, or of its mirror image.
type comparisons map[Relation][2]lanes.Routine

func (bld Builder) compare(r Relation, routines comparisons, outcome func(a, b uint64) Relation, a, b Value) Value {
	if _, direct := routines[r]; !direct {
		r = r.mirrored()
		a, b = b, a
	}
	routine := routines[r][scalar.Truth(bld.Width(a) == lanes.Double)]
	return bld.Compute(lanes.Bit, routine, func(a, b, _ uint64) uint64 { return scalar.Truth(outcome(a, b)&r != 0) }, a, b)
}

// CompareIntegers returns whether a named relation holds between integers that have been extended to fill their lanes.
func (bld Builder) CompareIntegers(name string, t ptx.Type, a, b Value) Value {
	v := bld.Routines
	routines := comparisons{
		Equal: {v.Equal32, v.Equal64}, Less | Greater: {v.NotEqual32, v.NotEqual64},
		Greater: {v.GreaterU32, v.GreaterU64}, Less | Equal: {v.AtMostU32, v.AtMostU64},
	}
	if t.Signed() {
		routines[Greater] = [2]lanes.Routine{v.GreaterS32, v.GreaterS64}
		routines[Less|Equal] = [2]lanes.Routine{v.AtMostS32, v.AtMostS64}
	}
	below := scalar.LessThan(t)
	return bld.compare(RelationNamed(name), routines, func(a, b uint64) Relation {
		switch {
		case a == b:
			return Equal
		case below(a, b):
			return Less
		}
		return Greater
	}, a, b)
}

// CompareFloats returns whether a named relation holds between singles or doubles.
func (bld Builder) CompareFloats(name string, t ptx.Type, a, b Value) Value {
	v := bld.Routines
	routines := comparisons{
		Equal: {v.EqualF32, v.EqualF64}, Equal | Unordered: {v.EqualOrNaNF32, v.EqualOrNaNF64},
		Less: {v.LessF32, v.LessF64}, Less | Unordered: {v.LessOrNaNF32, v.LessOrNaNF64},
		Less | Equal: {v.AtMostF32, v.AtMostF64}, Less | Equal | Unordered: {v.AtMostOrNaNF32, v.AtMostOrNaNF64},
		Less | Greater: {v.NotEqualF32, v.NotEqualF64}, Less | Greater | Unordered: {v.NotEqualOrNaNF32, v.NotEqualOrNaNF64},
		Less | Equal | Greater: {v.OrderedF32, v.OrderedF64}, Unordered: {v.UnorderedF32, v.UnorderedF64},
	}
	return bld.compare(RelationNamed(name), routines, func(a, b uint64) Relation {
		switch x, y := scalar.FloatValue(a, t), scalar.FloatValue(b, t); {
		case x == y:
			return Equal
		case x < y:
			return Less
		case x > y:
			return Greater
		}
		return Unordered
	}, a, b)
}
