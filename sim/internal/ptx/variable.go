package ptx

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// declaration is what a list of names shares: ".shared .align 4 .v2 .f32".
type declaration struct {
	Variable
	vector int
}

func (l *lexer) atSpace() bool {
	_, ok := SpaceNamed(l.tok.text)
	return ok && l.tok.kind == dottedToken
}

func (l *lexer) declaration() declaration {
	d := declaration{Variable: Variable{Symbol: Symbol{Unit: l.unit, Line: l.tok.line}}, vector: 1}
	if !l.atSpace() {
		l.expected("a state space such as .param")
	}
	d.Space, _ = SpaceNamed(l.advance().text)
	pointee := false // after .ptr, a space and an alignment describe what is pointed to
	for l.tok.kind == dottedToken {
		if pointee && l.atSpace() {
			l.advance()
			continue
		}
		switch word := l.advance(); word.text {
		case "align":
			align := int(l.count("an alignment", maxAlignment))
			if bits.OnesCount(uint(align)) != 1 {
				l.failAt(word.line, "alignment %d is not a power of two", align)
			}
			if !pointee {
				d.Align = align
			}
		case "v2", "v4", "v8":
			d.vector = int(word.text[1] - '0')
		case "ptr":
			pointee = true
		case "attribute":
			l.attributes()
		default:
			var known bool
			if d.Type, known = TypeNamed(word.text); !known {
				l.failAt(word.line, "%s is not a type", word)
			}
		}
	}
	if d.Type == NoType {
		l.expected("a type")
	}
	d.Align = max(d.Align, d.Type.Bytes()*d.vector, 1)
	return d
}

// attributes skips a list of them. On the device, a managed variable is like any other.
func (l *lexer) attributes() {
	defer l.nest()()
	for l.expect("("); l.more() && !l.accept(")"); {
		if l.is("(") {
			l.attributes()
		} else {
			l.advance()
		}
	}
}

// variable parses one name of a declaration, with its dimensions and initialiser.
func (l *lexer) variable(d declaration) *Variable {
	v := d.Variable
	v.Name = l.take(nameToken, "a name")
	var dimensions []int64
	for l.accept("[") {
		length := int64(0)
		if !l.is("]") {
			length = l.count("an array's length", maxVariableBytes)
		}
		dimensions = append(dimensions, length)
		l.expect("]")
	}
	if d.vector > 1 {
		dimensions = append(dimensions, int64(d.vector))
	}
	// sizes[i] is the size of the part that is left after i subscripts.
	sizes := make([]int64, len(dimensions)+1)
	sizes[len(dimensions)] = int64(v.Type.Bytes())
	for i, length := range slices.Backward(dimensions) {
		if length > 0 && sizes[i+1] > maxVariableBytes/length {
			l.fail("%s is larger than %d bytes", v.Name, int64(maxVariableBytes))
			return &v
		}
		sizes[i] = length * sizes[i+1]
	}
	v.Size = sizes[0]
	if !l.accept("=") {
		return &v
	}
	if v.Type == Opaque {
		l.fail("initialised texture and sampler references are not supported")
	}
	if end := l.initialiser(&v, sizes, 0); v.Size == 0 {
		v.Size = end
	} else if end > v.Size {
		l.failAt(v.Line, "the initialiser of %s has %d bytes, but the variable has %d", v.Name, end, v.Size)
	}
	return &v
}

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
			v.Pointers, value.Bits = append(v.Pointers, l.pointer(Pointer{At: at, Bytes: 1, Shift: shift})), 0
		} else {
			value.Bits = uint64(l.integer()) & value.Bits >> shift
		}
		l.expect(")")
	}
	word, ok := value.Constant(v.Type)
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
