package exec

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
)

// StepFunc does the work of a step that has no vector routine, for all the context's warps.
type StepFunc func(*Step, *Context)

// OnLanes returns a step that applies f to each active lane, whatever the widths of its operands.
func OnLanes(f scalar.Func) StepFunc {
	return func(s *Step, c *Context) {
		for _, m := range c.Active() {
			for lane := range lanes.Each(m.Mask) {
				c.Put(&s.D, m, lane, f(c.Get(&s.A, m, lane), c.Get(&s.B, m, lane), c.Get(&s.C, m, lane)))
			}
		}
	}
}

// OnRows is OnLanes with a tighter loop, for operands that all have one width.
func OnRows(f scalar.Func, width lanes.Width) StepFunc {
	switch width {
	case lanes.Word:
		return func(s *Step, c *Context) {
			for _, m := range c.Active() {
				applyRows(f, m.Mask, c.Words(&s.D, m), c.Words(&s.A, m), c.Words(&s.B, m), c.Words(&s.C, m))
			}
		}
	case lanes.Double:
		return func(s *Step, c *Context) {
			for _, m := range c.Active() {
				applyRows(f, m.Mask, c.Doubles(&s.D, m), c.Doubles(&s.A, m), c.Doubles(&s.B, m), c.Doubles(&s.C, m))
			}
		}
	default:
		return OnLanes(f)
	}
}

func applyRows[L uint32 | uint64](f scalar.Func, mask uint32, d, a, b, c *[lanes.WarpSize]L) {
	for ; mask != 0; mask &= mask - 1 {
		lane := bits.TrailingZeros32(mask) & 31
		d[lane] = L(f(uint64(a[lane]), uint64(b[lane]), uint64(c[lane])))
	}
}

// TruthTable is a function of two bits. Its result for a and b is bit a + 2*b.
type TruthTable uint8

// TruthTableOf tabulates a function of up to two bits.
func TruthTableOf(f scalar.Func) (table TruthTable) {
	for row := range uint64(4) {
		table |= TruthTable(f(row&1, row>>1, row>>1)&1) << row
	}
	return table
}

// Terms writes the function as the XOR of some of 1, a, b and a&b. Each result is all ones if it has that term.
func (t TruthTable) Terms() (ofOne, ofA, ofB, ofBoth uint32) {
	row := func(i int) uint32 { return -uint32(t >> i & 1) }
	return row(0), row(0) ^ row(1), row(0) ^ row(2), row(0) ^ row(1) ^ row(2) ^ row(3)
}

// OnPredicates applies a function of up to two bits to whole predicates at once.
func OnPredicates(table TruthTable) StepFunc {
	ofOne, ofA, ofB, ofBoth := table.Terms()
	return func(s *Step, c *Context) {
		out := c.Rows(&s.D)
		first := c.Rows(&s.A)
		second := c.Rows(&s.B)
		for _, m := range c.Active() {
			d := out.Bits(m)
			a := *first.Bits(m)
			b := *second.Bits(m)
			result := ofOne ^ a&ofA ^ b&(ofB^a&ofBoth)
			*d ^= (*d ^ result) & m.Mask
		}
	}
}

// Permute is the portable equal of lanes.Permute32.
func Permute(s *Step, c *Context) {
	for _, m := range c.Active() {
		data, from, out := *c.Words(&s.A, m), c.Words(&s.B, m), c.Words(&s.D, m)
		for lane := range lanes.Each(m.Mask) {
			source := from[lane] & 31
			out[lane] = data[source] & -(m.Mask >> source & 1)
		}
	}
}

// PerLane is the most general step, for operations with many operands or results.
func PerLane(f func(s *Step, c *Context, m lanes.Member, lane int)) StepFunc {
	return func(s *Step, c *Context) {
		for _, m := range c.Active() {
			for lane := range lanes.Each(m.Mask) {
				f(s, c, m, lane)
			}
		}
	}
}
