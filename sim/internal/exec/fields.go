package exec

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// part is a field of a word, or of two.
type part struct {
	shift, size int
	signed      bool
}

func (p part) of(x uint64) int64 {
	if p.signed {
		return signExtend(x>>p.shift, p.size)
	}
	return int64(x >> p.shift & ones(p.size))
}

func (p part) into(x uint64, field int64) uint64 {
	return x&^(ones(p.size)<<p.shift) | uint64(field)&ones(p.size)<<p.shift
}

// fieldBound is a position or a length of a bit field. The manual takes 8 bits of
// each; for 64-bit fields the hardware takes them all.
func fieldBound(x uint64, t ptx.Type) int {
	if t.Bits() == 32 {
		x &= 0xff
	}
	return int(min(x, 64))
}

func (d *decoder) extractField() {
	t := d.takeType(ptx.U32, ptx.U64, ptx.S32, ptx.S64)
	d.result(t, d.like(nil, nil, func(a, b, c uint64) uint64 {
		position, length := fieldBound(b, t), fieldBound(c, t)
		if t.Signed() && length > 0 {
			return uint64(signExtend(uint64(signExtend(a, t.Bits())>>position), length))
		}
		return a >> position & ones(length)
	}, d.source(1, t), d.source(2, ptx.U32), d.source(3, ptx.U32)))
}

func (d *decoder) insertField() {
	t := d.takeType(ptx.B32, ptx.B64)
	result := d.temporary(widthOf(t))
	d.emit([]value{result}, []value{d.source(1, t), d.source(2, t), d.source(3, ptx.U32), d.source(4, ptx.U32)},
		perLane(func(s *Step, c *Context, m lanes.Member, lane int) {
			position := fieldBound(c.Get(&s.C, m, lane), t)
			field := ones(fieldBound(c.Get(&s.Src[3], m, lane), t)) << position
			c.Put(&s.D, m, lane, c.Get(&s.B, m, lane)&^field|c.Get(&s.A, m, lane)<<position&field)
		}))
	d.result(t, result)
}

func (d *decoder) permute() {
	t := d.takeType(ptx.B32)
	// Each mode is four fixed selectors, chosen by the low bits of the third source.
	selectors, fixed := map[string][4]uint64{
		"f4e":  {0x3210, 0x4321, 0x5432, 0x6543},
		"b4e":  {0x5670, 0x6701, 0x7012, 0x0123},
		"rc8":  {0x0000, 0x1111, 0x2222, 0x3333},
		"ecl":  {0x3210, 0x3211, 0x3222, 0x3333},
		"ecr":  {0x0000, 0x1110, 0x2210, 0x3210},
		"rc16": {0x1010, 0x3232, 0x1010, 0x3232},
	}[d.oneOf("f4e", "b4e", "rc8", "ecl", "ecr", "rc16")]
	d.result(t, d.like(nil, nil, func(a, b, selector uint64) (result uint64) {
		if fixed {
			selector = selectors[selector&3]
		}
		for i := range 4 {
			nibble := selector >> (4 * i)
			chosen := (b<<32 | a) >> (8 * (nibble & 7)) & 0xff
			if nibble&8 != 0 {
				chosen = chosen >> 7 * 0xff
			}
			result |= chosen << (8 * i)
		}
		return result
	}, d.source(1, t), d.source(2, t), d.source(3, t)))
}

// takeBitCount takes .clamp or .wrap, and returns what that does to a position or a length.
func (d *decoder) takeBitCount() func(uint64) int {
	if d.need("clamp", "wrap") == "wrap" {
		return func(n uint64) int { return int(n & 31) }
	}
	return func(n uint64) int { return int(min(n, 32)) }
}

func (d *decoder) makeMask() {
	t, count := d.takeType(ptx.B32), d.takeBitCount()
	d.result(t, d.like(nil, nil, func(a, b, _ uint64) uint64 { return ones(count(b)) << count(a) }, d.source(1, t), d.source(2, t)))
}

func (d *decoder) extendField() {
	t, count := d.takeType(ptx.U32, ptx.S32), d.takeBitCount()
	d.result(t, d.like(nil, nil, func(a, b, _ uint64) uint64 { return uint64(part{0, count(b), t.Signed()}.of(a)) }, d.source(1, t), d.source(2, t)))
}

// findNthBit is fns: it counts set bits up or down from a base, which is itself the first or, if the count is 0, the only candidate.
func (d *decoder) findNthBit() {
	t := d.takeType(ptx.B32)
	d.result(t, d.like(nil, nil, func(mask, base, c uint64) uint64 {
		count, step := int64(int32(c)), uint64(1)
		if count < 0 {
			count, step = -count, math.MaxUint64
		} else if count == 0 {
			count, step = 1, 32
		}
		for at := base; at < 32; at += step {
			if count -= int64(mask >> at & 1); count == 0 {
				return at
			}
		}
		return math.MaxUint32
	}, d.source(1, t), d.source(2, t), d.source(3, t)))
}
