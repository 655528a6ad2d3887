package sim_test

import (
	"math"
	"math/big"
	"strings"
	"testing"
)

// The oracle computes the exact result, and then checks the definition of rounding
// against the result's neighbours. Infinite and NaN operands go by the host's IEEE arithmetic.

func valueOf(bits uint64, typ string) float64 {
	if typ == "f32" {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func neighbour(x float64, typ string, direction int) float64 {
	if typ == "f32" {
		return float64(math.Nextafter32(float32(x), float32(math.Inf(direction))))
	}
	return math.Nextafter(x, math.Inf(direction))
}

func exactly(x float64) *big.Float { return new(big.Float).SetPrec(5000).SetFloat64(x) }

func identical(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

// isRounding reports whether got is a non-zero exact value, rounded in a mode.
func isRounding(got float64, exact *big.Float, typ, mode string) bool {
	if math.IsNaN(got) || math.Signbit(got) != exact.Signbit() {
		return false
	}
	if mode == "rz" {
		mode = pick(exact.Signbit(), "rp", "rm")
	}
	switch mode {
	case "rm":
		return exactly(got).Cmp(exact) <= 0 && exactly(neighbour(got, typ, +1)).Cmp(exact) > 0
	case "rp":
		return exactly(got).Cmp(exact) >= 0 && exactly(neighbour(got, typ, -1)).Cmp(exact) < 0
	}
	single, _ := exact.Float32()
	double, _ := exact.Float64()
	return got == pick(typ == "f32", float64(single), double)
}

type floatOperation struct {
	sources int
	sums    bool
	host    func(a, b, c float64) float64
	exact   func(z, a, b, c *big.Float) *big.Float
}

func (op floatOperation) accepts(a, b, c, got float64, typ, mode string) bool {
	host := op.host(a, b, c)
	for _, x := range []float64{a, b, c}[:op.sources] {
		if math.IsInf(x, 0) || math.IsNaN(x) || math.IsNaN(host) {
			return identical(got, host)
		}
	}
	exact := op.exact(exactly(0), exactly(a), exactly(pick(op.sources > 1, b, 0)), exactly(pick(op.sources > 2, c, 0)))
	if exact.IsInf() || exact.Sign() == 0 {
		// Terms that cancel give -0 when rounding down. That is the negation of rounding their negations to nearest.
		if mode == "rm" && op.sums {
			host = -op.host(-a, pick(op.sources == 3, b, -b), -c)
		}
		return identical(got, host)
	}
	return isRounding(got, exact, typ, mode)
}

func TestFloatArithmeticInEveryRounding(t *testing.T) {
	t.Parallel()
	for name, op := range map[string]floatOperation{
		"add":  {2, true, func(a, b, _ float64) float64 { return a + b }, func(z, a, b, _ *big.Float) *big.Float { return z.Add(a, b) }},
		"sub":  {2, true, func(a, b, _ float64) float64 { return a - b }, func(z, a, b, _ *big.Float) *big.Float { return z.Sub(a, b) }},
		"mul":  {2, false, func(a, b, _ float64) float64 { return a * b }, func(z, a, b, _ *big.Float) *big.Float { return z.Mul(a, b) }},
		"div":  {2, false, func(a, b, _ float64) float64 { return a / b }, func(z, a, b, _ *big.Float) *big.Float { return z.Quo(a, b) }},
		"fma":  {3, true, math.FMA, func(z, a, b, c *big.Float) *big.Float { return z.Add(z.Mul(a, b), c) }},
		"rcp":  {1, false, func(a, _, _ float64) float64 { return 1 / a }, func(z, a, _, _ *big.Float) *big.Float { return z.Quo(exactly(1), a) }},
		"sqrt": {1, false, func(a, _, _ float64) float64 { return math.Sqrt(a) }, func(z, a, _, _ *big.Float) *big.Float { return z.SetPrec(400).Sqrt(a).SetPrec(300) }},
	} {
		for _, typ := range []string{"f32", "f64"} {
			for _, mode := range []string{"rn", "rz", "rm", "rp"} {
				testInstruction(t, name+"."+mode+"."+typ, times(op.sources+1, typ), func(in operands, bits uint64) bool {
					got := valueOf(bits, typ)
					canonical := typ == "f64" || !math.IsNaN(got) || bits == 0x7fffffff
					return canonical && op.accepts(valueOf(in[0], typ), valueOf(in[1], typ), valueOf(in[2], typ), got, typ, mode)
				})
			}
		}
	}
}

func testFloats(t *testing.T, instruction, typ string, sources int, want func(a, b float64) float64) {
	t.Helper()
	testInstruction(t, instruction+"."+typ, times(sources+1, typ), func(in operands, got uint64) bool {
		return identical(valueOf(got, typ), want(valueOf(in[0], typ), valueOf(in[1], typ)))
	})
}

func TestFloatSelectionsAndModifiers(t *testing.T) {
	t.Parallel()
	ignoringNaN := func(f func(a, b float64) float64) func(a, b float64) float64 {
		return func(a, b float64) float64 { return pick(math.IsNaN(a), b, pick(math.IsNaN(b), a, f(a, b))) }
	}
	for _, typ := range []string{"f32", "f64"} {
		testFloats(t, "min", typ, 2, ignoringNaN(math.Min))
		testFloats(t, "max", typ, 2, ignoringNaN(math.Max))
		testFloats(t, "abs", typ, 1, func(a, _ float64) float64 { return math.Abs(a) })
		testFloats(t, "neg", typ, 1, func(a, _ float64) float64 { return -a })
		testFloats(t, "copysign", typ, 2, func(a, b float64) float64 { return math.Copysign(b, a) })
		testFloats(t, "cvt.sat."+typ, typ, 1, func(a, _ float64) float64 { return pick(a > 0, math.Min(a, 1), 0) })
		for name, holds := range map[string]string{
			"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "num": "<=>", "nan": "?",
			"equ": "=?", "neu": "<>?", "ltu": "<?", "leu": "<=?", "gtu": ">?", "geu": ">=?",
		} {
			testExactly(t, "setp."+name+"."+typ, "pred "+times(2, typ), func(in operands) uint64 {
				a, b := valueOf(in[0], typ), valueOf(in[1], typ)
				return truth(strings.Contains(holds, pick(a < b, "<", pick(a > b, ">", pick(a == b, "=", "?")))))
			})
		}
	}
	flush := func(x float64) float64 { return pick(math.Abs(x) < 0x1p-126, math.Copysign(0, x), x) }
	testFloats(t, "mul.ftz", "f32", 2, func(a, b float64) float64 { return flush(float64(float32(flush(a) * flush(b)))) })
}

func TestFloatConversions(t *testing.T) {
	t.Parallel()
	for mode, round := range map[string]func(float64) float64{"rn": math.RoundToEven, "rz": math.Trunc, "rm": math.Floor, "rp": math.Ceil} {
		for _, typ := range []string{"f32", "f64"} {
			testFloats(t, "cvt."+mode+"i."+typ, typ, 1, func(a, _ float64) float64 { return round(a) })
			for _, integer := range integerTypes() {
				testInstruction(t, "cvt."+mode+"."+typ+"."+integer, typ+" "+integer, func(in operands, got uint64) bool {
					return in[0] == 0 && got == 0 || isRounding(valueOf(got, typ), exactly(0).SetInt(unbounded(in[0], integer)), typ, mode)
				})
				testExactly(t, "cvt."+mode+"i."+integer+"."+typ, integer+" "+typ, func(in operands) uint64 {
					x := valueOf(in[0], typ)
					if math.IsNaN(x) {
						return truth(typ == "f64" || bitsOf(integer) == 64) << (bitsOf(integer) - 1)
					}
					whole, _ := exactly(round(max(min(x, 1e30), -1e30))).Int(nil)
					return wrapped(clamped(whole, integer))
				})
			}
		}
		testInstruction(t, "cvt."+mode+".f32.f64", "f32 f64", func(in operands, got uint64) bool {
			x := valueOf(in[0], "f64")
			return identical(x, valueOf(got, "f32")) || isRounding(valueOf(got, "f32"), exactly(x), "f32", mode)
		})
	}
	testInstruction(t, "cvt.f64.f32", "f64 f32", func(in operands, got uint64) bool { return identical(valueOf(got, "f64"), valueOf(in[0], "f32")) })
}
