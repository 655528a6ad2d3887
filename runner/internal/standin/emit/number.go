package emit

// Number is a real or a complex value. Im does not exist in a real one, and costs no instructions.
type Number struct{ Re, Im Value }

// Zero returns new registers for a sum of some type.
func (b *Builder) Zero(d Data) Number {
	zero := b.Constant(d.Register(), 0)
	if d.IsComplex() {
		return Number{zero.Copy(), zero.Copy()}
	}
	return Number{Re: zero.Copy()}
}

// Map applies a function to each part.
func (n Number) Map(f func(Value) Value) Number {
	if n.Im.Exists() {
		return Number{f(n.Re), f(n.Im)}
	}
	return Number{Re: f(n.Re)}
}

// Parts are the one or two values.
func (n Number) Parts() Vector {
	if n.Im.Exists() {
		return Vector{n.Re, n.Im}
	}
	return Vector{n.Re}
}

func (n Number) imaginary() Value {
	if n.Im.Exists() {
		return n.Im
	}
	return n.Re.Like(0).Copy()
}

func (n Number) combine(m Number, f func(x, y Value) Value) Number {
	if n.Im.Exists() || m.Im.Exists() {
		return Number{f(n.Re, m.Re), f(n.imaginary(), m.imaginary())}
	}
	return Number{Re: f(n.Re, m.Re)}
}

// Add returns n + m.
func (n Number) Add(m Number) Number { return n.combine(m, Value.Add) }

// Sub returns n - m.
func (n Number) Sub(m Number) Number { return n.combine(m, Value.Sub) }

// Unless returns n, or another number where a condition holds.
func (n Number) Unless(condition Value, other Number) Number {
	return other.combine(n, condition.Select)
}

// To converts both parts.
func (n Number) To(t Type) Number { return n.Map(func(v Value) Value { return v.To(t) }) }

// Conjugate negates the imaginary part.
func (n Number) Conjugate() Number {
	if n.Im.Exists() {
		n.Im = n.Im.Neg()
	}
	return n
}

// Mul returns n * m.
func (n Number) Mul(m Number) Number {
	switch {
	case !m.Im.Exists():
		return n.Map(m.Re.Mul)
	case !n.Im.Exists():
		return m.Map(n.Re.Mul)
	default:
		return Number{n.Re.MulAdd(m.Re, n.Im.Mul(m.Im).Neg()), n.Re.MulAdd(m.Im, n.Im.Mul(m.Re))}
	}
}

// Div returns n / m. A complex m is scaled first, so that its square does not overflow.
func (n Number) Div(m Number) Number {
	if m.Im.Exists() {
		scale := Number{Re: m.Re.Apply("abs").Apply("max", m.Im.Apply("abs"))}
		unit := m.Div(scale).Conjugate()
		n, m = n.Mul(unit), Number{Re: m.Mul(unit).Re}
	}
	return n.Map(func(part Value) Value { return part.Div(m.Re) })
}

// Accumulate adds x * y to registers. Either all three are complex or none is.
func (n Number) Accumulate(x, y Number) {
	n.Re.Accumulate(x.Re, y.Re)
	if n.Im.Exists() {
		n.Re.Accumulate(x.Im.Neg(), y.Im)
		n.Im.Accumulate(x.Re, y.Im)
		n.Im.Accumulate(x.Im, y.Re)
	}
}

// Magnitude is |Re| + |Im|, which BLAS takes for the size of a number.
func (n Number) Magnitude() Value {
	n = n.Map(func(part Value) Value { return part.Apply("abs") })
	if n.Im.Exists() {
		return n.Re.Add(n.Im)
	}
	return n.Re
}

// IsNotZero gives a predicate, which also holds for a NaN.
func (n Number) IsNotZero() Value {
	return n.Magnitude().Compare(n.Re.choose("neu", "ne"), n.Re.Like(0))
}
