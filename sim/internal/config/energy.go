package config

// Energy has the coefficients of the energy model.
type Energy struct {
	// Enabled is off for a GPU whose coefficients are not known. It then reports no energy.
	Enabled bool `toml:"enabled"`
	// ConstantWatts is drawn by the board whatever it does. Each core leaks IdleCoreWatts, or ActiveCoreWatts while it holds a block.
	ConstantWatts   float64 `toml:"constant_watts" range:"0,100000"`
	IdleCoreWatts   float64 `toml:"idle_core_watts" range:"0,1000"`
	ActiveCoreWatts float64 `toml:"active_core_watts" range:"0,1000"`

	Picojoules Picojoules `toml:"picojoules"`
}

// Picojoules is the energy of each kind of event.
type Picojoules struct {
	// Issue is for fetching, scheduling and dispatching any operation of a warp, and Lane for each thread that takes part.
	Issue float64 `toml:"issue" range:"0,1000000"`
	Lane  float64 `toml:"lane" range:"0,1000000"`
	// These are for a register of a whole warp.
	RegisterRead  float64 `toml:"register_read" range:"0,1000000"`
	RegisterWrite float64 `toml:"register_write" range:"0,1000000"`
	// These are for an operation of a warp. Tensor is for a product of 16 x 16 x 16 halves, and others cost by their size.
	Int    float64 `toml:"int" range:"0,1000000"`
	FP16   float64 `toml:"fp16" range:"0,1000000"`
	FP32   float64 `toml:"fp32" range:"0,1000000"`
	FP64   float64 `toml:"fp64" range:"0,1000000"`
	SFU    float64 `toml:"sfu" range:"0,1000000"`
	Tensor float64 `toml:"tensor" range:"0,1000000"`
	// Shared is for a pass through shared memory's banks.
	Shared float64 `toml:"shared" range:"0,1000000"`
	// These are for 32 bytes. L1 is for the constant and texture caches too.
	L1           float64 `toml:"l1" range:"0,1000000"`
	L2           float64 `toml:"l2" range:"0,1000000"`
	Interconnect float64 `toml:"interconnect" range:"0,1000000"`
	DRAM         float64 `toml:"dram" range:"0,1000000"`
	// DRAMActivate is for opening a row, and closing it again.
	DRAMActivate float64 `toml:"dram_activate" range:"0,1000000"`
}
