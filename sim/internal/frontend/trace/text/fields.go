package text

import (
	"bytes"
	"fmt"
	"math"
)

// fields reads the fields of a line. The text goes on to a line feed, so no scan needs to look for its end.
// After a fault all reads give zero, and the first fault is kept.
type fields struct {
	text []byte
	at   int
	err  error
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

func endsField(c byte) bool { return c == '\n' || isSpace(c) }

// peek returns the first byte of the next field, or the line feed.
func (f *fields) peek() byte {
	for isSpace(f.text[f.at]) {
		f.at++
	}
	return f.text[f.at]
}

func (f *fields) atEnd() bool { return f.peek() == '\n' }

// word returns the next field, which is empty at the line's end.
func (f *fields) word() []byte {
	f.peek()
	start := f.at
	for !endsField(f.text[f.at]) {
		f.at++
	}
	return f.text[start:f.at]
}

// rest passes what is left of the line, and returns it without the spaces around it.
func (f *fields) rest() []byte {
	start := f.at
	f.at += bytes.IndexByte(f.text[f.at:], '\n')
	return bytes.TrimSpace(f.text[start:f.at])
}

// fail says what the field at hand should have been, and leaves nothing more to read.
func (f *fields) fail(expected string) {
	found := f.word()
	f.rest()
	switch {
	case f.err != nil:
	case len(found) == 0:
		f.err = fmt.Errorf("the line ends where %s should be", expected)
	default:
		f.err = fmt.Errorf("expected %s, and found %s", expected, quote(found))
	}
}

const noDigit = 0xff

var hexDigits = func() (values [256]byte) {
	for c := range values {
		values[c] = noDigit
	}
	for value := range byte(16) {
		values["0123456789abcdef"[value]], values["0123456789ABCDEF"[value]] = value, value
	}
	return values
}()

// hex reads a number that may begin with 0x, and has at most so many bits.
func (f *fields) hex(expected string, width int) (value uint64) {
	first, text := f.peek(), f.text
	start := f.at
	if first == '0' && text[start+1]|0x20 == 'x' {
		start += 2
	}
	end := start
	for digit := hexDigits[text[end]]; digit != noDigit; digit = hexDigits[text[end]] {
		value = value<<4 | uint64(digit)
		end++
	}
	if end == start || end-start > 16 || !endsField(text[end]) || value>>width != 0 {
		f.fail(expected)
		return 0
	}
	f.at = end
	return value
}

// decimal reads a number that may have a minus sign. It wraps around as the tracer's own do.
func (f *fields) decimal(expected string) int64 {
	negative, text := f.peek() == '-', f.text
	start := f.at
	if negative {
		start++
	}
	end, value := start, int64(0)
	for digit := text[end] - '0'; digit <= 9; digit = text[end] - '0' {
		value = 10*value + int64(digit)
		end++
	}
	const mostDigits = 20
	if end == start || end-start > mostDigits || !endsField(text[end]) {
		f.fail(expected)
		return 0
	}
	f.at = end
	if negative {
		return -value
	}
	return value
}

// count reads a decimal number from 0 to most.
func (f *fields) count(expected string, most int64) int64 {
	start := f.at
	value := f.decimal(expected)
	if value < 0 || value > most {
		f.at = start
		f.fail(expected)
		return 0
	}
	return value
}

const anyCount = math.MaxInt64

func isDigit(c byte) bool { return c-'0' <= 9 }
