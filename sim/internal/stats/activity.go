package stats

import "math/bits"

// Activity is what the cores did. Energy and utilisation follow from it, and from the memory system's counters.
type Activity struct {
	// Operations counts what warps issued, after the assembler has had its way with the instructions.
	Operations Operations `json:"operations"`
	// BusyCycles sums, over the sub-cores, the cycles for which each pipeline could take nothing else.
	BusyCycles Pipelines[int64] `json:"busy_cycles"`
	// TensorWork weighs the tensor operations by their size, where TensorWorkOfProduct is that of 16 x 16 x 16 halves.
	TensorWork int64 `json:"tensor_work,omitempty"`
	// ProductSharedBytes is what products that run beside their warps have read from shared memory.
	ProductSharedBytes int64 `json:"product_shared_bytes,omitempty"`
	// RegisterReads and RegisterWrites are of a whole warp's register.
	RegisterReads  int64 `json:"register_reads"`
	RegisterWrites int64 `json:"register_writes"`
	// MechanismPicojoules is what mechanisms have charged.
	MechanismPicojoules int64 `json:"mechanism_picojoules,omitempty"`
	// WarpCycles is Counters.WarpCycles, unless some of the work was timed by a release that lacked these counters.
	WarpCycles int64 `json:"warp_cycles"`
}

// TensorWorkOfProduct is the unit of Activity.TensorWork.
const TensorWorkOfProduct = 16

// Operations are counted by what they compute, whichever pipeline a config sends them to.
type Operations struct {
	Int    int64 `json:"int"`
	FP16   int64 `json:"fp16"`
	FP32   int64 `json:"fp32"`
	FP64   int64 `json:"fp64"`
	SFU    int64 `json:"sfu"`
	Tensor int64 `json:"tensor"`
	Memory int64 `json:"memory"`
	Other  int64 `json:"other"`
}

// Total counts them all.
func (o *Operations) Total() int64 {
	return o.Int + o.FP16 + o.FP32 + o.FP64 + o.SFU + o.Tensor + o.Memory + o.Other
}

// Pipelines has a figure for each of a core's arithmetic pipelines.
type Pipelines[N int64 | float64] struct {
	Int    N `json:"int"`
	FP32   N `json:"fp32"`
	FP64   N `json:"fp64"`
	SFU    N `json:"sfu"`
	Tensor N `json:"tensor"`
}

// Utilisation is how much of its peak each part delivered, from 0 to 1.
type Utilisation struct {
	// The issue slots, the pipelines and L1 with shared memory are over the cycles in which cores held a block.
	Issue float64 `json:"issue"`
	Pipelines[float64]
	L1 float64 `json:"l1"`
	// The rest is over all the cycles.
	Cores float64 `json:"cores"`
	L2    float64 `json:"l2"`
	DRAM  float64 `json:"dram"`
}

// Energy is that of some timed work.
type Energy struct {
	Joules float64 `json:"joules"`
	Watts  float64 `json:"watts"`

	// These are the parts of Joules.
	Constant     float64 `json:"constant"`
	Static       float64 `json:"static"`
	Issue        float64 `json:"issue"`
	RegisterFile float64 `json:"register_file"`
	Units        float64 `json:"units"`
	Shared       float64 `json:"shared"`
	L1           float64 `json:"l1"`
	L2           float64 `json:"l2"`
	Interconnect float64 `json:"interconnect"`
	DRAM         float64 `json:"dram"`
	Mechanisms   float64 `json:"mechanisms"`
}

// Flops counts the additions and multiplications of threads, outside the tensor cores. A fused one is two.
type Flops struct {
	FP32 int64 `json:"fp32"`
	FP64 int64 `json:"fp64"`
}

// AddLatency counts a latency at the index n for which it is from 2^n cycles up to twice that.
func (h *Histogram) AddLatency(cycles int64) { h.Add(bits.Len64(uint64(max(cycles, 1)))-1, 1) }

// Sum is that of all the values that were counted.
func (h Histogram) Sum() (sum int64) {
	for n, times := range h {
		sum += int64(n) * times
	}
	return sum
}
