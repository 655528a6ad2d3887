package stats

import "slices"

// Mode says which engine ran something.
type Mode string

// The modes.
const (
	Timing     Mode = "timing"
	Functional Mode = "functional"
	Mixed      Mode = "mixed"
)

// Work is the statistics of a launch, or the sum over several.
type Work struct {
	Mode           Mode    `json:"mode,omitempty"`
	ThreadInsts    int64   `json:"thread_insts"`
	WarpInsts      int64   `json:"warp_insts"`
	SIMTEfficiency float64 `json:"simt_efficiency"`
	// Loads, Stores and Atomics are warp instructions, as are the counts by class, space and opcode.
	Loads    int64            `json:"loads"`
	Stores   int64            `json:"stores"`
	Atomics  int64            `json:"atomics"`
	ByClass  map[string]int64 `json:"warp_inst_classification"`
	BySpace  map[string]int64 `json:"warp_insts_by_space"`
	ByOpcode map[string]int64 `json:"warp_insts_by_opcode"`
	// ParamThreadInsts counts the active threads of ld.param and st.param.
	ParamThreadInsts int64 `json:"param_thread_insts,omitempty"`
	Flops            Flops `json:"flops,omitzero"`

	*Timed // nil if none of it was
}

// Timed is what only the timing engine measures. It covers the timed part of the work alone.
type Timed struct {
	Cycles           int64   `json:"cycles"`
	LaunchCycles     int64   `json:"launch_cycles"`
	TimedThreadInsts int64   `json:"timed_thread_insts"`
	IPC              float64 `json:"ipc"`
	Occupancy        float64 `json:"occupancy"`
	Counters
	// These two follow from the rest and from the GPU.
	Utilisation *Utilisation `json:"utilisation,omitempty"`
	Energy      *Energy      `json:"energy,omitempty"`
}

// Elapsed is Cycles, or 0 if t is nil.
func (t *Timed) Elapsed() int64 {
	if t == nil {
		return 0
	}
	return t.Cycles
}

// The first release did not count parameters or threads' accesses. A sum that includes its work leaves those out,
// rather than give a part as if it were the whole.
func (w *Work) lacksParams() bool { return w.ParamThreadInsts == 0 && w.BySpace["param"] > 0 }

func (t *Timed) lacksThreadAccesses() bool {
	return t.ThreadAccesses.WarpInsts == 0 && slices.ContainsFunc(t.AllAccesses, func(times int64) bool { return times > 0 })
}

// Add accumulates other work. Call Derive afterwards.
func (w *Work) Add(o *Work) {
	if w.Mode != "" && w.Mode != o.Mode {
		w.Mode = Mixed
	} else {
		w.Mode = o.Mode
	}
	w.ThreadInsts += o.ThreadInsts
	w.WarpInsts += o.WarpInsts
	w.Loads += o.Loads
	w.Stores += o.Stores
	w.Atomics += o.Atomics
	if w.lacksParams() || o.lacksParams() {
		w.ParamThreadInsts, w.Flops = 0, Flops{} // the release that lacked one lacked both
	} else {
		w.ParamThreadInsts += o.ParamThreadInsts
		w.Flops.FP32 += o.Flops.FP32
		w.Flops.FP64 += o.Flops.FP64
	}
	addCounts(&w.ByClass, o.ByClass)
	addCounts(&w.BySpace, o.BySpace)
	addCounts(&w.ByOpcode, o.ByOpcode)
	if o.Timed == nil {
		return
	}
	if w.Timed == nil {
		w.Timed = &Timed{}
	}
	w.Cycles += o.Cycles
	w.LaunchCycles += o.LaunchCycles
	w.TimedThreadInsts += o.TimedThreadInsts
	isPartial := w.lacksThreadAccesses() || o.lacksThreadAccesses()
	CountersLayout.Add(&w.Counters, &o.Counters)
	if isPartial {
		w.ThreadAccesses = ThreadAccesses{}
	}
}

func ratio(a, b int64) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

// Derive computes the ratios from the counts.
func (w *Work) Derive(warpsPerCore int) {
	w.SIMTEfficiency = ratio(w.ThreadInsts, 32*w.WarpInsts)
	if w.Timed == nil {
		return
	}
	w.IPC = ratio(w.TimedThreadInsts, w.Cycles)
	w.Occupancy = ratio(w.WarpCycles, w.CoreCycles*int64(warpsPerCore))
	w.trimHistograms()
}

// Kernel is one launch.
type Kernel struct {
	ID     int    `json:"id"`
	Name   string `json:"name"`
	Symbol string `json:"symbol"`
	Stream int    `json:"stream"`
	// Parent is the launch whose kernel made this one, if the host did not.
	Parent int       `json:"parent,omitempty"`
	Grid   [3]uint32 `json:"grid"`
	Block  [3]uint32 `json:"block"`

	Registers      int    `json:"registers"`
	RegistersFrom  string `json:"registers_from"`
	SharedBytes    int    `json:"shared_bytes"`
	BlocksPerCore  int    `json:"blocks_per_core"`
	OccupancyLimit string `json:"occupancy_limit"`

	// Queued is "stream" or "graph" for a launch that was given behind unfinished work, which hides some of its latency.
	Queued string `json:"queued,omitempty"`
	// Unfinished marks a launch that was in flight when the run stopped.
	Unfinished bool `json:"unfinished,omitempty"`
	// StartCycle is when its first block was dispatched, if it was timed.
	StartCycle *int64 `json:"start_cycle,omitempty"`
	Work
	HotLines []Line   `json:"hot_lines,omitempty"`
	Profile  *Profile `json:"profile,omitempty"`
}

// Line is an instruction's share of a kernel's time.
type Line struct {
	// MachinePC is there for an instruction of a trace. Its Line is where that trace first has it.
	MachinePC  *uint64 `json:"machine_pc,omitempty"`
	Line       int     `json:"line"`
	Text       string  `json:"text"`
	Source     string  `json:"source,omitempty"` // file:line, under -lineinfo
	WarpInsts  int64   `json:"warp_insts"`
	WarpCycles int64   `json:"warp_cycles"` // spent waiting to issue it, and issuing it
	// Costs is kept for the table of instructions. Hot lines have none.
	Costs *Costs `json:"costs,omitempty"`
}

// Group sums the launches of one name or one stream.
type Group struct {
	Name     string `json:"name,omitempty"`
	Stream   *int   `json:"stream,omitempty"`
	Launches int    `json:"launches"`
	// Largest is its launch that ran the most thread instructions.
	Largest Span `json:"largest,omitzero"`
	Work
	HotLines []Line `json:"hot_lines,omitempty"`
}

// Totals sums a run. Total.Cycles is elapsed time: launch latency included, overlap counted once.
type Totals struct {
	Total    Work    `json:"total"`
	ByName   []Group `json:"by_name"`
	ByStream []Group `json:"by_stream"`
	// ByRange has the ranges that the program marked.
	ByRange []Range  `json:"by_range,omitempty"`
	Regions []Region `json:"regions,omitempty"`
	WarmUp  WarmUp   `json:"warm_up,omitzero"`
	// Transfers is there if any copy or set has gone through the device's queue.
	Transfers *Transfers `json:"transfers,omitempty"`
}
