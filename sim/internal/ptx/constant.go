package ptx

import (
	"math"
	"strconv"
	"strings"
)

var precedence = map[string]int{"|": 1, "^": 2, "&": 3, "<<": 4, ">>": 4, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6}

// constant parses a literal, or an expression over integer literals.
func (l *lexer) constant() Operand { return l.binary(1) }

func (l *lexer) binary(lowest int) Operand {
	left := l.unary()
	for l.tok.kind == markToken && precedence[l.tok.text] >= lowest {
		operator := l.advance().text
		right := l.binary(precedence[operator] + 1)
		if left.Kind != IntegerOperand || right.Kind != IntegerOperand {
			l.fail("%q is supported only between integer constants", operator)
		}
		left.Bits = uint64(l.apply(operator, int64(left.Bits), int64(right.Bits)))
	}
	return left
}

func (l *lexer) apply(operator string, a, b int64) int64 {
	switch operator {
	case "|":
		return a | b
	case "^":
		return a ^ b
	case "&":
		return a & b
	case "<<":
		return a << uint64(b)
	case ">>":
		return a >> uint64(b)
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	}
	switch {
	case b == 0:
		l.fail("division by zero in a constant")
		return 0
	case operator == "/":
		return a / b
	default:
		return int64(uint64(a) % uint64(b))
	}
}

func (l *lexer) unary() Operand {
	defer l.nest()()
	switch {
	case l.accept("+"):
		return l.unary()
	case l.accept("-"):
		return negate(l.unary())
	case l.accept("~"):
		value := l.unary()
		value.Bits = ^value.Bits
		return value
	case l.accept("("):
		value := l.constant()
		l.expect(")")
		return value
	case l.tok.kind == nameToken && l.tok.text == "WARP_SZ":
		l.advance()
		return Operand{Kind: IntegerOperand, Bits: 32}
	case l.tok.kind != numberToken:
		l.expected("a number")
	}
	value, ok := literal(l.tok.text)
	if !ok {
		l.fail("%s is not a number that fits in 64 bits", l.tok)
	}
	l.advance()
	return value
}

func negate(value Operand) Operand {
	switch value.Kind {
	case SingleOperand:
		value.Bits ^= 1 << 31
	case DoubleOperand:
		value.Bits ^= 1 << 63
	default:
		value.Bits = -value.Bits
	}
	return value
}

func literal(text string) (Operand, bool) {
	text = strings.ToLower(text)
	switch {
	case strings.HasPrefix(text, "0f"):
		bits, err := strconv.ParseUint(text[2:], 16, 32)
		return Operand{Kind: SingleOperand, Bits: bits}, err == nil && len(text) == 10
	case strings.HasPrefix(text, "0d"):
		bits, err := strconv.ParseUint(text[2:], 16, 64)
		return Operand{Kind: DoubleOperand, Bits: bits}, err == nil && len(text) == 18
	case !strings.HasPrefix(text, "0x") && strings.ContainsAny(text, ".e"):
		value, err := strconv.ParseFloat(text, 64)
		return Operand{Kind: DoubleOperand, Bits: math.Float64bits(value)}, err == nil
	}
	bits, err := strconv.ParseUint(strings.TrimSuffix(text, "u"), 0, 64)
	return Operand{Kind: IntegerOperand, Bits: bits}, err == nil
}

func (l *lexer) integer() int64 {
	value := l.constant()
	if value.Kind != IntegerOperand {
		l.fail("expected an integer, found a floating-point number")
	}
	return int64(value.Bits)
}

// count parses one integer literal from 0 to limit.
func (l *lexer) count(what string, limit int64) int64 {
	line := l.tok.line
	value := l.unary()
	if value.Kind != IntegerOperand || value.Bits > uint64(limit) {
		l.failAt(line, "%s must be an integer from 0 to %d", what, limit)
		return 0
	}
	return int64(value.Bits)
}

// offset parses the "+4", "+-4" or "-4" that may follow a name.
func (l *lexer) offset() int64 {
	if l.is("+") || l.is("-") {
		return l.integer()
	}
	return 0
}

// Constant returns the bits of a literal when used as a value of type t. It is
// false where PTX does not allow that use.
func (o *Operand) Constant(t Type) (uint64, bool) {
	switch {
	case o.Kind == IntegerOperand && t == F32:
		return uint64(math.Float32bits(float32(int64(o.Bits)))), true
	case o.Kind == IntegerOperand && t == F64:
		return math.Float64bits(float64(int64(o.Bits))), true
	case o.Kind == IntegerOperand:
		return o.Bits, true
	case o.Kind == SingleOperand && t == F64:
		return math.Float64bits(float64(math.Float32frombits(uint32(o.Bits)))), true
	case o.Kind == DoubleOperand && (t == F32 || t == B32):
		return uint64(math.Float32bits(float32(math.Float64frombits(o.Bits)))), true
	case o.Kind == SingleOperand:
		return o.Bits, t.Bits() == 32
	case o.Kind == DoubleOperand:
		return o.Bits, t.Bits() == 64
	}
	return 0, false
}
