package program

// Class groups operations that take the same time.
type Class uint8

// The classes. A GPU config gives each a pipeline, a latency and an interval,
// except Memory, whose time comes from the memory system.
const (
	Move  Class = iota // which an assembler mostly removes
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
	FloatRoot // IEEE square roots and reciprocals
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
