package exec

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// scalar is the definition of an operation for one lane. Sources arrive
// zero-extended, and the result is cut to the destination's width.
type scalar func(a, b, c uint64) uint64

func identity(a, _, _ uint64) uint64 { return a }

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// ones is a mask of the low n bits.
func ones(n int) uint64 { return 1<<n - 1 }

// signExtend reads the low n bits as a signed number.
func signExtend(x uint64, n int) int64 { return int64(x<<(64-n)) >> (64 - n) }

// executor returns a step that applies f to each active lane. Rows of one width get a tighter loop.
func (l *lowering) executor(f scalar, width lanes.Width, src []value) func(*Step, *Context) {
	uniform := true
	for _, v := range src {
		uniform = uniform && l.width(v) == width
	}
	switch {
	case uniform && width == lanes.Word:
		return func(s *Step, c *Context) {
			for _, m := range c.Active() {
				applyRows(f, m.Mask, c.Words(&s.D, m), c.Words(&s.A, m), c.Words(&s.B, m), c.Words(&s.C, m))
			}
		}
	case uniform && width == lanes.Double:
		return func(s *Step, c *Context) {
			for _, m := range c.Active() {
				applyRows(f, m.Mask, c.Doubles(&s.D, m), c.Doubles(&s.A, m), c.Doubles(&s.B, m), c.Doubles(&s.C, m))
			}
		}
	}
	return func(s *Step, c *Context) {
		for _, m := range c.Active() {
			for lane := range lanes.Each(m.Mask) {
				c.Put(&s.D, m, lane, f(c.Get(&s.A, m, lane), c.Get(&s.B, m, lane), c.Get(&s.C, m, lane)))
			}
		}
	}
}

func applyRows[L uint32 | uint64](f scalar, mask uint32, d, a, b, c *[lanes.WarpSize]L) {
	for ; mask != 0; mask &= mask - 1 {
		lane := bits.TrailingZeros32(mask) & 31
		d[lane] = L(f(uint64(a[lane]), uint64(b[lane]), uint64(c[lane])))
	}
}

// bitwise applies a function of up to two independent bits to whole predicates at once, by its truth table.
func bitwise(f scalar) func(*Step, *Context) {
	row := func(a, b uint64) uint32 { return -uint32(f(a, b, b) & 1) }
	neither, ofA, ofB := row(0, 0), row(0, 0)^row(1, 0), row(0, 0)^row(0, 1)
	ofBoth := row(1, 1) ^ neither ^ ofA ^ ofB
	return func(s *Step, c *Context) {
		out, first, second := c.Rows(&s.D), c.Rows(&s.A), c.Rows(&s.B)
		for _, m := range c.Active() {
			d, a, b := out.Bits(m), *first.Bits(m), *second.Bits(m)
			*d ^= (*d ^ neither ^ a&ofA ^ b&(ofB^a&ofBoth)) & m.Mask
		}
	}
}

// perLane is the most general step, for operations with many operands or results.
func perLane(f func(s *Step, c *Context, m lanes.Member, lane int)) func(*Step, *Context) {
	return func(s *Step, c *Context) {
		for _, m := range c.Active() {
			for lane := range lanes.Each(m.Mask) {
				f(s, c, m, lane)
			}
		}
	}
}
