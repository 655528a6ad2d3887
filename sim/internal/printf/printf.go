// Package printf formats a kernel's output. CUDA's driver hands each conversion to the host's C library, so this
// gives the same text as the GNU one.
package printf

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// maxArguments is CUDA's limit. Conversions beyond it are printed as they are written.
const maxArguments = 32

// ErrTooLong says that the text would be longer than it may be.
var ErrTooLong = errors.New("the text is too long")

// Arguments are the values of one call.
type Arguments interface {
	// Next takes a value of 4 or 8 bytes.
	Next(bytes int) uint64
	StringAt(address uint64) string
}

// syntax has the flags, the width, the precision, the length and the kind of a conversion.
var syntax = regexp.MustCompile(`%([-+ #0']*)(\*|\d*)(\.\*|\.\d*|)(hh|h|ll|l|q|z|j|t|)([a-zA-Z%$])`)

// conversion is one specification, such as %-8.3f.
type conversion struct {
	flags     string
	width     int
	precision int // negative if there is none
	length    string
	kind      byte
}

func (c *conversion) has(flag string) bool { return strings.Contains(c.flags, flag) }

// formatter is the state of one call.
type formatter struct {
	arguments Arguments
	taken     int
	room      int // how many more bytes may be printed
	err       error
}

// Format returns the text of a call, which may have at most limit bytes, and how many arguments it took.
func Format(format string, arguments Arguments, limit int) (text string, taken int, err error) {
	f := &formatter{arguments: arguments, room: limit}
	text = syntax.ReplaceAllStringFunc(format, f.convert)
	if f.err == nil && len(text) > limit {
		f.err = ErrTooLong
	}
	return text, f.taken, f.err
}

func (f *formatter) next(bytes int) uint64 {
	f.taken++
	return f.arguments.Next(bytes)
}

// amount reads a width or a precision. One that is too large for an int comes out as the largest.
func (f *formatter) amount(written string) int {
	if written == "*" {
		return int(int32(f.next(4)))
	}
	n, _ := strconv.Atoi(written)
	return n
}

func (f *formatter) parse(written string) conversion {
	parts := syntax.FindStringSubmatch(written)
	c := conversion{flags: parts[1], width: f.amount(parts[2]), precision: -1, length: parts[4], kind: parts[5][0]}
	if c.width < 0 {
		c.flags, c.width = c.flags+"-", -c.width
	}
	if precision, given := strings.CutPrefix(parts[3], "."); given {
		c.precision = f.amount(precision)
	}
	return c
}

func (f *formatter) convert(written string) string {
	if f.err != nil || f.taken >= maxArguments && written != "%%" {
		return written
	}
	c := f.parse(written)
	if c.width > f.room || c.precision > f.room && c.kind != 's' {
		f.err = ErrTooLong
		return ""
	}
	text := ""
	switch wide := c.length == "l"; {
	case c.kind == '%':
		text = "%"
	case c.kind == 'c' && !wide:
		text = c.pad(string([]byte{byte(f.next(4))}))
	case c.kind == 's' && !wide:
		text = c.pad(f.stringAt(f.next(8), c.precision))
	case c.kind == 'p':
		text = c.pointer(f.next(8))
	case strings.IndexByte("diouxX", c.kind) >= 0:
		text = c.integer(f.next(max(c.integerBits(), 32) / 8))
	case strings.IndexByte("fFeEgGaA", c.kind) >= 0:
		text = c.float(math.Float64frombits(f.next(8)))
	default:
		f.err = fmt.Errorf("the printf conversion %s is not supported", written)
	}
	f.room -= len(text)
	return text
}

func (f *formatter) stringAt(address uint64, precision int) string {
	const null = "(null)"
	switch {
	case address == 0 && precision >= 0 && precision < len(null):
		return ""
	case address == 0:
		return null
	}
	text := f.arguments.StringAt(address)
	if precision >= 0 {
		return text[:min(precision, len(text))]
	}
	return text
}

// pad fills the width with spaces. It counts bytes, as C does.
func (c *conversion) pad(text string) string {
	spaces := strings.Repeat(" ", max(c.width-len(text), 0))
	if c.has("-") {
		return text + spaces
	}
	return spaces + text
}
