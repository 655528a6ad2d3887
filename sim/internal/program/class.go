package program

// Class groups operations that take the same time.
type Class uint8

// The classes. A GPU config gives each a pipeline, a latency and an interval,
// except Memory, whose time comes from the memory system.
const (
	Move  Class = iota // which an assembler mostly removes
	Logic              // also shifts, comparisons and selects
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
	// The rest are finer than PTX's instructions are counted by.
	Guard   // a comparison whose result is the guard of an operation, which needs it sooner than an operand
	Uniform // integer arithmetic that is done once for a warp
	BitCount
	SpecialRegister
	DoubleCompare
	DoubleConvert
	NarrowConvert // from fp32 to a narrower float
	FloatTensor   // a product with fp32 sums
	DoubleTensor
	ClassCount
)

// IsTensor reports whether the class is that of some matrix product.
func (c Class) IsTensor() bool { return c == Tensor || c == FloatTensor || c == DoubleTensor }
