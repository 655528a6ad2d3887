package assembler

import (
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// classOf is the class of an instruction's principal operation, whether or not the assembler is enabled.
func classOf(in *instruction) program.Class {
	switch opcode := in.Syntax.Opcode; {
	case opcode == "cvt" && (in.typ == ptx.F64 || in.resultType() == ptx.F64) && in.Class == program.Convert:
		return program.DoubleConvert
	case opcode == "cvt" && in.typ == ptx.F32 && !isInteger(in.resultType()) && in.resultType() != ptx.F32:
		return program.NarrowConvert
	case (opcode == "setp" || opcode == "set") && in.typ == ptx.F64:
		return program.DoubleCompare
	case opcode == "popc" || opcode == "clz" || opcode == "bfind" || opcode == "brev":
		return program.BitCount
	case in.Class == program.Tensor && in.resultType() == ptx.F64:
		return program.DoubleTensor
	case in.Class == program.Tensor && in.resultType() == ptx.F32:
		return program.FloatTensor
	default:
		return in.Class
	}
}

// selectedClassOf is the same for the operation that the assembler selects.
func (k *kernel) selectedClassOf(in *instruction) program.Class {
	class := classOf(in)
	switch {
	case in.pinned && in.form != comparison:
		return class
	case in.form == constant || in.form == copying:
		return program.Move
	case in.form == threadIndex || in.form == blockIndex:
		return program.SpecialRegister
	case in.form == fusedSum && class == program.FloatAdd:
		return program.FloatFma
	case in.form == fusedSum && class == program.DoubleAdd:
		return program.DoubleFma
	case class == program.Logic && len(in.writes) > 0 && k.values[in.writes[0]].guards:
		return program.Guard
	case k.takesUniformDatapath(in):
		return program.Uniform
	case in.form == productSum || in.form == wideProductSum:
		return program.IntMad
	case in.form == wideProduct:
		return program.IntMul
	case in.form == signExtension || in.Syntax.Opcode == "vote":
		return program.Logic
	default:
		return class
	}
}

// takesUniformDatapath reports whether an instruction is integer arithmetic that is done once for the whole warp.
func (k *kernel) takesUniformDatapath(in *instruction) bool {
	switch in.Class {
	case program.Logic, program.IntAdd, program.IntMul, program.IntMad:
		return k.options.UniformDatapath && isInteger(in.typ) && len(in.writes) == 1 && k.values[in.writes[0]].uniform
	default:
		return false
	}
}
