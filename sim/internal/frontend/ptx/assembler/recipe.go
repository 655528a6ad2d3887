package assembler

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// recipe is the operations that an instruction needs besides its principal one.
//
// The config gives the latency of a whole division or root, and the time for which it holds its slowest unit. The principal
// operation carries both, and the rest of the sequence stands beside it, to take issue slots and the other units.
type recipe struct {
	// before leads to the principal operation and after follows from it, each waiting for the last.
	before, after []program.Class
	beside        []program.Class
	// branches says that it ends with a test for rare operands, which nothing can be moved past.
	branches bool
	// isSlow says that the principal operation holds its unit twice as long as usual.
	isSlow bool
}

func ops(count int, class program.Class) []program.Class {
	return slices.Repeat([]program.Class{class}, count)
}

func recipeOf(in *instruction) recipe {
	switch class := classOf(in); {
	case in.isAccess() || in.Members != nil || in.form == copying || in.form == constant:
		return recipe{}
	case class == program.IntDiv:
		return recipeOfIntegerDivision(in)
	case class == program.FloatDiv || class == program.FloatRoot:
		return recipe{beside: slices.Concat(ops(5, program.FloatFma), ops(2, program.Move)), branches: true}
	case class == program.DoubleDiv || class == program.DoubleRoot:
		return recipe{beside: slices.Concat(ops(1, program.Approximate), ops(2, program.Logic), ops(9, program.Move)), branches: true}
	case class == program.DoubleMinMax:
		return recipe{after: ops(2, program.Logic)}
	case class == program.Approximate:
		return recipeOfApproximation(in)
	case in.form == wideProduct || in.form == wideProductSum:
		return recipe{isSlow: true}
	case in.isWide():
		return recipeOfPair(in, class)
	case in.Syntax.Opcode == "selp" && in.typ == ptx.F64:
		return recipe{beside: ops(1, program.Logic)}
	case in.Syntax.Opcode == "mul24" || in.Syntax.Opcode == "mad24":
		return recipe{before: ops(2, program.Logic), beside: ops(2, program.Logic)}
	case in.Syntax.Opcode == "clz":
		return recipe{after: ops(1, program.IntAdd)}
	default:
		return recipe{isSlow: (class == program.IntMul || class == program.IntMad) && hasModifier(in.Inst, "hi")}
	}
}

// recipeOfPair is for 64-bit integers, which the machine works on as two halves.
func recipeOfPair(in *instruction, class program.Class) recipe {
	switch {
	case in.form == signExtension || class == program.Move || class == program.Convert || class == program.DoubleConvert:
		return recipe{}
	case hasModifier(in.Inst, "hi"):
		return recipe{before: ops(3, program.IntMad), beside: slices.Concat(ops(3, program.IntMad), ops(2, program.IntAdd)), isSlow: true}
	case class == program.IntMul || class == program.IntMad || in.form == productSum:
		return recipe{before: ops(1, program.IntMad), after: ops(1, program.IntAdd), beside: ops(1, program.IntMad), isSlow: true}
	case class == program.IntMinMax:
		return recipe{before: ops(2, program.Logic), beside: ops(1, program.Logic)}
	case class == program.IntAdd || in.form == comparison: // the upper half needs the carry
		return recipe{before: ops(1, class)}
	default:
		return recipe{beside: ops(1, class)}
	}
}

func recipeOfIntegerDivision(in *instruction) recipe {
	r := recipe{beside: slices.Concat(ops(7, program.IntMad), ops(7, program.Logic))}
	if in.typ == ptx.S16 || in.typ == ptx.S32 {
		r.beside = append(r.beside, ops(6, program.Logic)...)
	}
	if in.isWide() { // most operands fit in 32 bits, and it tests for that
		r.beside = append(r.beside, ops(6, program.Logic)...)
		r.branches = true
	}
	return r
}

func recipeOfApproximation(in *instruction) recipe {
	var r recipe
	switch opcode := in.Syntax.Opcode; {
	case in.typ != ptx.F32 || opcode == "tanh":
	case opcode == "sin" || opcode == "cos":
		r.before = ops(1, program.FloatMul)
	case !hasModifier(in.Inst, "ftz"): // a subnormal operand is scaled first, and the result scaled back
		r.before = []program.Class{program.Guard, program.FloatMul}
		r.after = ops(1, program.FloatMul)
	case opcode == "div":
		r.after = ops(1, program.FloatMul)
	}
	return r
}
