package codegen

import (
	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

func floatRecipes() map[lanes.Operation]recipe {
	all := map[lanes.Operation]recipe{
		lanes.FmaDownF32:       {fused(x86.VFMADD231PS), makesNaNs, roundDown},
		lanes.FmaUpF32:         {fused(x86.VFMADD231PS), makesNaNs, roundUp},
		lanes.FmaTowardZeroF32: {fused(x86.VFMADD231PS), makesNaNs, roundZero},
		lanes.FlushF32:         {compute: flush, nans: passesNaNs},
		lanes.SaturateF32:      {compute: saturate, nans: ignoresNaNs},
		lanes.F32ToS32:         {compute: truncateToInteger, nans: ignoresNaNs},
	}
	for operation, compute := range map[lanes.Operation]formula{
		lanes.AddF32: one(x86.VADDPS), lanes.SubF32: one(x86.VSUBPS), lanes.MulF32: one(x86.VMULPS), lanes.DivF32: one(x86.VDIVPS),
		lanes.SqrtF32: one(x86.VSQRTPS), lanes.FmaF32: fused(x86.VFMADD231PS), lanes.Exp2F32: exp2,
		lanes.MinF32: extreme(x86.VMINPS, x86.VPOR), lanes.MaxF32: extreme(x86.VMAXPS, x86.VPAND),
		lanes.RintF32: integral(roundNearest), lanes.FloorF32: integral(roundDown), lanes.CeilF32: integral(roundUp), lanes.TruncF32: integral(roundZero),
	} {
		all[operation] = recipe{compute: compute, nans: makesNaNs}
	}
	for operation, compute := range map[lanes.Operation]formula{
		lanes.AddF64: one(x86.VADDPD), lanes.SubF64: one(x86.VSUBPD), lanes.MulF64: one(x86.VMULPD), lanes.DivF64: one(x86.VDIVPD),
		lanes.SqrtF64: one(x86.VSQRTPD), lanes.FmaF64: fused(x86.VFMADD231PD),
		lanes.S32ToF32: one(x86.VCVTDQ2PS), lanes.U32ToF32: unsignedToSingle, lanes.S32ToF64: one(x86.VCVTDQ2PD),
		lanes.F32ToF64: one(x86.VCVTPS2PD), lanes.F64ToF32: one(x86.VCVTPD2PS),
	} {
		all[operation] = recipe{compute: compute}
	}
	for predicate, operations := range map[int][2]lanes.Operation{
		equal: {lanes.EqualF32, lanes.EqualF64}, equalOrNaN: {lanes.EqualOrNaNF32, lanes.EqualOrNaNF64},
		notEqual: {lanes.NotEqualF32, lanes.NotEqualF64}, notEqualOrNaN: {lanes.NotEqualOrNaNF32, lanes.NotEqualOrNaNF64},
		less: {lanes.LessF32, lanes.LessF64}, lessOrNaN: {lanes.LessOrNaNF32, lanes.LessOrNaNF64},
		atMost: {lanes.AtMostF32, lanes.AtMostF64}, atMostOrNaN: {lanes.AtMostOrNaNF32, lanes.AtMostOrNaNF64},
		ordered: {lanes.OrderedF32, lanes.OrderedF64}, unordered: {lanes.UnorderedF32, lanes.UnorderedF64},
	} {
		for i, op := range [...]x86.Op{x86.VCMPPS, x86.VCMPPD} {
			compare := func(w vectorWriter, s []value) value { return w.compare(op, s[0], s[1], predicate) }
			all[operations[i]] = recipe{compute: compare, nans: ignoresNaNs}
		}
	}
	return all
}

// fused keeps the order a, b, c, in which the processor also picks among NaNs.
func fused(op x86.Op) formula {
	return func(w vectorWriter, s []value) value { return w.Update(op, s[2], s[0], s[1]) }
}

func integral(mode rounding) formula {
	return func(w vectorWriter, s []value) value { return w.immediate(x86.VROUNDPS, s[0], int(mode)) }
}

// extreme ignores one NaN. Taking both orders and merging them ranks -0 below +0.
func extreme(pick, merge x86.Op) formula {
	return func(w vectorWriter, s []value) value {
		both := w.apply(merge, w.apply(pick, s[0], s[1]), w.apply(pick, s[1], s[0]))
		return w.blend(w.isNaN(s[0]), s[1], w.blend(w.isNaN(s[1]), s[0], both))
	}
}

func flush(w vectorWriter, s []value) value {
	subnormal := w.apply(x86.VPCMPEQD, w.and(s[0], w.splat32(0x7f800000)), w.splat32(0))
	return w.apply(x86.VPANDN, w.immediate(x86.VPSRLD, subnormal, 1), s[0])
}

// saturate relies on the processor returning the second operand for a NaN, or for two zeros.
func saturate(w vectorWriter, s []value) value {
	return w.apply(x86.VMINPS, w.apply(x86.VMAXPS, s[0], w.single(0)), w.single(1))
}

// truncateToInteger saturates, and takes a NaN to 0. Out of range the processor gives the least integer.
func truncateToInteger(w vectorWriter, s []value) value {
	tooLarge := w.compare(x86.VCMPPS, s[0], w.single(1<<31), atLeast)
	return w.apply(x86.VPANDN, w.isNaN(s[0]), w.xor(tooLarge, w.apply(x86.VCVTTPS2DQ, s[0])))
}

func unsignedToSingle(w vectorWriter, s []value) value {
	low := w.apply(x86.VCVTDQ2PS, w.and(s[0], w.splat32(0xffff)))
	return w.Update(x86.VFMADD231PS, low, w.apply(x86.VCVTDQ2PS, w.immediate(x86.VPSRLD, s[0], 16)), w.single(1<<16))
}

// exp2 follows fp.Exp2 operation for operation.
func exp2(w vectorWriter, s []value) value {
	// With the bound as the first operand, a NaN passes through.
	x := w.apply(x86.VMAXPS, w.single(-fp.Exp2Limit), w.apply(x86.VMINPS, w.single(fp.Exp2Limit), s[0]))
	var results [2]value
	for i, half := range w.halves(x) {
		wide := w.apply(x86.VCVTPS2PD, half)
		whole := w.immediate(x86.VROUNDPD, wide, int(roundNearest))
		fraction := w.apply(x86.VSUBPD, wide, whole)
		series := fp.Exp2Series()
		sum := w.double(series[0])
		for _, coefficient := range series[1:] {
			sum = w.Update(x86.VFMADD213PD, sum, fraction, w.double(coefficient))
		}
		scale := w.immediate(x86.VPSLLQ, w.apply(x86.VADDPD, whole, w.double(1<<52+1023)), 52)
		results[i] = w.apply(x86.VCVTPD2PS, w.apply(x86.VMULPD, sum, scale))
	}
	return w.joined(results[0], results[1])
}

// halfRecipes leaves out the fused multiply-adds, which are too long to gain from being compiled.
func halfRecipes() map[lanes.Operation]recipe {
	all := map[lanes.Operation]recipe{
		lanes.F16ToF32: {nans: seesAndMakesNaNs, compute: func(w vectorWriter, s []value) value {
			low := w.and(s[0], w.splat32(0xffff))
			return w.apply(x86.VCVTPH2PS, w.immediate(x86.VPERMQ, w.apply(x86.VPACKUSDW, low, low), inLaneOrder))
		}},
		lanes.F32ToF16:  {nans: ignoresNaNs, compute: func(w vectorWriter, s []value) value { return w.apply(x86.VPMOVZXWD, w.toF16(s[0])) }},
		lanes.F32ToBF16: {nans: ignoresNaNs, compute: func(w vectorWriter, s []value) value { return w.toBF16(s[0]) }},
	}
	for _, k := range []struct {
		f16, bf16 lanes.Operation
		compute   formula
	}{
		{lanes.AddF16x2, lanes.AddBF16x2, one(x86.VADDPS)},
		{lanes.SubF16x2, lanes.SubBF16x2, one(x86.VSUBPS)},
		{lanes.MulF16x2, lanes.MulBF16x2, one(x86.VMULPS)},
		{lanes.MinF16x2, lanes.MinBF16x2, extreme(x86.VMINPS, x86.VPOR)},
		{lanes.MaxF16x2, lanes.MaxBF16x2, extreme(x86.VMAXPS, x86.VPAND)},
	} {
		all[k.f16] = recipe{compute: onF16Pairs(k.compute)}
		all[k.bf16] = recipe{compute: onBF16Pairs(k.compute)}
	}
	return all
}

// toF16 rounds eight singles into half a vector. The canonical NaN of one format gives that of the other.
func (w vectorWriter) toF16(v value) value {
	return w.immediate(x86.VCVTPS2PH, w.canonical(v), int(roundNearest))
}

// toBF16 rounds singles into the lower half of each word.
func (w vectorWriter) toBF16(v value) value {
	odd := w.and(w.immediate(x86.VPSRLD, v, 16), w.splat32(1))
	rounded := w.immediate(x86.VPSRLD, w.apply(x86.VPADDD, odd, w.apply(x86.VPADDD, v, w.splat32(0x7fff))), 16)
	return w.blend(w.isNaN(v), w.splat32(fp.NaN16), rounded)
}

// onF16Pairs and onBF16Pairs compute in single precision, which has enough digits that rounding twice does no harm.
func onF16Pairs(compute formula) formula {
	return func(w vectorWriter, s []value) value {
		a, b := w.halves(s[0]), w.halves(s[1])
		var results [2]value
		for i := range results {
			results[i] = w.toF16(compute(w, []value{w.apply(x86.VCVTPH2PS, a[i]), w.apply(x86.VCVTPH2PS, b[i])}))
		}
		return w.joined(results[0], results[1])
	}
}

func onBF16Pairs(compute formula) formula {
	return func(w vectorWriter, s []value) value {
		lower := w.toBF16(compute(w, []value{w.immediate(x86.VPSLLD, s[0], 16), w.immediate(x86.VPSLLD, s[1], 16)}))
		upper := w.toBF16(compute(w, []value{w.and(s[0], w.splat32(0xffff0000)), w.and(s[1], w.splat32(0xffff0000))}))
		return w.or(lower, w.immediate(x86.VPSLLD, upper, 16))
	}
}
