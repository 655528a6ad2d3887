package convert

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/float"
)

// QuarterOf is the format of an 8-bit type, or of each half of a pair.
func QuarterOf(t ptx.Type) fp.Quarter {
	if t == ptx.E4M3 || t == ptx.E4M3x2 {
		return fp.E4M3
	}
	return fp.E5M2
}

// convertNarrow reports whether a cvt is to or from one of the formats that only tensor cores compute with.
func convertNarrow(d *decode.Decoder) bool {
	switch to := d.NextType(); {
	case d.Take("pack"):
		packIntegers(d)
	case to == ptx.TF32:
		convertToTF32(d)
	case to == ptx.E4M3x2 || to == ptx.E5M2x2:
		convertToQuarters(d)
	case to == ptx.F16x2 && d.Mentions("e4m3x2", "e5m2x2"):
		d.Need("rn")
		to := d.TakeType(to)
		from := d.TakeType(ptx.E4M3x2, ptx.E5M2x2)
		form := float.HalfForm{Format: fp.Binary16, Relu: d.Take("relu")}
		q := QuarterOf(from)
		d.WriteResult(to, d.ComputeLike(nil, nil, func(a, _, _ uint64) uint64 {
			return form.Bits(q.Value(uint8(a>>8)))<<16 | form.Bits(q.Value(uint8(a)))
		}, d.Source(1, from)))
	default:
		return false
	}
	d.Inst.Class = exec.Convert
	return true
}

func convertToTF32(d *decode.Decoder) {
	d.Need("rna")
	to := d.TakeType(ptx.TF32)
	from := d.TakeType(ptx.F32)
	finite := d.Take("satfinite")
	d.WriteResult(to, d.ComputeLike(nil, nil, func(a, _, _ uint64) uint64 { return uint64(fp.TF32(uint32(a), finite)) }, d.Source(1, from)))
}

func convertToQuarters(d *decode.Decoder) {
	d.Need("rn")
	d.Need("satfinite")
	to := d.TakeType(ptx.E4M3x2, ptx.E5M2x2)
	from := d.TakeType(ptx.F32, ptx.F16x2)
	relu := d.Take("relu")
	var high, low ir.Value
	if from == ptx.F32 {
		high = d.Source(1, from)
		low = d.Source(2, from)
	} else {
		pair := d.Source(1, from)
		high = float.WidenHalf(d, d.UpperHalf(pair), from)
		low = float.WidenHalf(d, pair, from)
	}
	convert := func(a uint64) uint64 {
		if relu && scalar.Single(a) <= 0 {
			return 0
		}
		return uint64(QuarterOf(to).Saturate(float64(scalar.Single(a))))
	}
	d.WriteResult(to, d.ComputeLike(nil, nil, func(a, b, _ uint64) uint64 { return convert(a)<<8 | convert(b) }, high, low))
}

// packIntegers is cvt.pack: two saturated numbers, below what is left of a third.
func packIntegers(d *decode.Decoder) {
	d.Need("sat")
	to := d.TakeType(ptx.U16, ptx.S16, ptx.U8, ptx.S8, ptx.U4, ptx.S4, ptx.U2, ptx.S2)
	from := d.TakeType(ptx.S32)
	size := to.Bits()
	rest := d.Word(0)
	if size < 16 {
		rest = d.Source(3, d.TakeType(ptx.B32))
	}
	field := func(a uint64) uint64 {
		return uint64(scalar.ClampTo(int64(int32(a)), size, to.Signed())) & scalar.Ones(size)
	}
	d.WriteResult(ptx.B32, d.ComputeLike(nil, nil, func(a, b, c uint64) uint64 { return (c<<size|field(a))<<size | field(b) }, d.Source(1, from), d.Source(2, from), rest))
}
