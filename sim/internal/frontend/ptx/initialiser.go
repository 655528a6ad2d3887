package ptx

import (
	"encoding/binary"
	"math/bits"
)

// initialiser fills v from offset at, and returns the offset after it.
func (l *lexer) initialiser(v *Variable, sizes []int64, at int64) int64 {
	defer l.nest()()
	if !l.accept("{") {
		return l.initialValue(v, at)
	}
	if len(sizes) == 1 {
		l.fail("too many braces in the initialiser of %s", v.Name)
		return at
	}
	end := at
	for more := !l.is("}"); more; more = l.accept(",") {
		end = l.initialiser(v, sizes[1:], end)
	}
	l.expect("}")
	return max(end, at+sizes[0])
}

func (l *lexer) initialValue(v *Variable, at int64) int64 {
	size := min(v.Type.Bytes(), 8)
	end := at + int64(v.Type.Bytes())
	if end > maxInitialised {
		l.fail("the initialiser of %s is larger than %d bytes", v.Name, maxInitialised)
		return at
	}
	if l.atName() {
		v.Pointers = append(v.Pointers, l.pointer(Pointer{At: at, Bytes: size}))
		return end
	}
	value := l.constant()
	if l.accept("(") { // 0xFF00(x) picks one byte of an address or of a number
		shift := bits.TrailingZeros64(value.Bits)
		if l.atName() {
			v.Pointers = append(v.Pointers, l.pointer(Pointer{At: at, Bytes: 1, Shift: shift}))
			value.Bits = 0
		} else {
			value.Bits = uint64(l.integer()) & value.Bits >> shift
		}
		l.expect(")")
	}
	word, ok := value.Constant(v.Type)
	if v.Type >= B8 && v.Type <= B128 && !ok { // it takes as many of a floating-point number's bits as fit
		word, ok = value.Bits, true
	}
	if !ok {
		l.fail("this value does not suit the type .%s of %s", v.Type, v.Name)
	}
	if grow := int(end) - len(v.Init); grow > 0 {
		v.Init = append(v.Init, make([]byte, grow)...)
	}
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], word)
	copy(v.Init[at:], encoded[:size])
	return end
}

func (l *lexer) pointer(p Pointer) Pointer {
	p.Symbol = l.take(nameToken, "a name")
	if p.Symbol == "generic" && l.accept("(") {
		p.Symbol = l.take(nameToken, "a name")
		l.expect(")")
	}
	p.Addend = l.offset()
	return p
}
