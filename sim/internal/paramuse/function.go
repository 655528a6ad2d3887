package paramuse

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// registerBytes is the most that a register holds. The parser splits wider ones.
const registerBytes = 8

// function adds one function's instructions to an analysis.
type function struct {
	*analysis
	syntax *ptx.Function
	body   *ptx.Body
	// addresses are the registers that always point at one byte of a variable.
	addresses map[int]place
}

func newFunction(a *analysis, syntax *ptx.Function) *function {
	return &function{analysis: a, syntax: syntax, body: a.bodies[syntax], addresses: map[int]place{}}
}

func (f *function) analyse() {
	// Addresses come first, since a use may stand before its definition in the text.
	writes := f.countWrites(nil)
	var others []int
	for pc := range f.body.Instructions {
		in := &f.body.Instructions[pc]
		if at, known := f.addressMadeBy(in); known && writes[in.Operands[0].Index] == 1 {
			f.addresses[in.Operands[0].Index] = at
		} else {
			others = append(others, pc)
		}
	}
	live := f.liveInstructions()
	for _, pc := range others {
		if in := &f.body.Instructions[pc]; live[pc] && !f.follow(in) {
			f.consume(in.Operands, Read)
		}
	}
}

// countWrites counts, for each register, the live instructions that write it. With nil, all are live.
func (f *function) countWrites(live []bool) map[int]int {
	writes := map[int]int{}
	count := func(register *ptx.Operand) { writes[register.Index]++ }
	for i := range f.body.Formals {
		eachRegister(&f.body.Formals[i], count)
	}
	for pc, in := range f.body.Instructions {
		if (live == nil || live[pc]) && len(in.Operands) > 0 && in.Operands[0].Kind != ptx.AddressOperand {
			eachRegister(&in.Operands[0], count)
		}
	}
	return writes
}

func eachRegister(o *ptx.Operand, visit func(*ptx.Operand)) {
	if o.Kind == ptx.RegisterOperand {
		visit(o)
	}
	for i := range o.Elements {
		eachRegister(&o.Elements[i], visit)
	}
}

// addressMadeBy knows the instructions that put a variable's address, plus a constant, in a register.
func (f *function) addressMadeBy(in *ptx.Instruction) (at place, known bool) {
	o := in.Operands
	if len(o) < 2 || o[0].Kind != ptx.RegisterOperand || f.body.Registers[o[0].Index].Of != nil {
		return place{}, false
	}
	at, known = f.addressIn(&o[1])
	switch in.Opcode {
	case "mov", "cvta", "cvt":
		return at, known
	case "add":
		if len(o) == 3 && o[2].Kind == ptx.IntegerOperand {
			return at.plus(int64(o[2].Bits)), known
		}
	}
	return place{}, false
}

// addressIn returns where an operand points, if that is a known byte of a variable that only this launch can see.
func (f *function) addressIn(o *ptx.Operand) (at place, known bool) {
	switch {
	case o.Kind == ptx.RegisterOperand:
		at, known = f.addresses[o.Index]
	case o.Kind == ptx.VariableOperand && len(o.Elements) == 0:
		at, known = place{variable: o.Variable}, slices.Contains([]ptx.Space{ptx.Param, ptx.Local, ptx.Shared}, o.Variable.Space)
	case o.Kind == ptx.AddressOperand && len(o.Elements) == 1:
		at, known = f.addressIn(&o.Elements[0])
	}
	return at.plus(o.Offset), known
}

// memoryAt is addressIn for an access, which must also lie inside its variable.
func (f *function) memoryAt(o *ptx.Operand, bytes int64) (at place, known bool) {
	at, known = f.addressIn(o)
	if known && (at.offset < 0 || at.offset+bytes > at.variable.Size) {
		if slices.Contains(f.kernel.Params, at.variable) {
			f.escapeParams() // it reads its neighbours
		}
		return place{}, false
	}
	return at, known
}

func (f *function) register(o *ptx.Operand) place {
	if shared := f.body.Registers[o.Index].Of; shared != nil {
		return place{variable: shared}
	}
	return place{function: f.syntax, register: o.Index}
}

// isPlain reports whether an operand is a whole register that holds no known address, a constant, or a vector of those.
func (f *function) isPlain(o ptx.Operand) bool {
	switch o.Kind {
	case ptx.RegisterOperand:
		_, isAddress := f.addresses[o.Index]
		return !isAddress && o.Name == "" && o.Offset == 0 && !o.Minus
	case ptx.VectorOperand:
		return f.arePlain(o.Elements)
	case ptx.IntegerOperand, ptx.SingleOperand, ptx.DoubleOperand, ptx.SinkOperand:
		return true
	default:
		return false
	}
}

func (f *function) arePlain(list []ptx.Operand) bool {
	return !slices.ContainsFunc(list, func(o ptx.Operand) bool { return !f.isPlain(o) })
}

// consume gives up following operands. Their registers are used, and the variables that they point at escape.
func (f *function) consume(list []ptx.Operand, how Use) {
	for i, o := range list {
		switch o.Kind {
		case ptx.RegisterOperand:
			f.use(f.register(&list[i]), registerBytes, how)
			if at, isAddress := f.addresses[o.Index]; isAddress {
				f.escaped[at.variable] = true
			}
		case ptx.VariableOperand:
			f.escaped[o.Variable] = true
		default:
		}
		f.consume(o.Elements, how)
	}
}

// call copies the arguments to the callee's parameters, and its results back.
func (f *function) call(operands []ptx.Operand) {
	var results, arguments []ptx.Operand
	if len(operands) > 1 && operands[0].Kind == ptx.ListOperand {
		results, operands = operands[0].Elements, operands[1:]
	}
	if len(operands) > 1 && operands[1].Kind == ptx.ListOperand {
		arguments = operands[1].Elements
	}
	target, actuals := operands[0].Function, slices.Concat(results, arguments)
	if operands[0].Kind != ptx.NameOperand || target == nil {
		f.callsUnseenCode = true
		f.consume(operands[:1], Read)
		f.consume(arguments, MaybeRead)
		return
	}
	body := f.bodyOf(target)
	if body == nil || len(body.Formals) != len(actuals) {
		f.consume(arguments, MaybeRead)
		return
	}
	callee := newFunction(f.analysis, target)
	for i := range actuals {
		actual, actualBytes := f.storageOf(&actuals[i])
		formal, formalBytes := callee.storageOf(&body.Formals[i])
		switch {
		case actualBytes == 0 || formalBytes == 0:
			f.consume(actuals[i:i+1], MaybeRead)
			callee.consume(body.Formals[i:i+1], MaybeRead)
		case i < len(results):
			f.copyBytes(actual, formal, min(actualBytes, formalBytes))
		default:
			f.copyBytes(formal, actual, min(actualBytes, formalBytes))
		}
	}
}

// storageOf returns the bytes of an argument or a parameter, or none if it is not simply a register or a .param variable.
func (f *function) storageOf(o *ptx.Operand) (first place, bytes int64) {
	switch {
	case o.Kind == ptx.RegisterOperand && f.isPlain(*o):
		return f.register(o), registerBytes
	case o.Kind == ptx.VariableOperand && o.Variable.Space == ptx.Param && o.Offset == 0 && !o.Subscripted:
		return place{variable: o.Variable}, o.Variable.Size
	}
	return place{}, 0
}
