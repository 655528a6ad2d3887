package stats

// Profile is what functional execution shows of a launch. It does not depend on the GPU.
type Profile struct {
	// BasicBlocks has the executions by warps of each straight run of the code.
	BasicBlocks []int64 `json:"basic_blocks"`
	// Accesses counts warps' instructions that may reach global or local memory.
	Accesses int64 `json:"accesses"`
	// The counts of memory are scaled up from a sample of every block's accesses. Sectors and Lines are what the accesses coalesce to,
	// and Written those sectors that are stored or atomic. BlockSectors counts a sector once for each block that touches it.
	Sectors      int64 `json:"sectors"`
	Lines        int64 `json:"lines,omitempty"`
	Written      int64 `json:"written"`
	BlockSectors int64 `json:"block_sectors"`
	// SectorsByReach divides Sectors by how far apart the addresses of neighbouring threads are: under 4 KiB, and then by factors of 8.
	SectorsByReach []int64 `json:"sectors_by_reach,omitempty"`
	// FootprintBytes is how much different global memory it touches, and Extents is where.
	FootprintBytes int64    `json:"footprint_bytes"`
	Extents        []Extent `json:"extents,omitempty"`
	// LocalSectors are those of Written that lie in local memory, which has no extents.
	LocalSectors int64 `json:"local_sectors,omitempty"`
	// SharedPasses is the cycles that 32 banks need for its accesses to shared memory, and for those to constant memory.
	SharedPasses int64 `json:"shared_passes,omitempty"`
	// AtomicRequests counts the sectors of global atomics, once more for each lane that repeats an address.
	// AtomicLines is the different lines that they go to, and ContendedAtomics the requests for a line that another warp has had.
	AtomicRequests   int64 `json:"atomic_requests,omitempty"`
	AtomicLines      int64 `json:"atomic_lines,omitempty"`
	ContendedAtomics int64 `json:"contended_atomics,omitempty"`
	// FloatAtomicBytes has the sizes of the floating-point numbers that it adds atomically, whose rounding depends on order.
	FloatAtomicBytes []int `json:"float_atomic_bytes,omitempty"`
	// Blocks is missing from the profiles of the first release.
	Blocks *BlockProfile `json:"blocks,omitempty"`
	// Ranges has which pass it is in of each marked range.
	Ranges map[string]int `json:"ranges,omitempty"`
	// OverlapsUpTo is the last launch that was queued when this one began and need not wait for it, if there is one.
	OverlapsUpTo int `json:"overlaps_up_to,omitempty"`
}

// Extent is a range of global memory.
type Extent struct {
	Address uint64 `json:"address"`
	Bytes   uint64 `json:"bytes"`
}

// BlockProfile says how a launch's work is divided among its blocks and warps.
type BlockProfile struct {
	// LongestWarp is the instructions of the warp that takes longest, and LongestWarpLoads its loads and atomics that leave the SM.
	LongestWarp      int64 `json:"longest_warp"`
	LongestWarpLoads int64 `json:"longest_warp_loads"`
	// Spread is the standard deviation of the blocks' warp instructions, over their mean.
	Spread float64 `json:"spread"`
	// Imbalance is the instructions of a block's longest warp over those of its mean one, for all blocks together.
	Imbalance float64 `json:"imbalance"`
	// Heaviest is the index of the block with the most work. That is the sum of its HeaviestInsts warp instructions
	// and its HeaviestPasses, which are passes through shared memory, sectors and repeated atomics.
	Heaviest       int64 `json:"heaviest"`
	HeaviestInsts  int64 `json:"heaviest_insts"`
	HeaviestPasses int64 `json:"heaviest_passes"`
}
