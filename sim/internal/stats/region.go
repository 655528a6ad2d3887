package stats

// Traffic is the memory system's part of the counters.
type Traffic struct {
	L1   Cache `json:"l1"`
	L2   Cache `json:"l2"`
	DRAM DRAM  `json:"dram"`
}

// TrafficOf takes the traffic of what was timed, which may be nil.
func TrafficOf(t *Timed) Traffic {
	if t == nil {
		return Traffic{}
	}
	return Traffic{t.L1, t.L2, t.DRAM}
}

// Add accumulates a multiple of other traffic.
func (t *Traffic) Add(other *Traffic, times float64) {
	trafficLayout.AddScaled(t, other, times)
}

// Region is what was measured between two points.
type Region struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Unfinished marks one whose To had not been reached.
	Unfinished bool `json:"unfinished,omitempty"`
	// StartThreadInsts is how far the run had got when it began.
	StartThreadInsts int64 `json:"start_thread_insts"`
	// StartCycle is the sum of the cycles of the regions before it.
	StartCycle       int64   `json:"start_cycle"`
	Cycles           int64   `json:"cycles"`
	LaunchCycles     int64   `json:"launch_cycles"`
	TimedThreadInsts int64   `json:"timed_thread_insts"`
	IPC              float64 `json:"ipc"`
	Traffic
	// Counters has every counter, those of Traffic too. A region that an earlier release began has none.
	Counters *Counters `json:"counters,omitempty"`
	// These two follow from the rest and from the GPU.
	Utilisation *Utilisation `json:"utilisation,omitempty"`
	Energy      *Energy      `json:"energy,omitempty"`
}

// Since turns running totals into what has been added to earlier ones.
func (r *Region) Since(earlier *Region) {
	r.StartCycle, r.Cycles, r.LaunchCycles = earlier.Cycles, r.Cycles-earlier.Cycles, r.LaunchCycles-earlier.LaunchCycles
	r.StartThreadInsts, r.TimedThreadInsts = earlier.StartThreadInsts, r.TimedThreadInsts-earlier.TimedThreadInsts
	r.IPC = ratio(r.TimedThreadInsts, r.Cycles)
	trafficLayout.Subtract(&r.Traffic, &earlier.Traffic)
	if earlier.Counters == nil {
		r.Counters = nil
		return
	}
	CountersLayout.Subtract(r.Counters, earlier.Counters)
	r.Counters.trimHistograms()
}

// WarmUp is the work that prepared the model for measuring. No other timed statistic includes it.
type WarmUp struct {
	// FunctionalInsts went through the caches' tags, and FillInsts through the whole timing model. Both are thread instructions.
	FunctionalInsts int64 `json:"functional_thread_insts"`
	FillInsts       int64 `json:"fill_thread_insts"`
	FillCycles      int64 `json:"fill_cycles"`
}

// Range sums the launches inside a range that the program has marked.
type Range struct {
	Name        string `json:"name"`
	Launches    int    `json:"launches"`
	ThreadInsts int64  `json:"thread_insts"`
	// Largest is the pass through it that ran the most thread instructions.
	Largest Span `json:"largest"`
}

// Span is consecutive launches.
type Span struct {
	First       int   `json:"first"`
	Last        int   `json:"last"`
	ThreadInsts int64 `json:"thread_insts"`
}
