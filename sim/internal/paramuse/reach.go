package paramuse

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// A struct often has an array and a count, and the compiler unrolls the loop over them. The elements beyond the count
// are then read by code that this launch never reaches, and hold whatever was on the host's stack.

// reach finds the instructions of a kernel that a launch may execute, by following the branches that its arguments decide.
// The bytes that decide one are compared by a live instruction, so they count as read.
type reach struct {
	*function
	// live says which instructions may be executed. It only shrinks, and constants only grows.
	live      []bool
	constants map[int]uint64 // by register
}

// liveInstructions says for each instruction whether it may be executed. Without arguments, any may.
func (f *function) liveInstructions() []bool {
	r := reach{f, slices.Repeat([]bool{true}, len(f.body.Instructions)), map[int]uint64{}}
	if f.syntax != f.kernel || f.arguments == nil {
		return r.live
	}
	for {
		known, before := len(r.constants), r.live
		r.findConstants()
		r.live = r.walk()
		if len(r.constants) == known && slices.Equal(r.live, before) {
			return r.live
		}
	}
}

// guard returns the value of an instruction's predicate, if that is known.
func (r *reach) guard(in *ptx.Instruction) (holds, known bool) {
	if in.Guard == nil {
		return true, true
	}
	value, known := r.valueOf(in.Guard)
	return value != 0, known
}

// walk marks what can be reached from the entry, and is not predicated off.
func (r *reach) walk() []bool {
	code := r.body.Instructions
	live, visited := make([]bool, len(code)), make([]bool, len(code))
	for pending := []int{0}; len(pending) > 0; {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if pc >= len(code) || visited[pc] {
			continue
		}
		in := &code[pc]
		holds, known := r.guard(in)
		visited[pc], live[pc] = true, holds || !known
		if live[pc] {
			pending = appendLabels(pending, in.Operands)
		}
		alwaysLeaves := known && holds && slices.Contains([]string{"bra", "ret", "exit"}, in.Opcode)
		if !alwaysLeaves {
			pending = append(pending, pc+1)
		}
	}
	return live
}

func appendLabels(labels []int, operands []ptx.Operand) []int {
	for _, o := range operands {
		if o.Kind == ptx.LabelOperand {
			labels = append(labels, o.Index)
		}
		labels = appendLabels(labels, o.Elements)
	}
	return labels
}

// findConstants evaluates the registers that only one live instruction writes.
func (r *reach) findConstants() {
	writes := r.countWrites(r.live)
	for pc := range r.body.Instructions {
		in := &r.body.Instructions[pc]
		if !r.live[pc] || in.Guard != nil || len(in.Operands) < 2 || len(in.Modifiers) == 0 {
			continue
		}
		targets, values := elements(&in.Operands[0]), r.evaluate(in)
		if len(values) != len(targets) {
			continue
		}
		for i, to := range targets {
			if to.Kind == ptx.RegisterOperand && r.isPlain(to) && writes[to.Index] == 1 && r.body.Registers[to.Index].Of == nil {
				r.constants[to.Index] = values[i]
			}
		}
	}
}

func (r *reach) valueOf(o *ptx.Operand) (value uint64, known bool) {
	switch {
	case o.Kind == ptx.IntegerOperand:
		return o.Bits, true
	case o.Kind != ptx.RegisterOperand || !r.isPlain(*o):
		return 0, false
	}
	value, known = r.constants[o.Index]
	if o.Negated {
		value ^= 1
	}
	return value, known
}

// evaluate returns the results of an instruction on known integers or predicates, or nil.
func (r *reach) evaluate(in *ptx.Instruction) []uint64 {
	t, isType := ptx.TypeNamed(in.Modifiers[len(in.Modifiers)-1])
	if !isType || !isInteger(t) && !slices.Contains([]ptx.Type{ptx.Pred, ptx.B8, ptx.B16, ptx.B32, ptx.B64}, t) {
		return nil
	}
	if in.Opcode == "ld" {
		return r.loadArgument(in, t)
	}
	var sources []uint64
	for i := range in.Operands[1:] {
		value, known := r.valueOf(&in.Operands[1+i])
		if !known {
			return nil
		}
		sources = append(sources, extend(value, t))
	}
	value, known := compute(in.Opcode, in.Modifiers[:len(in.Modifiers)-1], t, sources)
	if !known {
		return nil
	}
	return []uint64{value}
}

func (r *reach) loadArgument(in *ptx.Instruction, t ptx.Type) (values []uint64) {
	size := int64(t.Bytes())
	bytes := size * int64(len(elements(&in.Operands[0])))
	at, known := r.addressIn(&in.Operands[1])
	param := slices.Index(r.kernel.Params, at.variable)
	if !known || param < 0 || at.offset < 0 || at.offset+bytes > at.variable.Size {
		return nil
	}
	for element := range slices.Chunk(r.arguments[param][at.offset:][:bytes], int(size)) {
		var word [registerBytes]byte
		copy(word[:], element)
		values = append(values, extend(binary.LittleEndian.Uint64(word[:]), t))
	}
	return values
}

// extend makes 64 bits of a value of some type.
func extend(value uint64, t ptx.Type) uint64 {
	unused := 64 - t.Bits()
	if t.Signed() {
		return uint64(int64(value<<unused) >> unused)
	}
	return value << unused >> unused
}

// compute knows the instructions with which compilers test a count or a flag.
func compute(opcode string, modifiers []string, t ptx.Type, x []uint64) (value uint64, known bool) {
	switch {
	case opcode == "setp" && len(modifiers) == 1 && len(x) == 2:
		return compare(modifiers[0], t, x[0], x[1])
	case opcode == "cvt" && len(modifiers) == 1 && len(x) == 1:
		to, isType := ptx.TypeNamed(modifiers[0])
		return extend(x[0], to), isType && isInteger(to)
	case len(modifiers) > 0:
		return 0, false
	case opcode == "mov" && len(x) == 1:
		return x[0], true
	case opcode == "not" && len(x) == 1:
		return extend(^x[0], t), true
	case len(x) != 2:
		return 0, false
	}
	less, _ := compare("lt", t, x[0], x[1])
	value, known = map[string]uint64{
		"add": x[0] + x[1], "sub": x[0] - x[1], "and": x[0] & x[1], "or": x[0] | x[1], "xor": x[0] ^ x[1], "min": x[1-less], "max": x[less],
	}[opcode]
	return extend(value, t), known
}

func compare(how string, t ptx.Type, x, y uint64) (truth uint64, known bool) {
	order := cmp.Compare(x, y)
	if t.Signed() {
		order = cmp.Compare(int64(x), int64(y))
	}
	holds, known := map[string]bool{"eq": order == 0, "ne": order != 0, "lt": order < 0, "le": order <= 0, "gt": order > 0, "ge": order >= 0}[how]
	if holds {
		return 1, known
	}
	return 0, known
}
