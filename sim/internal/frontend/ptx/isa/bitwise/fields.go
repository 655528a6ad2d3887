package bitwise

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// fieldBound is a position or a length of a bit field. The manual takes 8 bits of
// each; for 64-bit fields the hardware takes them all.
func fieldBound(x uint64, t ptx.Type) int {
	if t.Bits() == 32 {
		x &= 0xff
	}
	return int(min(x, 64))
}

func extractField(d *decode.Decoder) {
	t := d.TakeType(ptx.U32, ptx.U64, ptx.S32, ptx.S64)
	d.WriteResult(t, d.ComputeLike(nil, nil, func(a, b, c uint64) uint64 {
		position := fieldBound(b, t)
		length := fieldBound(c, t)
		if t.Signed() && length > 0 {
			return uint64(scalar.SignExtend(uint64(scalar.SignExtend(a, t.Bits())>>position), length))
		}
		return a >> position & scalar.Ones(length)
	}, d.Source(1, t), d.Source(2, ptx.U32), d.Source(3, ptx.U32)))
}

func insertField(d *decode.Decoder) {
	t := d.TakeType(ptx.B32, ptx.B64)
	result := d.Temporary(ir.WidthOf(t))
	d.Emit([]ir.Value{result}, []ir.Value{d.Source(1, t), d.Source(2, t), d.Source(3, ptx.U32), d.Source(4, ptx.U32)},
		exec.PerLane(func(s *exec.Step, c *exec.Context, m lanes.Member, lane int) {
			position := fieldBound(c.Get(&s.C, m, lane), t)
			field := scalar.Ones(fieldBound(c.Get(&s.Src[3], m, lane), t)) << position
			c.Put(&s.D, m, lane, c.Get(&s.B, m, lane)&^field|c.Get(&s.A, m, lane)<<position&field)
		}))
	d.WriteResult(t, result)
}

func permute(d *decode.Decoder) {
	t := d.TakeType(ptx.B32)
	// Each mode is four fixed selectors, chosen by the low bits of the third source.
	selectors, fixed := map[string][4]uint64{
		"f4e":  {0x3210, 0x4321, 0x5432, 0x6543},
		"b4e":  {0x5670, 0x6701, 0x7012, 0x0123},
		"rc8":  {0x0000, 0x1111, 0x2222, 0x3333},
		"ecl":  {0x3210, 0x3211, 0x3222, 0x3333},
		"ecr":  {0x0000, 0x1110, 0x2210, 0x3210},
		"rc16": {0x1010, 0x3232, 0x1010, 0x3232},
	}[d.TakeOneOf("f4e", "b4e", "rc8", "ecl", "ecr", "rc16")]
	d.WriteResult(t, d.ComputeLike(nil, nil, func(a, b, selector uint64) (result uint64) {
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
	}, d.Source(1, t), d.Source(2, t), d.Source(3, t)))
}

// takeBitCount takes .clamp or .wrap, and returns what that does to a position or a length.
func takeBitCount(d *decode.Decoder) func(uint64) int {
	if d.Need("clamp", "wrap") == "wrap" {
		return func(n uint64) int { return int(n & 31) }
	}
	return func(n uint64) int { return int(min(n, 32)) }
}

func makeMask(d *decode.Decoder) {
	t := d.TakeType(ptx.B32)
	count := takeBitCount(d)
	d.WriteResult(t, d.ComputeLike(nil, nil, func(a, b, _ uint64) uint64 { return scalar.Ones(count(b)) << count(a) }, d.Source(1, t), d.Source(2, t)))
}

func extendField(d *decode.Decoder) {
	t := d.TakeType(ptx.U32, ptx.S32)
	count := takeBitCount(d)
	d.WriteResult(t, d.ComputeLike(nil, nil, func(a, b, _ uint64) uint64 {
		return uint64(scalar.Field{Shift: 0, Size: count(b), Signed: t.Signed()}.Of(a))
	}, d.Source(1, t), d.Source(2, t)))
}

// findNthBit is fns: it counts set bits up or down from a base, which is itself the first or, if the count is 0, the only candidate.
func findNthBit(d *decode.Decoder) {
	t := d.TakeType(ptx.B32)
	d.WriteResult(t, d.ComputeLike(nil, nil, func(mask, base, c uint64) uint64 {
		count, step := int64(int32(c)), uint64(1)
		if count < 0 {
			count, step = -count, math.MaxUint64
		} else if count == 0 {
			count, step = 1, 32
		}
		for at := base; at < 32; at += step {
			count -= int64(mask >> at & 1)
			if count == 0 {
				return at
			}
		}
		return math.MaxUint32
	}, d.Source(1, t), d.Source(2, t), d.Source(3, t)))
}
