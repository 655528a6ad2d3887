package paramuse

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// follow notes the copies of an instruction that only moves, selects or masks bytes, and reports whether it is such a one.
func (f *function) follow(in *ptx.Instruction) bool {
	var types []ptx.Type
	for _, modifier := range in.Modifiers {
		if t, isType := ptx.TypeNamed(modifier); isType {
			types = append(types, t)
		}
	}
	o := in.Operands
	switch {
	case in.Opcode == "call" && len(o) > 0:
		f.call(o)
		return true
	case len(types) == 0 || len(o) < 2:
		return false
	case in.Opcode == "ld":
		return len(o) == 2 && f.isPlain(o[0]) && f.load(&o[0], &o[1], types[0])
	case in.Opcode == "st":
		return len(o) == 2 && f.store(&o[0], &o[1], types[0])
	case !f.arePlain(o):
		return false
	case in.Opcode == "mov":
		return f.move(&o[0], &o[1], types[0])
	case len(types) < len(in.Modifiers) || o[0].Kind != ptx.RegisterOperand || o[1].Kind != ptx.RegisterOperand:
		return false // it rounds, saturates, or has a mode of its own
	default:
		return f.rearrange(in.Opcode, o, types)
	}
}

// elements returns the parts of a vector, or an operand by itself.
func elements(o *ptx.Operand) []ptx.Operand {
	if o.Kind == ptx.VectorOperand {
		return o.Elements
	}
	return []ptx.Operand{*o}
}

// elementBytes allows for a 128-bit value, which the parser gives as two registers.
func elementBytes(t ptx.Type) int64 { return min(int64(t.Bytes()), registerBytes) }

func isNested(list []ptx.Operand) bool {
	return slices.ContainsFunc(list, func(o ptx.Operand) bool { return o.Kind == ptx.VectorOperand })
}

func (f *function) load(to, address *ptx.Operand, t ptx.Type) bool {
	list, size := elements(to), elementBytes(t)
	from, known := f.memoryAt(address, size*int64(len(list)))
	if !known || isNested(list) {
		return false
	}
	for i := range list {
		if list[i].Kind != ptx.RegisterOperand {
			continue
		}
		element := from.plus(int64(i) * size)
		f.copyBits(f.register(&list[i]), registerBytes, element, 0, 8*size, t.Signed())
		for offset := range size {
			f.narrow[element.plus(offset)] = f.narrow[element.plus(offset)] || !isWordType(t)
		}
	}
	return true
}

func (f *function) store(address, from *ptx.Operand, t ptx.Type) bool {
	list, size := elements(from), elementBytes(t)
	if isNested(list) {
		return false
	}
	to, known := f.memoryAt(address, size*int64(len(list)))
	if !known {
		f.consume([]ptx.Operand{*address}, Read)
	}
	for i := range list {
		switch {
		case !f.isPlain(list[i]):
			f.consume(list[i:i+1], Read)
		case list[i].Kind != ptx.RegisterOperand:
		case known:
			f.copyBytes(to.plus(int64(i)*size), f.register(&list[i]), size)
		case size == 1:
			// A compiler that copies a whole struct moves its fields by their types, and its padding as single bytes.
			f.use(f.register(&list[i]), size, MaybeRead)
		default:
			f.use(f.register(&list[i]), size, Read)
		}
	}
	return true
}

// move copies a register or a vector, packs a vector into a register, or unpacks one.
func (f *function) move(to, from *ptx.Operand, t ptx.Type) bool {
	targets, sources := elements(to), elements(from)
	bytes := int64(t.Bytes())
	if len(targets) == len(sources) {
		bytes = elementBytes(t) * int64(len(targets))
	}
	if isNested(targets) || isNested(sources) || len(targets)*len(sources) == 0 || bytes%int64(len(targets)) != 0 || bytes%int64(len(sources)) != 0 {
		return false
	}
	targetBytes, sourceBytes := bytes/int64(len(targets)), bytes/int64(len(sources))
	for i := range bytes {
		target, source := &targets[i/targetBytes], &sources[i/sourceBytes]
		if target.Kind == ptx.RegisterOperand && source.Kind == ptx.RegisterOperand {
			f.copyBytes(f.register(target).plus(i%targetBytes), f.register(source).plus(i%sourceBytes), 1)
		}
	}
	return true
}

// rearrange knows the instructions with which a compiler takes a field out of a wider load.
func (f *function) rearrange(opcode string, o []ptx.Operand, types []ptx.Type) bool {
	to, from, t := f.register(&o[0]), f.register(&o[1]), types[len(types)-1]
	bits, bytes := int64(t.Bits()), elementBytes(t)
	var constants []int64
	for _, operand := range o[2:] {
		if operand.Kind == ptx.IntegerOperand {
			constants = append(constants, int64(operand.Bits))
		}
	}
	allConstant := len(constants) == len(o)-2
	isBitNumber := func(n int64) bool { return n >= 0 && n < bits }

	switch {
	case opcode == "cvt" && len(o) == 2 && isInteger(types[0]) && isInteger(t):
		f.copyBits(to, registerBytes, from, 0, min(bits, int64(types[0].Bits())), t.Signed() || types[0].Signed())
	case opcode == "shr" && len(o) == 3 && allConstant && isBitNumber(constants[0]):
		f.copyBits(to, bytes, from, constants[0], bits-constants[0], t.Signed())
	case opcode == "shl" && len(o) == 3 && allConstant && isBitNumber(constants[0]):
		f.copyBits(to, bytes, from, -constants[0], bits, false)
	case opcode == "bfe" && len(o) == 4 && allConstant && isBitNumber(constants[0]) && isBitNumber(constants[1]):
		f.copyBits(to, bytes, from, constants[0], min(constants[1], bits-constants[0]), t.Signed())
	case opcode == "and" && len(o) == 3 && allConstant:
		for i := range bytes {
			if byte(constants[0]>>(8*i)) != 0 {
				f.copyBytes(to.plus(i), from.plus(i), 1)
			}
		}
	case opcode == "prmt" && len(o) == 4 && o[3].Kind == ptx.IntegerOperand:
		for i := range int64(4) {
			selector := int64(o[3].Bits >> (4 * i) & 7)
			if source := &o[1+selector/4]; source.Kind == ptx.RegisterOperand {
				f.copyBytes(to.plus(i), f.register(source).plus(selector%4), 1)
			}
		}
	default:
		return false
	}
	return true
}

func isInteger(t ptx.Type) bool { return t >= ptx.U8 && t <= ptx.U64 || t >= ptx.S8 && t <= ptx.S64 }
