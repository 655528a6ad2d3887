package isa

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
)

// conversion has the flags, the width, the precision, the size and the type.
var conversion = regexp.MustCompile(`%([-+ #0]*)(\*|\d*)(\.\*|\.\d*|)(hh|h|ll|l|z|j|t|)(.)`)

// printFormatted is vprintf. The values are packed at their natural alignment, and it returns their number.
func printFormatted(t lane, a []uint64) (count uint64) {
	at := a[1]
	next := func(size uint64) uint64 {
		at, count = (at+size-1)/size*size+size, count+1
		return t.number(at-size, size)
	}
	text := conversion.ReplaceAllStringFunc(t.text(a[0]), func(spec string) string {
		parts := conversion.FindStringSubmatch(spec)
		flags, width, precision := parts[1], parts[2], parts[3]
		if width == "*" {
			width = fmt.Sprint(int32(next(4))) // a negative one reads as the flag "-"
		}
		if precision == ".*" {
			if precision = fmt.Sprint(".", int32(next(4))); precision[1] == '-' {
				precision = ""
			}
		}
		return t.convert(flags, width, precision, parts[4], parts[5], next)
	})
	if output := t.Launch.Output; len(*output)+len(text) > maxOutput {
		t.fail(ErrBadPTX, "kernels have printed more than %d MiB since the host last waited for them", maxOutput>>20)
	} else if t.Fault == nil {
		*output = append(*output, text...)
	}
	return count
}

// convert formats one value as C does, in the terms of package fmt.
func (t lane) convert(flags, width, precision, size, kind string, next func(bytes uint64) uint64) string {
	bits := cmp.Or(map[string]int{"hh": 8, "h": 16, "": 32}[size], 64)
	padded := func(text string) string {
		return fmt.Sprintf("%"+strings.Repeat("-", strings.Count(flags, "-"))+width+"s", text)
	}
	switch kind {
	case "%":
		return "%"
	case "c":
		return padded(string([]byte{byte(next(4))}))
	case "s":
		return padded(fmt.Sprintf("%"+precision+"s", t.text(next(8))))
	case "p":
		return padded(fmt.Sprintf("%#x", next(8)))
	case "d", "i":
		return fmt.Sprintf("%"+flags+width+precision+"d", signExtend(next(uint64(max(bits, 32)/8)), bits))
	case "u", "o", "x", "X":
		return fmt.Sprintf("%"+flags+width+precision+strings.Replace(kind, "u", "d", 1), next(uint64(max(bits, 32)/8))&ones(bits))
	case "f", "F", "e", "E", "g", "G":
		x := double(next(8))
		if !math.IsNaN(x) && !math.IsInf(x, 0) {
			return fmt.Sprintf("%"+flags+width+cmp.Or(precision, ".6")+kind, x)
		}
		word := strings.Repeat("-", int(truth(math.Signbit(x)))) + map[bool]string{true: "nan", false: "inf"}[math.IsNaN(x)]
		if kind < "a" {
			word = strings.ToUpper(word)
		}
		return padded(word)
	}
	t.fail(ErrBadPTX, "the printf conversion %%%s is not supported", kind)
	return ""
}
