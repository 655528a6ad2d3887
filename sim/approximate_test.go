package sim_test

import (
	"math"
	"testing"
)

func flushSingle(x float64) float64 { return pick(math.Abs(x) < 0x1p-126, math.Copysign(0, x), x) }

// near reports whether got is a single within an error of want. Zeros, infinities and NaNs must be exact.
func near(got, want, relative, absolute float64) bool {
	if identical(got, float64(float32(want))) {
		return true
	}
	return want != 0 && !math.IsInf(want, 0) && math.Abs(got-want) <= absolute+relative*math.Abs(want)
}

// inBothFlushModes tests an instruction as it is, and then with .ftz.
func inBothFlushModes(test func(modifier string, flush func(float64) float64)) {
	test("", func(x float64) float64 { return x })
	test(".ftz", flushSingle)
}

// The bounds are the manual's, or tighter.
func TestApproximationsAreWithinTheirDocumentedError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		exact              func(float64) float64
		relative, absolute float64
	}{
		"ex2":   {math.Exp2, 0x1p-22, 0x1p-149},
		"lg2":   {math.Log2, 0x1p-22, 0},
		"sin":   {math.Sin, 0, 0x1p-21},
		"cos":   {math.Cos, 0, 0x1p-21},
		"tanh":  {math.Tanh, 0x1p-20, 0},
		"rcp":   {func(x float64) float64 { return 1 / x }, 0x1p-23, 0x1p-149},
		"sqrt":  {math.Sqrt, 0x1p-23, 0},
		"rsqrt": {func(x float64) float64 { return 1 / math.Sqrt(x) }, math.Exp2(-22.9), 0},
	} {
		inBothFlushModes(func(modifier string, flush func(float64) float64) {
			testInstruction(t, name+".approx"+modifier+".f32", "f32 f32", func(in operands, bits uint64) bool {
				x, got := flush(valueOf(in[0], "f32")), valueOf(bits, "f32")
				if (name == "sin" || name == "cos") && math.Abs(x) > 100*math.Pi && !math.IsInf(x, 0) {
					return math.Abs(got) <= 1 // the manual promises no accuracy here
				}
				return near(got, flush(c.exact(x)), c.relative, c.absolute)
			})
		})
	}
}

func TestApproximateDivisionOverTheWholeRange(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"approx", "full"} {
		inBothFlushModes(func(modifier string, flush func(float64) float64) {
			testInstruction(t, "div."+kind+modifier+".f32", "f32 f32 f32", func(in operands, bits uint64) bool {
				a, b := flush(valueOf(in[0], "f32")), flush(valueOf(in[1], "f32"))
				want := flush(a / b)
				if kind == "approx" && math.Abs(b) > 0x1p126 {
					want = a * math.Copysign(0, b)
				}
				return near(valueOf(bits, "f32"), want, 0x1p-22, 0x1p-148)
			})
		})
	}
}

func TestCoarseApproximationsOfDoublesUseUpperWords(t *testing.T) {
	t.Parallel()
	flush := func(x float64) float64 { return pick(math.Abs(x) < 0x1p-1022, math.Copysign(0, x), x) }
	for name, exact := range map[string]func(float64) float64{
		"rcp":   func(x float64) float64 { return 1 / x },
		"rsqrt": func(x float64) float64 { return 1 / math.Sqrt(x) },
	} {
		testInstruction(t, name+".approx.ftz.f64", "f64 f64", func(in operands, bits uint64) bool {
			got, want := valueOf(bits, "f64"), flush(exact(flush(valueOf(in[0]>>32<<32, "f64"))))
			if math.IsNaN(want) {
				return bits == 0x7fffffff<<32
			}
			return uint32(bits) == 0 && (identical(got, want) || math.Abs(got/want-1) <= 0x1p-20)
		})
	}
}

func TestApproximationsOfHalves(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		instruction, typ string
		exact            func(float64) float64
	}{
		{"ex2.approx", "f16", math.Exp2},
		{"ex2.approx.ftz", "bf16", func(x float64) float64 { return flushSingle(math.Exp2(flushSingle(x))) }},
		{"tanh.approx", "f16", math.Tanh},
		{"tanh.approx", "bf16", math.Tanh},
	} {
		testInstruction(t, c.instruction+"."+c.typ+"x2", times(2, c.typ+"x2"), func(in operands, bits uint64) bool {
			for _, shift := range []int{0, 16} {
				got, want := halfValue(bits>>shift&0xffff, c.typ), c.exact(halfValue(in[0]>>shift&0xffff, c.typ))
				rounded := func(mode string) float64 { return halfValue(roundHalf(want, c.typ, mode), c.typ) }
				if !identical(got, rounded("rm")) && !identical(got, rounded("rp")) {
					return false
				}
			}
			return true
		})
	}
}
