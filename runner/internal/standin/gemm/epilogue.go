package gemm

import (
	"math"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// Activation is a function that is applied to each element of the result.
type Activation uint8

// The activations. The gradients multiply by the derivative at what the forward pass left in Aux.
const (
	Identity Activation = iota
	ReLU
	GELU
	ReLUGradient
	GELUGradient
)

// Epilogue is what cuBLASLt can do to a product before it is stored. Null addresses are left out.
type Epilogue struct {
	// Bias has an element for each row.
	Bias       Matrix
	Activation Activation
	// Aux is the input of GELU, or has a bit for each positive input of ReLU. For ReLU its sizes are in bytes.
	Aux Matrix
	// These point to singles that multiply A, B, C and D.
	ScaleA, ScaleB, ScaleC, ScaleD uint64
}

// output is all that the code which stores a product depends on, apart from which arguments it has.
type output struct {
	Scale, C, D, Bias, Aux emit.Data
	Activation             Activation
	Triangle               Triangle
	RealDiagonal, Indirect bool
	// Run is how many adjacent elements of D can be stored at once.
	Run int
}

func (p *Product) output() output {
	e := &p.Epilogue
	o := output{
		Scale: p.Scale, C: p.C.Data, D: p.D.Data, Bias: e.Bias.Data, Aux: e.Aux.Data, Activation: e.Activation,
		Triangle: p.Triangle, RealDiagonal: p.RealDiagonal, Indirect: p.Indirect, Run: 1,
	}
	if p.Triangle == Whole {
		o.Run = min(p.widestAccess(p.D, p.M)/p.D.Data.Bytes(), 4)
	}
	return o
}

func (p *Product) passEpilogue(args *emit.Args) {
	args.Int("m", p.M)
	args.Int("n", p.N)
	p.Alpha.Pass(args, "alpha", p.Scale)
	p.D.pass(args, "d")
	if !p.Beta.Is(0) {
		p.Beta.Pass(args, "beta", p.Scale)
		p.C.pass(args, "c")
	}
	e := &p.Epilogue
	if e.Bias.Address != 0 {
		e.Bias.pass(args, "bias")
	}
	if e.Aux.Address != 0 {
		e.Aux.pass(args, "aux")
	}
	args.Optional("scale_a", e.ScaleA)
	args.Optional("scale_b", e.ScaleB)
	args.Optional("scale_c", e.ScaleC)
	args.Optional("scale_d", e.ScaleD)
}

// scaled multiplies a number by those of some optional factors that the kernel has.
func scaled(b *emit.Builder, n emit.Number, names ...string) emit.Number {
	for _, name := range names {
		if b.Has(name) {
			n = n.Mul(b.Param(name).At(0).Load(emit.Single, emit.Always))
		}
	}
	return n
}

// storer writes the epilogue of one kernel.
type storer struct {
	output
	sums
	b           *emit.Builder
	alpha, beta emit.Number
	rowInside   []emit.Value
	biases      []emit.Number
	c, d, aux   emit.Value // the starts of the matrices
}

func (o output) write(b *emit.Builder, member emit.Value, result sums) {
	s := &storer{output: o, sums: result, b: b, d: matrixParam(b, "d", member, o.Indirect)}
	s.alpha = scaled(b, standin.ScalarParam(b, "alpha", o.Scale), "scale_a", "scale_b")
	if b.Has("c") {
		s.beta, s.c = scaled(b, standin.ScalarParam(b, "beta", o.Scale), "scale_c"), matrixParam(b, "c", member, o.Indirect)
	}
	if b.Has("aux") {
		s.aux = matrixParam(b, "aux", member, false)
	}
	rowsLeft := b.Param("m").Sub(s.m)
	for _, row := range s.rows {
		s.rowInside = append(s.rowInside, b.Int(row).Less(rowsLeft))
	}
	if b.Has("bias") {
		bias := matrixParam(b, "bias", member, false).Element(s.m, o.Bias.Bytes())
		for i, row := range s.rows {
			s.biases = append(s.biases, bias.At(row*o.Bias.Bytes()).Load(o.Bias, s.rowInside[i]).To(o.Scale.Register()))
		}
	}
	for s.Run > 1 && (len(s.rows) < s.Run || s.rows[s.Run-1] != s.Run-1) {
		s.Run /= 2
	}
	for j, offset := range s.columns {
		column := s.n.Plus(offset)
		b.If(column.Less(b.Param("n")), func() { s.writeColumn(column, s.values[j]) })
	}
}

func (s *storer) inside(i int, column emit.Value) emit.Value {
	switch s.Triangle {
	case Lower:
		return s.rowInside[i].And(s.m.Plus(s.rows[i]).Compare("ge", column))
	case Upper:
		return s.rowInside[i].And(s.m.Plus(s.rows[i]).Compare("le", column))
	default:
		return s.rowInside[i]
	}
}

func (s *storer) writeColumn(column emit.Value, sums []emit.Number) {
	b := s.b
	results := make([]emit.Number, len(sums))
	for i, sum := range sums {
		results[i] = sum.To(s.Scale.Register()).Mul(s.alpha)
	}
	if s.c.Exists() {
		s.addC(column, results)
	}
	for i := range results {
		if s.biases != nil {
			results[i] = results[i].Add(s.biases[i])
		}
		if s.Activation != Identity {
			results[i].Re = s.activate(results[i].Re, s.m.Plus(s.rows[i]), column, s.rowInside[i])
		}
		if s.RealDiagonal {
			results[i] = results[i].Unless(s.m.Plus(s.rows[i]).Compare("eq", column), emit.Number{Re: results[i].Re})
		}
		results[i] = scaled(b, results[i], "scale_d")
	}
	d := s.d.Index(column, b.Param("d_pitch")).Element(s.m, s.D.Bytes())
	for i := 0; i < len(results); i += s.Run {
		d.At(s.rows[i]*s.D.Bytes()).Store(s.D, s.inside(i, column), results[i:][:s.Run]...)
	}
}

// addC does not read C if beta is zero, since it may then hold anything. All loads come first, so that they overlap.
func (s *storer) addC(column emit.Value, results []emit.Number) {
	c, wanted := s.c.Index(column, s.b.Param("c_pitch")).Element(s.m, s.C.Bytes()), s.beta.IsNotZero()
	olds := make([]emit.Number, len(results))
	for i, row := range s.rows {
		olds[i] = c.At(row*s.C.Bytes()).Load(s.C, s.rowInside[i].And(wanted))
	}
	for i, old := range olds {
		results[i] = results[i].Add(old.To(s.Scale.Register()).Mul(s.beta))
	}
}

func (s *storer) activate(x, row, column, inside emit.Value) emit.Value {
	b := s.b
	var aux emit.Value
	if s.aux.Exists() {
		aux = s.aux.Index(column, b.Param("aux_pitch"))
	}
	if s.Activation == GELU || s.Activation == GELUGradient {
		if s.Activation == GELUGradient {
			return x.Mul(geluDerivative(aux.Element(row, s.Aux.Bytes()).At(0).Load(s.Aux, inside).Re))
		}
		if aux.Exists() {
			aux.Element(row, s.Aux.Bytes()).At(0).Store(s.Aux, inside, emit.Number{Re: x})
		}
		return x.Mul(geluGate(x))
	}
	if !aux.Exists() {
		return x.Apply("max", x.Like(0))
	}
	word, bit := aux.Element(row.Over(32), 4).At(0), b.Int(1).Bitwise("shl", row.Modulo(32))
	if s.Activation == ReLUGradient {
		return word.LoadBits(emit.S32, 1, 4, inside)[0].And(bit).Compare("ne", b.Int(0)).Select(x, x.Like(0))
	}
	// Other threads have the other bits of the word.
	positive, others := x.Like(0).Less(x), bit.Bitwise("not")
	b.When(inside.And(positive), func() { b.Op("red.global.or.b32", word, bit) })
	b.When(inside.And(positive.Bitwise("not")), func() { b.Op("red.global.and.b32", word, others) })
	return positive.Select(x, x.Like(0))
}

// GELU is x (1 + tanh u) / 2 for u = geluScale (x + geluCubic x^3), the approximation that cuBLASLt documents.
const geluScale, geluCubic = math.Sqrt2 / math.SqrtPi, 0.044715

// geluGate is (1 + tanh u) / 2, which is 1 / (1 + e^-2u).
func geluGate(x emit.Value) emit.Value {
	exponent := x.Mul(x).MulAdd(x.Like(geluCubic), x.Like(1)).Mul(x).Mul(x.Like(-2 * geluScale * math.Log2E))
	return exponent.Apply("ex2.approx").Plus(1).Apply("rcp.approx")
}

func geluDerivative(x emit.Value) emit.Value {
	gate := geluGate(x)
	slope := x.Mul(x).MulAdd(x.Like(6*geluScale*geluCubic), x.Like(2*geluScale))
	return gate.Mul(x.Like(1).Sub(gate)).Mul(slope).MulAdd(x, gate)
}
