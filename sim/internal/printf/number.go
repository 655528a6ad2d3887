package printf

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func (c *conversion) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case c.has("+"):
		return "+"
	case c.has(" "):
		return " "
	}
	return ""
}

// cased puts a number in capitals if the kind of conversion is one.
func (c *conversion) cased(text string) string {
	if c.kind < 'a' {
		return strings.ToUpper(text)
	}
	return text
}

func withZeros(digits string, length int) string {
	return strings.Repeat("0", max(length-len(digits), 0)) + digits
}

// padNumber fills the width, with zeros between the prefix and the digits if the flags ask for them.
func (c *conversion) padNumber(prefix, digits string) string {
	if c.has("0") && !c.has("-") {
		digits = withZeros(digits, c.width-len(prefix))
	}
	return c.cased(c.pad(prefix + digits))
}

// padInteger is padNumber, except that a precision overrides the flag 0.
func (c *conversion) padInteger(prefix, digits string) string {
	if c.precision < 0 {
		return c.padNumber(prefix, digits)
	}
	return c.cased(c.pad(prefix + withZeros(digits, c.precision)))
}

func (c *conversion) integerBits() int {
	switch c.length {
	case "hh":
		return 8
	case "h":
		return 16
	case "":
		return 32
	}
	return 64
}

func (c *conversion) integer(bits uint64) string {
	spare := 64 - c.integerBits()
	magnitude, prefix, base := bits<<spare>>spare, "", 10
	switch c.kind {
	case 'd', 'i':
		signed := int64(bits<<spare) >> spare
		prefix = c.sign(signed < 0)
		if signed < 0 {
			magnitude = uint64(-signed)
		}
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	}
	digits := strconv.FormatUint(magnitude, base)
	if magnitude == 0 && c.precision == 0 {
		digits = ""
	}
	if c.has("#") && base == 8 && digits != "0" {
		digits = "0" + digits
	}
	if c.has("#") && base == 16 && magnitude != 0 {
		prefix = "0x"
	}
	return c.padInteger(prefix, digits)
}

func (c *conversion) pointer(address uint64) string {
	if address == 0 {
		return c.pad("(nil)")
	}
	return c.padInteger(c.sign(false)+"0x", strconv.FormatUint(address, 16))
}

func (c *conversion) float(x float64) string {
	const defaultPrecision = 6
	prefix, magnitude := c.sign(math.Signbit(x)), math.Abs(x)
	precision := c.precision
	if precision < 0 {
		precision = defaultPrecision
	}
	var digits, exponent string
	switch kind := strings.ToLower(string(c.kind)); {
	case math.IsNaN(x):
		return c.cased(c.pad(prefix + "nan"))
	case math.IsInf(x, 0):
		return c.cased(c.pad(prefix + "inf"))
	case kind == "f":
		digits = strconv.FormatFloat(magnitude, 'f', precision, 64)
	case kind == "e":
		digits, exponent = scientific(magnitude, precision)
	case kind == "g":
		digits, exponent = general(magnitude, max(precision, 1))
		if !c.has("#") {
			digits = withoutTrailingZeros(digits)
		}
	default:
		prefix += "0x"
		digits, exponent = hexadecimal(magnitude, c.precision)
	}
	if c.has("#") && !strings.Contains(digits, ".") {
		digits += "."
	}
	return c.padNumber(prefix, digits+exponent)
}

func scientific(x float64, precision int) (digits, exponent string) {
	digits, power, _ := strings.Cut(strconv.FormatFloat(x, 'e', precision, 64), "e")
	return digits, "e" + power
}

// general is scientific notation for numbers that are very small, or too large for their significant digits.
func general(x float64, significant int) (digits, exponent string) {
	digits, exponent = scientific(x, significant-1)
	power, _ := strconv.Atoi(exponent[1:])
	if power < -4 || power >= significant {
		return digits, exponent
	}
	return strconv.FormatFloat(x, 'f', significant-1-power, 64), ""
}

func withoutTrailingZeros(digits string) string {
	if !strings.Contains(digits, ".") {
		return digits
	}
	return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
}

// hexadecimal shows a double's own fields. So a subnormal number starts with 0, and one that is rounded up may start with 2.
func hexadecimal(x float64, precision int) (digits, exponent string) {
	const fractionBits, fractionDigits, bias = 52, 13, 1023
	bits := math.Float64bits(x)
	significand, power := bits&(1<<fractionBits-1), int(bits>>fractionBits)-bias
	switch {
	case x == 0:
		power = 0
	case power == -bias:
		power++
	default:
		significand |= 1 << fractionBits
	}
	kept := fractionDigits
	if precision >= 0 {
		kept = min(precision, fractionDigits)
	}
	significand = uint64(math.RoundToEven(math.Ldexp(float64(significand), 4*(kept-fractionDigits))))
	digits = fmt.Sprintf("%0*x", kept+1, significand)
	digits = digits[:1] + "." + digits[1:] + strings.Repeat("0", max(precision-kept, 0))
	if precision <= 0 {
		digits = withoutTrailingZeros(digits)
	}
	return digits, fmt.Sprintf("p%+d", power)
}
