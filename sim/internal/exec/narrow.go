package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

func quarterOf(t ptx.Type) fp.Quarter {
	if t == ptx.E4M3 || t == ptx.E4M3x2 {
		return fp.E4M3
	}
	return fp.E5M2
}

// convertNarrow reports whether a cvt is to or from one of the formats that only tensor cores compute with.
func (d *decoder) convertNarrow() bool {
	switch to := d.nextType(); {
	case d.has("pack"):
		d.packIntegers()
	case to == ptx.TF32:
		d.convertToTF32()
	case to == ptx.E4M3x2 || to == ptx.E5M2x2:
		d.convertToQuarters()
	case to == ptx.F16x2 && d.mentions("e4m3x2", "e5m2x2"):
		d.need("rn")
		to, from := d.takeType(to), d.takeType(ptx.E4M3x2, ptx.E5M2x2)
		form, q := halfForm{format: fp.Binary16, relu: d.has("relu")}, quarterOf(from)
		d.result(to, d.like(nil, nil, func(a, _, _ uint64) uint64 {
			return form.bits(q.Value(uint8(a>>8)))<<16 | form.bits(q.Value(uint8(a)))
		}, d.source(1, from)))
	default:
		return false
	}
	d.inst.Class = Convert
	return true
}

func (d *decoder) convertToTF32() {
	d.need("rna")
	to, from, finite := d.takeType(ptx.TF32), d.takeType(ptx.F32), d.has("satfinite")
	d.result(to, d.like(nil, nil, func(a, _, _ uint64) uint64 { return uint64(fp.TF32(uint32(a), finite)) }, d.source(1, from)))
}

func (d *decoder) convertToQuarters() {
	d.need("rn")
	d.need("satfinite")
	to, from, relu := d.takeType(ptx.E4M3x2, ptx.E5M2x2), d.takeType(ptx.F32, ptx.F16x2), d.has("relu")
	var high, low value
	if from == ptx.F32 {
		high, low = d.source(1, from), d.source(2, from)
	} else {
		pair := d.source(1, from)
		high, low = d.widenHalf(d.upperHalf(pair), from), d.widenHalf(pair, from)
	}
	convert := func(a uint64) uint64 {
		if relu && single(a) <= 0 {
			return 0
		}
		return uint64(quarterOf(to).Saturate(float64(single(a))))
	}
	d.result(to, d.like(nil, nil, func(a, b, _ uint64) uint64 { return convert(a)<<8 | convert(b) }, high, low))
}

// packIntegers is cvt.pack: two saturated numbers, below what is left of a third.
func (d *decoder) packIntegers() {
	d.need("sat")
	to, from := d.takeType(ptx.U16, ptx.S16, ptx.U8, ptx.S8, ptx.U4, ptx.S4, ptx.U2, ptx.S2), d.takeType(ptx.S32)
	size, rest := to.Bits(), d.word(0)
	if size < 16 {
		rest = d.source(3, d.takeType(ptx.B32))
	}
	field := func(a uint64) uint64 { return uint64(clampTo(int64(int32(a)), size, to.Signed())) & ones(size) }
	d.result(ptx.B32, d.like(nil, nil, func(a, b, c uint64) uint64 { return (c<<size|field(a))<<size | field(b) }, d.source(1, from), d.source(2, from), rest))
}

// clampTo saturates to an integer of up to 32 bits.
func clampTo(x int64, size int, signed bool) int64 {
	if signed {
		return min(max(x, -1<<(size-1)), 1<<(size-1)-1)
	}
	return min(max(x, 0), 1<<size-1)
}
