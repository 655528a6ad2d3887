package ptx

import (
	"math"
	"strconv"
	"strings"
)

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
	return Operand{Kind: IntegerOperand, Bits: bits, unsigned: strings.HasSuffix(text, "u") || bits > math.MaxInt64}, err == nil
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
