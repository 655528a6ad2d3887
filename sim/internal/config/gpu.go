// Package config describes a GPU. Its TOML keys are a promise to users; docs/gpus.md explains each.
//
// Times are in core cycles, except in DRAMTiming. A range tag gives the least and
// greatest value allowed, and an enum tag the allowed words.
package config

import "cmp"

// GPU is a whole device.
type GPU struct {
	Name   string `toml:"name"`
	Source string `toml:"source"` // where the figures come from
	// ComputeCapability is 70 for sm_70.
	ComputeCapability int `toml:"compute_capability" range:"10,999"`
	// Probe names a mechanism that watches every SM and partition, if there is one.
	Probe        string  `toml:"probe,omitempty"`
	ProbeOptions Options `toml:"probe_options"`
	// TensorSums is the only key that changes what a kernel computes. With none it is DoubleSums.
	TensorSums TensorSums `toml:"tensor_sums,omitempty" enum:",double,volta,ampere,hopper,blackwell"`

	Launch           Launch           `toml:"launch"`
	Copy             Copy             `toml:"copy,omitempty"`
	Core             Core             `toml:"core"`
	Cluster          Cluster          `toml:"cluster"`
	Pipelines        Pipelines        `toml:"pipelines"`
	Instructions     Instructions     `toml:"instructions"`
	TensorSlowdown   TensorSlowdown   `toml:"tensor_slowdown"`
	Assembler        Assembler        `toml:"assembler"`
	BulkCopy         BulkCopy         `toml:"bulk_copy"`
	Warpgroup        Warpgroup        `toml:"warpgroup"`
	Shared           Shared           `toml:"shared"`
	L1               L1               `toml:"l1"`
	InstructionCache InstructionCache `toml:"instruction_cache"`
	ConstantCache    ReadOnlyCache    `toml:"constant_cache"`
	TextureCache     ReadOnlyCache    `toml:"texture_cache"`
	Interconnect     Interconnect     `toml:"interconnect"`
	L2               L2               `toml:"l2"`
	DRAM             DRAM             `toml:"dram"`
	Translation      Translation      `toml:"translation,omitempty"`
	Energy           Energy           `toml:"energy,omitempty"`
	SASS             SASS             `toml:"sass,omitempty"`
}

// Launch is how kernels and blocks reach the cores.
type Launch struct {
	Latency           int  `toml:"latency" range:"0,100000000"`
	LatencyPerBlock   int  `toml:"latency_per_block" range:"0,100000"`
	BlockLatency      int  `toml:"block_latency" range:"0,1000000"`
	BlocksPerCycle    int  `toml:"blocks_per_cycle" range:"1,1024"`
	ConcurrentKernels int  `toml:"concurrent_kernels" range:"1,256"`
	KernelsShareCores bool `toml:"kernels_share_cores"`
	// StreamLatency takes the place of Latency for a launch that is queued behind other work, and GraphLatency for such
	// a node of a graph. Each is at most the one before it, and with 0 the same.
	StreamLatency int `toml:"stream_latency,omitzero" range:"0,100000000"`
	GraphLatency  int `toml:"graph_latency,omitzero" range:"0,100000000"`
	// BlockInterval is the least cycles between the dispatch of two blocks, on average. With 0 only BlocksPerCycle limits that.
	BlockInterval float64 `toml:"block_interval,omitzero" range:"0,100000"`
	// Scheduler chooses the core for each block. With none it is round_robin.
	Scheduler string `toml:"scheduler,omitempty"`
	// SchedulerOptions is a pointer so that programs can still compare two of these.
	SchedulerOptions *Options `toml:"scheduler_options"`
}

// Core is a streaming multiprocessor.
type Core struct {
	Count             int     `toml:"count" range:"1,1024"`
	ClockMHz          float64 `toml:"clock_mhz" range:"1,100000"`
	MaxThreads        int     `toml:"max_threads" range:"32,16384"`
	MaxBlocks         int     `toml:"max_blocks" range:"1,256"`
	Registers         int     `toml:"registers" range:"32,16777216"`
	RegistersPerBlock int     `toml:"registers_per_block" range:"32,16777216"`
	RegisterGranule   int     `toml:"register_granule" range:"1,256"`
	// RegisterPartitions is the number of equal parts of the register file, of which a warp uses one. With 0 it is one pool.
	RegisterPartitions int `toml:"register_partitions" range:"0,16"`
	// Barriers is the number of named barriers that the resident blocks share. With 0 they never run out.
	Barriers int `toml:"barriers" range:"0,4096"`

	SubCores         int     `toml:"sub_cores" range:"1,16"`
	Scheduler        string  `toml:"scheduler"`
	SchedulerOptions Options `toml:"scheduler_options"`
	IssueWidth       int     `toml:"issue_width" range:"1,8"`

	InstructionBuffer int `toml:"instruction_buffer" range:"1,64"`
	FetchesPerCycle   int `toml:"fetches_per_cycle" range:"1,64"`
	BranchLatency     int `toml:"branch_latency" range:"0,100000"`
	BarrierLatency    int `toml:"barrier_latency" range:"0,100000"`

	// HoistsLoads lets the assembler reorder operations.
	HoistsLoads bool `toml:"hoists_loads"`

	RegisterBanks     int `toml:"register_banks" range:"1,64"`
	RegisterBankPorts int `toml:"register_bank_ports" range:"1,16"`
	Collectors        int `toml:"collectors" range:"1,64"`
	PipelineQueue     int `toml:"pipeline_queue" range:"0,64"`
	PipelineOverhead  int `toml:"pipeline_overhead" range:"0,1000"`
	LoadStoreQueue    int `toml:"load_store_queue" range:"1,1024"`
}

// Cluster is how thread block clusters are placed.
type Cluster struct {
	// Groups is the number of groups of cores (GPCs). A cluster lies within one. With 0 the GPU has no clusters.
	Groups int `toml:"groups" range:"0,1024"`
	// Latency is that of an access to another core's shared memory, and BytesPerCycle what each core can send or fetch.
	// With 0 that has no limit.
	Latency       int `toml:"latency" range:"0,100000"`
	BytesPerCycle int `toml:"bytes_per_cycle" range:"0,4096"`
}

// BulkCopy is a core's tensor memory accelerator (TMA).
type BulkCopy struct {
	// Latency is the time from a copy's issue to its first request.
	Latency int `toml:"latency" range:"0,100000"`
	// Requests is how many lines it may have in flight. With 0 the core has no such unit.
	Requests int `toml:"requests" range:"0,65536"`
}

// Warpgroup is the asynchronous use of tensor cores, by wgmma. Its rate is that of instructions.tensor.
type Warpgroup struct {
	// Latency is the time from the end of a product's turn in a tensor core to its results.
	Latency int `toml:"latency" range:"0,100000"`
	// Queue is how many products a warp may have waiting for their turn. With 0 the core has no wgmma.
	Queue int `toml:"queue" range:"0,64"`
}

// Shared is a core's shared memory.
type Shared struct {
	Size         Bytes `toml:"size" range:"0,16777216"`
	PerBlock     Bytes `toml:"per_block" range:"0,16777216"`
	Reserved     Bytes `toml:"reserved_per_block" range:"0,16777216"`
	Granule      Bytes `toml:"granule" range:"1,65536"`
	Banks        int   `toml:"banks" range:"4,64"`
	Latency      int   `toml:"latency" range:"1,100000"`
	AtomicPasses int   `toml:"atomic_passes" range:"1,1000"`
	// SplitsWideAccesses serves a half of a warp at a time for 8 bytes a lane, and a quarter for 16.
	SplitsWideAccesses bool `toml:"splits_wide_accesses"`
	// CarveOuts are the sizes that it may take out of L1; with none, the two are separate.
	CarveOuts []Bytes `toml:"carve_outs"`
}

// The usual geometry of a cache. Whatever its own is, a request is for some of the sectors in so many aligned bytes.
const (
	SectorBytes = 32
	LineBytes   = 128
)

// Cache is what all caches have.
type Cache struct {
	Size               Bytes   `toml:"size" range:"0,17179869184"`
	Sets               int     `toml:"sets" range:"1,1048576"`
	SetHash            string  `toml:"set_hash"`
	SetHashOptions     Options `toml:"set_hash_options"`
	Replacement        string  `toml:"replacement"`
	ReplacementOptions Options `toml:"replacement_options"`
	MSHRs              int     `toml:"mshrs" range:"1,65535"`
	MSHRMerges         int     `toml:"mshr_merges" range:"1,65535"`
	Latency            int     `toml:"latency" range:"1,100000"`
	// With 0, lines have LineBytes and sectors SectorBytes.
	LineSize   Bytes `toml:"line_size,omitzero" range:"0,512"`
	SectorSize Bytes `toml:"sector_size,omitzero" range:"0,128"`
	// Prefetcher names one, if the cache has one.
	Prefetcher        string  `toml:"prefetcher,omitempty"`
	PrefetcherOptions Options `toml:"prefetcher_options"`
}

// LineBytes is the size of a line.
func (c *Cache) LineBytes() int { return cmp.Or(int(c.LineSize), LineBytes) }

// SectorBytes is the least that a miss fetches.
func (c *Cache) SectorBytes() int { return cmp.Or(int(c.SectorSize), SectorBytes) }

// Ways is the associativity that a number of bytes gives.
func (c *Cache) Ways(bytes Bytes) int { return int(bytes) / c.LineBytes() / c.Sets }

// WritePolicy is what a store does to L1.
type WritePolicy string

// The write policies.
const (
	WriteThrough WritePolicy = "through"
	WriteEvict   WritePolicy = "evict"
)

// L1 is a core's data cache.
type L1 struct {
	Cache
	Banks          int         `toml:"banks" range:"1,64"`
	CachesGlobal   bool        `toml:"caches_global"`
	WritePolicy    WritePolicy `toml:"write_policy" enum:"through,evict"`
	WriteAllocate  bool        `toml:"write_allocate"`
	LocalWriteBack bool        `toml:"local_write_back"`
	// AccessInterval is the least time that it spends on one operation, however few its sectors.
	AccessInterval float64 `toml:"access_interval" range:"0,1000"`
}

// InstructionCache is a core's cache of machine code. With size 0, every fetch hits.
type InstructionCache struct {
	Size        Bytes `toml:"size" range:"0,16777216"`
	MissLatency int   `toml:"miss_latency" range:"0,100000"`
	// PrefetchLines is how many lines it fetches ahead of a warp.
	PrefetchLines int `toml:"prefetch_lines" range:"0,64"`
}

// ReadOnlyCache is a constant or texture cache. With size 0, constants always
// hit, and texture reads go through L1.
type ReadOnlyCache struct{ Cache }

// Interconnect is the pair of crossbars between cores and L2 slices.
type Interconnect struct {
	ClockMHz     float64 `toml:"clock_mhz" range:"1,100000"`
	Latency      int     `toml:"latency" range:"1,100000"`
	RequestFlit  int     `toml:"request_flit_bytes" range:"1,1024"`
	ReplyFlit    int     `toml:"reply_flit_bytes" range:"1,1024"`
	InputBuffer  int     `toml:"input_buffer" range:"1,65535"`
	OutputBuffer int     `toml:"output_buffer" range:"1,65535"`
	// Speedup is how many times faster than its ports a crossbar is inside, which lessens head-of-line blocking. 0 is the same as 1.
	Speedup int `toml:"speedup" range:"0,64"`
}

// L2 is the shared cache. Size is that of all slices; sets and MSHRs are for each.
type L2 struct {
	Cache
	ClockMHz         float64 `toml:"clock_mhz" range:"1,100000"`
	SlicesPerChannel int     `toml:"slices_per_channel" range:"1,64"`
	SliceInterleave  Bytes   `toml:"slice_interleave" range:"128,1048576"`
	Hash             string  `toml:"hash"`
	HashOptions      Options `toml:"hash_options"`
	BytesPerCycle    int     `toml:"bytes_per_cycle" range:"1,1024"`
	// WriteBytesPerCycle is a lower limit for stores alone, unless it is 0.
	WriteBytesPerCycle int  `toml:"write_bytes_per_cycle" range:"0,1024"`
	AtomicInterval     int  `toml:"atomic_interval" range:"1,1000"`
	AtomicLatency      int  `toml:"atomic_latency" range:"0,100000"`
	Partitions         int  `toml:"partitions" range:"1,2"`
	FarLatency         int  `toml:"far_latency" range:"1,100000"`
	MissQueue          int  `toml:"miss_queue" range:"1,65535"`
	WriteAllocate      bool `toml:"write_allocate"`
	FilledByCopies     bool `toml:"filled_by_copies"`
	// MaxPersisting is the most that a program may set aside for persisting lines.
	MaxPersisting Bytes `toml:"max_persisting,omitzero" range:"0,17179869184"`
}

// Translation is how addresses are translated on their way out of a core. With no scheme, that takes no time.
type Translation struct {
	Scheme        string  `toml:"scheme"`
	SchemeOptions Options `toml:"scheme_options"`
}

// DRAM is device memory.
type DRAM struct {
	Size              Bytes   `toml:"size" range:"2097152,1099511627776"`
	Channels          int     `toml:"channels" range:"1,1024"`
	ChannelInterleave Bytes   `toml:"channel_interleave" range:"128,1048576"`
	ClockMHz          float64 `toml:"clock_mhz" range:"1,100000"`
	BytesPerCycle     int     `toml:"bytes_per_cycle" range:"1,1024"`
	// TransfersPerCycle only decides the bus width and clock that programs are told. With 0 it is 2.
	TransfersPerCycle int     `toml:"transfers_per_cycle" range:"0,64"`
	Banks             int     `toml:"banks" range:"1,64"`
	BankGroups        int     `toml:"bank_groups" range:"1,64"`
	BankHash          string  `toml:"bank_hash"`
	BankHashOptions   Options `toml:"bank_hash_options"`
	RowBytes          Bytes   `toml:"row_size" range:"128,1048576"`
	Scheduler         string  `toml:"scheduler"`
	SchedulerOptions  Options `toml:"scheduler_options"`
	Queue             int     `toml:"queue" range:"1,65535"`
	Latency           int     `toml:"latency" range:"0,100000"`
	// WriteBatch is the sectors of writes that the controller gathers, for WriteWait cycles at most, before it
	// stops taking reads and does them all. With 0, writes are scheduled among the reads as they come.
	WriteBatch int `toml:"write_batch" range:"0,65535"`
	WriteWait  int `toml:"write_wait" range:"0,10000000"`
	// RefreshesByBank has the banks take turns to refresh, so that the others go on meanwhile.
	RefreshesByBank bool       `toml:"refreshes_by_bank"`
	Timing          DRAMTiming `toml:"timing"`
}

// DRAMTiming has the JEDEC parameters, in DRAM cycles.
type DRAMTiming struct {
	CCD  int `toml:"ccd" range:"0,10000"`
	CCDL int `toml:"ccdl" range:"0,10000"`
	RRD  int `toml:"rrd" range:"0,10000"`
	RCD  int `toml:"rcd" range:"0,10000"`
	RAS  int `toml:"ras" range:"0,10000"`
	RP   int `toml:"rp" range:"0,10000"`
	RC   int `toml:"rc" range:"0,10000"`
	CL   int `toml:"cl" range:"0,10000"`
	WL   int `toml:"wl" range:"0,10000"`
	WTR  int `toml:"wtr" range:"0,10000"`
	WR   int `toml:"wr" range:"0,10000"`
	RTP  int `toml:"rtp" range:"0,10000"`
	REFI int `toml:"refi" range:"0,10000000"` // 0 for no refresh
	RFC  int `toml:"rfc" range:"0,100000"`
}

// Slices is the number of L2 slices.
func (g *GPU) Slices() int { return g.DRAM.Channels * g.L2.SlicesPerChannel }

// WarpsPerCore is the number of warps that a core can hold.
func (g *GPU) WarpsPerCore() int { return g.Core.MaxThreads / 32 }
