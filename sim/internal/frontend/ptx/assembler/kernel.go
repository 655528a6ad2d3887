package assembler

import (
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// kernel is a program while it is assembled.
type kernel struct {
	program    *exec.Program
	options    Options
	code       []instruction // by PC
	values     []value
	regions    []Region
	spillBytes int
}

// noValue stands for an operand that is not a register.
const noValue Value = -1

// value is what is known of a Value.
type value struct {
	// words is the registers that it takes. A predicate takes none.
	words int
	// writers and readers are in order. The readers include instructions that have since been removed.
	writers, readers []exec.PC
	// guards says that it is the guard of some instruction.
	guards bool
	facts
}

// instruction is a PTX instruction, as the passes have left it.
type instruction struct {
	*exec.Inst
	pc     exec.PC
	region int
	form   form
	// typ is the type that it names last, which is that of its sources.
	typ ptx.Type
	// reads has the guard too.
	reads, writes []Value
	guard         Value
	// sources follow the result in the PTX. For an access there is one, the base of its address, and offset is added to that.
	sources []operand
	offset  int64
	// operands counts those of its machine operation, and constants those that are not in registers, of which it can have one.
	operands, constants int
	// pinned says that nothing may be moved past it.
	pinned bool
	// removed says that it has no operation of its own.
	removed bool
	// mergedBytes and mergedOffset are Op.Bytes and Op.Offset, if it makes the accesses of other instructions too.
	mergedBytes  uint64
	mergedOffset int64
}

// operand is a register, or else an integer or the address of a variable, or else something that no rule looks into.
type operand struct {
	value     Value
	isInteger bool
	integer   int64
	variable  *ptx.Variable
}

func readKernel(p *exec.Program, options Options) *kernel {
	k := &kernel{program: p, options: options, code: make([]instruction, p.End())}
	for _, r := range p.Registers {
		k.newValue((r.Type.Bits() + 30) / 32)
	}
	for pc := range p.End() {
		k.read(pc)
	}
	k.indexValues()
	k.pinUsesOfAtomics()
	return k
}

func (k *kernel) newValue(words int) Value {
	k.values = append(k.values, value{words: words})
	return Value(len(k.values) - 1)
}

func (k *kernel) read(pc exec.PC) {
	source, first := &k.program.Code[pc], k.program.FunctionAt(pc).FirstRegister
	in := &k.code[pc]
	*in = instruction{Inst: source, pc: pc, reads: slices.Clone(source.Reads), writes: slices.Clone(source.Writes), guard: noValue}
	in.pinned = isPinned(source)
	for _, modifier := range in.Syntax.Modifiers {
		if t, isType := ptx.TypeNamed(modifier); isType {
			in.typ = t
		}
	}
	if in.Guarded && in.Syntax.Guard != nil {
		in.guard = first + Value(in.Syntax.Guard.Index)
	}
	for i := range in.Syntax.Operands {
		switch o := &in.Syntax.Operands[i]; {
		case in.Access != nil && o.Kind == ptx.AddressOperand && len(o.Elements) == 1 && in.sources == nil:
			in.sources, in.offset = []operand{operandOf(&o.Elements[0], first)}, o.Offset+o.Elements[0].Offset
		case in.Access == nil && i > 0:
			in.sources = append(in.sources, operandOf(o, first))
			if isConstant(o) {
				in.constants++
			}
		}
	}
	in.form = k.formOf(in)
	in.operands = len(in.sources)
	if in.form == shiftLeft { // the distance has a field of its own
		in.operands, in.constants = 1, 0
	}
}

func operandOf(o *ptx.Operand, first Value) operand {
	switch {
	case o.Kind == ptx.RegisterOperand:
		return operand{value: first + Value(o.Index)}
	case o.Kind == ptx.IntegerOperand:
		return operand{value: noValue, isInteger: true, integer: int64(o.Bits)}
	case o.Kind == ptx.VariableOperand && len(o.Elements) == 0:
		return operand{value: noValue, variable: o.Variable, integer: o.Offset}
	default:
		return operand{value: noValue}
	}
}

// isConstant leaves out zero, for which the machine has a register.
func isConstant(o *ptx.Operand) bool {
	isNumber := o.Kind == ptx.IntegerOperand || o.Kind == ptx.SingleOperand || o.Kind == ptx.DoubleOperand
	return isNumber && o.Bits != 0 || o.Kind == ptx.VariableOperand
}

// isPinned reports whether an instruction jumps, waits, or is seen from outside its thread at the time that it executes.
func isPinned(in *exec.Inst) bool {
	isCopy := in.Async.Kind == exec.ThreadCopy && in.Async.Copies
	switch {
	case in.Flow != exec.Next || in.Class == exec.Control || in.Class == exec.Fence:
		return true
	case in.Ordered || in.Exclusive || in.Polls || in.ReadsClock || in.Drains || in.Mbarrier != exec.NoMbarrier:
		return true
	case in.Async != exec.Async{} && !isCopy:
		return true
	case in.Access != nil && (in.Access.Kind == exec.Atomic || hasModifier(in, "volatile", "relaxed", "release")):
		return true
	default:
		return in.Members != nil && len(in.Writes) == 0 && in.Access == nil
	}
}

// pinUsesOfAtomics keeps the result of a global atomic from being touched before its warp has waited for it.
// It is in the register only from the end of the epoch, unlike that of any other instruction.
func (k *kernel) pinUsesOfAtomics() {
	for pc := range k.code {
		in := &k.code[pc]
		if in.Access == nil || in.Access.Kind != exec.Atomic || !in.Ordered {
			continue
		}
		for _, result := range in.writes {
			for _, user := range slices.Concat(k.values[result].readers, k.values[result].writers) {
				k.code[user].pinned = true
			}
		}
	}
}

// indexValues lists each value's writers and readers afresh.
func (k *kernel) indexValues() {
	for i := range k.values {
		v := &k.values[i]
		v.writers, v.readers, v.guards = nil, nil, false
	}
	for pc := range k.code {
		in := &k.code[pc]
		if in.removed {
			continue
		}
		for _, r := range in.reads {
			k.noteReader(r, in.pc)
		}
		for _, w := range in.writes {
			k.values[w].writers = append(k.values[w].writers, in.pc)
		}
		if in.guard != noValue {
			k.values[in.guard].guards = true
		}
	}
}

func (k *kernel) noteReader(v Value, pc exec.PC) {
	readers := &k.values[v].readers
	if at, listed := slices.BinarySearch(*readers, pc); !listed {
		*readers = slices.Insert(*readers, at, pc)
	}
}

// hasModifier also finds one that has a qualifier after it, as shared has in shared::cta.
func hasModifier(in *exec.Inst, names ...string) bool {
	return slices.ContainsFunc(in.Syntax.Modifiers, func(modifier string) bool {
		name, _, _ := strings.Cut(modifier, "::")
		return slices.Contains(names, name)
	})
}

// resultType is the type that an instruction names first.
func (in *instruction) resultType() ptx.Type {
	for _, modifier := range in.Syntax.Modifiers {
		if t, isType := ptx.TypeNamed(modifier); isType {
			return t
		}
	}
	return ptx.NoType
}

func isInteger(t ptx.Type) bool { return t >= ptx.B8 && t <= ptx.S64 }

// isWide reports whether an instruction works on integers that take two registers.
func (in *instruction) isWide() bool { return isInteger(in.typ) && in.typ.Bits() == 64 }

func (in *instruction) isAccess() bool { return in.Class == exec.Memory }

// replace makes an instruction read another value in place of one.
func (in *instruction) replace(old, with Value) {
	for i := range in.reads {
		if in.reads[i] == old {
			in.reads[i] = with
		}
	}
	for i := range in.sources {
		if in.sources[i].value == old {
			in.sources[i].value = with
		}
	}
	if in.guard == old {
		in.guard = with
	}
}
