package config

// Pipelines counts a core's execution units of each kind.
type Pipelines struct {
	Int    int `toml:"int" range:"0,256"`
	FP32   int `toml:"fp32" range:"0,256"`
	FP64   int `toml:"fp64" range:"0,256"`
	SFU    int `toml:"sfu" range:"0,256"`
	Tensor int `toml:"tensor" range:"0,256"`
	Branch int `toml:"branch,omitzero" range:"0,256"`
}

// Pipeline names where a class of instructions executes.
type Pipeline string

// The pipelines. An instruction on NoPipeline needs only its issue slot.
const (
	NoPipeline Pipeline = "none"
	Int        Pipeline = "int"
	FP32       Pipeline = "fp32"
	FP64       Pipeline = "fp64"
	SFU        Pipeline = "sfu"
	Tensor     Pipeline = "tensor"
	Branch     Pipeline = "branch"
	LoadStore  Pipeline = "load_store"
)

// Units is how many of a pipeline a core has.
func (p Pipelines) Units(name Pipeline) int {
	return map[Pipeline]int{NoPipeline: 1, Int: p.Int, FP32: p.FP32, FP64: p.FP64, SFU: p.SFU, Tensor: p.Tensor, Branch: p.Branch, LoadStore: 1}[name]
}

// Timing is the cost of a class of instructions.
type Timing struct {
	Pipeline Pipeline `toml:"pipeline" enum:"none,int,fp32,fp64,sfu,tensor,branch,load_store"`
	Latency  int      `toml:"latency" range:"1,100000"`
	Interval int      `toml:"interval" range:"1,100000"`
}

// Instructions has the timing of each class.
type Instructions struct {
	Move        Timing `toml:"move"`
	Logic       Timing `toml:"logic"`
	Convert     Timing `toml:"convert"`
	IntAdd      Timing `toml:"int_add"`
	IntMinMax   Timing `toml:"int_minmax"`
	IntMul      Timing `toml:"int_mul"`
	IntMad      Timing `toml:"int_mad"`
	IntDiv      Timing `toml:"int_div"`
	FP32Add     Timing `toml:"fp32_add"`
	FP32MinMax  Timing `toml:"fp32_minmax"`
	FP32Mul     Timing `toml:"fp32_mul"`
	FP32Fma     Timing `toml:"fp32_fma"`
	FP32Div     Timing `toml:"fp32_div"`
	FP32Root    Timing `toml:"fp32_root"`
	FP64Add     Timing `toml:"fp64_add"`
	FP64MinMax  Timing `toml:"fp64_minmax"`
	FP64Mul     Timing `toml:"fp64_mul"`
	FP64Fma     Timing `toml:"fp64_fma"`
	FP64Div     Timing `toml:"fp64_div"`
	FP64Root    Timing `toml:"fp64_root"`
	FP16        Timing `toml:"fp16"`
	Approximate Timing `toml:"approximate"`
	Tensor      Timing `toml:"tensor"`
	Shuffle     Timing `toml:"shuffle"`
	Control     Timing `toml:"control"`
	Fence       Timing `toml:"fence"`
	ParamLoad   Timing `toml:"param_load"`

	// These may be left out, or name a pipeline that the core lacks. They then cost as logic, move, logic, convert and convert do.
	BitCount        Timing `toml:"bit_count,omitzero" optional:"true"`
	SpecialRegister Timing `toml:"special_register,omitzero" optional:"true"`
	FP64Compare     Timing `toml:"fp64_compare,omitzero" optional:"true"`
	FP64Convert     Timing `toml:"fp64_convert,omitzero" optional:"true"`
	FP16Convert     Timing `toml:"fp16_convert,omitzero" optional:"true"`
}

// TensorSlowdown is how many times longer than instructions.tensor says some products hold a tensor core. 0 is the same as 1.
type TensorSlowdown struct {
	FP32Sums int `toml:"fp32_sums" range:"0,1024"`
	FP64     int `toml:"fp64" range:"0,1024"`
}

// Assembler is the model of what an assembler makes of PTX.
type Assembler struct {
	// Enabled lets it fold, merge, expand and spill. Otherwise each instruction is one operation.
	Enabled bool `toml:"enabled"`
	// PredicatedInstructions is the most that it guards one by one, rather than branch around.
	PredicatedInstructions int  `toml:"predicated_instructions" range:"0,64"`
	UniformDatapath        bool `toml:"uniform_datapath"`
	// GuardLatency is how much later than as an operand a comparison's result can be used as a guard.
	GuardLatency int `toml:"guard_latency" range:"0,255"`
	// BranchStall is the least time from a branch to its warp's next operation, and AccessStall that between two of its accesses.
	BranchStall int `toml:"branch_stall" range:"0,255"`
	AccessStall int `toml:"access_stall" range:"0,255"`
}
