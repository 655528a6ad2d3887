package isa

// Class groups instructions that take the same time.
type Class uint8

// The timing classes. A GPU config gives each a pipeline, a latency and an interval,
// except Memory, whose time comes from the memory system.
const (
	Move  Class = iota // mov and cvta, which an assembler mostly removes
	Logic              // also shifts, comparisons, selects and bit counting
	Convert
	IntAdd
	IntMinMax
	IntMul
	IntMad
	IntDiv
	FloatAdd
	FloatMinMax
	FloatMul
	FloatFma
	FloatDiv
	FloatRoot // IEEE sqrt and rcp
	DoubleAdd
	DoubleMinMax
	DoubleMul
	DoubleFma
	DoubleDiv
	DoubleRoot
	Half
	Approximate
	Tensor
	Shuffle
	Control
	Fence
	ParamLoad // of a kernel's parameter
	Memory
	ClassCount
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

func (c Class) category() Category {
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
	return in.Class.category()
}
