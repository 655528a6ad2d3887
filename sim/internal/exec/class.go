package exec

import "github.com/warpsim/warpsim/sim/internal/program"

// Class groups instructions that take the same time.
type Class = program.Class

// The timing classes.
const (
	Move         = program.Move
	Logic        = program.Logic
	Convert      = program.Convert
	IntAdd       = program.IntAdd
	IntMinMax    = program.IntMinMax
	IntMul       = program.IntMul
	IntMad       = program.IntMad
	IntDiv       = program.IntDiv
	FloatAdd     = program.FloatAdd
	FloatMinMax  = program.FloatMinMax
	FloatMul     = program.FloatMul
	FloatFma     = program.FloatFma
	FloatDiv     = program.FloatDiv
	FloatRoot    = program.FloatRoot
	DoubleAdd    = program.DoubleAdd
	DoubleMinMax = program.DoubleMinMax
	DoubleMul    = program.DoubleMul
	DoubleFma    = program.DoubleFma
	DoubleDiv    = program.DoubleDiv
	DoubleRoot   = program.DoubleRoot
	Half         = program.Half
	Approximate  = program.Approximate
	Tensor       = program.Tensor
	Shuffle      = program.Shuffle
	Control      = program.Control
	Fence        = program.Fence
	ParamLoad    = program.ParamLoad
	Memory       = program.Memory
	ClassCount   = program.ClassCount
)

// Category is the coarse grouping that statistics use.
type Category string

// The categories.
const (
	CategoryALU     Category = "alu"
	CategoryMAD     Category = "mad"
	CategoryControl Category = "control"
	CategorySFU     Category = "sfu"
	CategoryMemory  Category = "memory"
	CategoryTexture Category = "texture"
	CategoryOther   Category = "other"
)

func categoryOf(c Class) Category {
	switch c {
	case IntMad, FloatFma, DoubleFma:
		return CategoryMAD
	case IntDiv, FloatDiv, FloatRoot, DoubleDiv, DoubleRoot, Approximate:
		return CategorySFU
	case Control:
		return CategoryControl
	case ParamLoad, Memory:
		return CategoryMemory
	case Tensor, Shuffle, Fence:
		return CategoryOther
	default:
		return CategoryALU
	}
}

// Category returns the instruction's group.
func (in *Inst) Category() Category {
	if in.Access != nil && in.Access.Texture {
		return CategoryTexture
	}
	return categoryOf(in.Class)
}
