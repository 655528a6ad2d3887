package config

// TensorSums is how tensor cores add floats.
type TensorSums string

// In double precision, or with the alignment and truncation of a generation of hardware. Ada's are Ampere's.
const (
	DoubleSums    TensorSums = "double"
	VoltaSums     TensorSums = "volta"
	AmpereSums    TensorSums = "ampere"
	HopperSums    TensorSums = "hopper"
	BlackwellSums TensorSums = "blackwell"
)
