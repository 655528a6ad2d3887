package stats

// Profile is what functional execution shows of a launch. It does not depend on the GPU.
type Profile struct {
	// BasicBlocks has the executions by warps of each straight run of the code.
	BasicBlocks []int64 `json:"basic_blocks"`
	// Accesses counts warps' instructions that may reach global memory.
	Accesses int64 `json:"accesses"`
	// The rest is scaled up from a few blocks. Sectors are what the accesses coalesce to, and Written those
	// of them that are stored or atomic. BlockSectors counts a sector once for each block that touches it.
	Sectors      int64 `json:"sectors"`
	Written      int64 `json:"written"`
	BlockSectors int64 `json:"block_sectors"`
	// FootprintBytes is the smaller of those and of the address ranges that the instructions span.
	FootprintBytes int64 `json:"footprint_bytes"`
	// Ranges has which pass it is in of each marked range.
	Ranges map[string]int `json:"ranges,omitempty"`
	// OverlapsUpTo is the last launch that may run at the same time as this one, if that is a later one.
	OverlapsUpTo int `json:"overlaps_up_to,omitempty"`
}
