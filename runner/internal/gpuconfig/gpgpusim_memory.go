package gpuconfig

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim"
)

const lineBytes = 128

// field reads a whole number that is a part of an option's value.
func (o *options) field(name, text string) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > 1<<20 {
		o.fail(name, "a whole number, not "+strconv.Quote(text))
		return 1
	}
	return n
}

func (o *options) sharedMemory(g *sim.Config) {
	s := &g.Shared
	s.Size, s.Reserved, s.Granule, s.AtomicPasses = sim.Bytes(o.number("gpgpu_shmem_size", 16384)), 0, 1, 1
	s.PerBlock = min(sim.Bytes(o.number("gpgpu_shmem_per_block", 49152)), s.Size)
	s.Banks, s.Latency, s.CarveOuts = o.number("gpgpu_shmem_num_banks", 16), o.number("gpgpu_smem_latency", 3), nil
	o.approximate(o.flag("gpgpu_shmem_limited_broadcast", 1), "gpgpu_shmem_limited_broadcast", "any number of words can be broadcast")
	o.approximate(o.number("gpgpu_shmem_warp_parts", 2) > 1, "gpgpu_shmem_warp_parts", "a warp's accesses are served together")
	if o.flag("gpgpu_adaptive_cache_config", 0) {
		for _, kibibytes := range o.numbers("gpgpu_shmem_option", "0", 1) {
			s.CarveOuts = append(s.CarveOuts, sim.Bytes(kibibytes*1024))
		}
	}
}

// cacheSpec is S:sets:line:ways,replacement:write:allocate:write-allocate:index,kind:mshrs:merges,queue and more.
var cacheSpec = regexp.MustCompile(`^(?:([SN]):)?(\d+):(\d+):(\d+),([LF]):([RBTEL]):([MFS]):([NWFL])(?::([LHPCX]))?,[ASFT]:(\d+):(\d+),(\d+)`)

type cacheOptions struct {
	write, writeAllocate string
	missQueue            int
}

// cache fills in what all caches have, for one slice.
func (o *options) cache(name, fallback string, c *sim.CacheConfig) cacheOptions {
	text := strings.ToUpper(o.text(name, fallback))
	spec := cacheSpec.FindStringSubmatch(text)
	if spec == nil {
		if c.Size, c.Sets = 0, 1; text != "NONE" {
			o.fail(name, "none, or a cache like S:4:128:64,L:T:m:L:L,A:512:8,16")
		}
		return cacheOptions{missQueue: 16}
	}
	sets, line, ways := o.field(name, spec[2]), o.field(name, spec[3]), o.field(name, spec[4])
	// With another line size, the capacity and the associativity are kept.
	c.Sets = max(sets*line/lineBytes, 1)
	c.Size = sim.Bytes(c.Sets * ways * lineBytes)
	o.approximate(line != lineBytes || spec[1] != "S", name, "lines are 128 bytes, in four sectors")
	o.approximate(spec[7] != "M", name, "a line is allocated at the miss, not at the fill")
	o.approximate(spec[8] == "W" || spec[8] == "F", name, "a write miss allocates without fetching")
	c.Replacement, c.SetHash = map[string]string{"L": "lru", "F": "fifo"}[spec[5]], "linear"
	if spec[9] != "L" && spec[9] != "" {
		c.SetHash = "scrambled"
		o.approximate(true, name, "the set index uses warpsim's own hash")
	}
	c.MSHRs, c.MSHRMerges = o.field(name, spec[10]), o.field(name, spec[11])
	return cacheOptions{write: spec[6], writeAllocate: spec[8], missQueue: o.field(name, spec[12])}
}

func (o *options) caches(g *sim.Config) {
	l1 := &g.L1
	data := o.cache("gpgpu_cache:dl1", "none", &l1.Cache)
	if len(g.Shared.CarveOuts) > 0 {
		l1.Size = sim.Bytes(o.number("gpgpu_unified_l1d_size", 0) * 1024)
	}
	l1.Latency, l1.Banks, l1.CachesGlobal = max(o.number("gpgpu_l1_latency", 1), 1), o.number("gpgpu_l1_banks", 1), !o.flag("gpgpu_gmem_skip_l1d", 0)
	l1.WritePolicy, l1.WriteAllocate, l1.LocalWriteBack = "through", data.writeAllocate != "N", data.write == "L" || data.write == "B"
	if data.write == "E" || data.write == "L" {
		l1.WritePolicy = "evict"
	}
	o.approximate(data.write == "B", "gpgpu_cache:dl1", "global stores are written through")
	o.approximate(!o.flag("gpgpu_flush_l1_cache", 0), "gpgpu_flush_l1_cache", "L1 is always emptied between kernels")
	o.approximate(o.number("gpgpu_coalesce_arch", 13) < 40, "gpgpu_coalesce_arch", "accesses are coalesced into 32-byte sectors")

	// Read-only loads go through L1 there; only tex uses the texture cache.
	g.TextureCache.Size, g.ConstantCache.Size, g.ConstantCache.Latency = 0, 0, 1
	if !o.flag("gpgpu_perfect_inst_const_cache", 0) {
		o.cache("gpgpu_const_cache:l1", "64:64:2,L:R:f:N,A:2:32,4", &g.ConstantCache.Cache)
		o.approximate(true, "gpgpu_perfect_inst_const_cache", "instruction fetches and parameters always hit")
	}

	l2 := &g.L2
	g.DRAM.Channels, l2.SlicesPerChannel = o.number("gpgpu_n_mem", 8), o.number("gpgpu_n_sub_partition_per_mchannel", 1)
	shared := o.cache("gpgpu_cache:dl2", "64:128:8,L:B:m:N,A:16:4,4", &l2.Cache)
	if l2.Size *= sim.Bytes(g.Slices()); o.flag("gpgpu_cache:dl2_texture_only", 1) {
		l2.Size = 0
	}
	o.approximate(l2.Size > 0 && shared.write != "B", "gpgpu_cache:dl2", "L2 is write-back")
	l2.WriteAllocate, l2.MissQueue = shared.writeAllocate != "N", shared.missQueue+int(o.numbers("gpgpu_dram_partition_queues", "8:8:8:8", 4)[1])
	l2.Latency, l2.FilledByCopies = o.number("gpgpu_l2_rop_latency", 85)+l2Queues, o.flag("gpgpu_perf_sim_memcpy", 1)
	l2.BytesPerCycle, l2.AtomicInterval, l2.AtomicLatency, l2.Partitions = 32, 1, 0, 1
}

func (o *options) interconnect(g *sim.Config) {
	x := &g.Interconnect
	flit := o.number("icnt_flit_size", 32)
	x.Latency, x.RequestFlit, x.ReplyFlit = crossbarLatency, flit, flit
	x.InputBuffer, x.OutputBuffer = o.number("icnt_in_buffer_limit", 64), o.number("icnt_out_buffer_limit", 64)
	o.approximate(o.number("network_mode", 1) != 2, "network_mode", "a crossbar is used instead of the network in -inter_config_file")
}

func (o *options) dram(g *sim.Config) {
	d := &g.DRAM
	transfers := o.number("dram_data_command_freq_ratio", 2)
	d.BytesPerCycle = o.number("gpgpu_dram_buswidth", 4) * o.number("gpgpu_n_mem_per_ctrlr", 1) * transfers
	if transfers != 2 {
		d.TransfersPerCycle = transfers
	}
	d.Latency, d.BankHash = o.number("dram_latency", 30)+dramQueues, "linear"
	if o.number("dram_bnk_indexing_policy", 0) != 0 {
		d.BankHash = "scrambled"
		o.approximate(true, "dram_bnk_indexing_policy", "the bank index uses warpsim's own hash")
	}
	if d.Scheduler = "frfcfs"; o.number("gpgpu_dram_scheduler", 1) == 0 {
		d.Scheduler = "fcfs"
	}
	if d.Queue = o.number("gpgpu_frfcfs_dram_sched_queue_size", 0); d.Queue == 0 {
		d.Queue = math.MaxUint16 // 0 is no limit
	}
	o.dramTiming(g)
	o.addressMapping(g)
}

func (o *options) dramTiming(g *sim.Config) {
	const name = "gpgpu_dram_timing_opt"
	d, t := &g.DRAM, &g.DRAM.Timing
	order := []string{"nbk", "ccd", "rrd", "rcd", "ras", "rp", "rc", "cl", "wl", "cdlr", "wr", "nbkgrp", "ccdl", "rtpl"}
	fields := []*int{&d.Banks, &t.CCD, &t.RRD, &t.RCD, &t.RAS, &t.RP, &t.RC, &t.CL, &t.WL, &t.WTR, &t.WR, &d.BankGroups, &t.CCDL, &t.RTP}
	for _, field := range append(fields, &t.REFI, &t.RFC) {
		*field = 0
	}
	d.BankGroups = 1
	for i, item := range strings.Split(strings.ToLower(o.text(name, "4:2:8:12:21:13:34:9:4:5:13:1:0:0")), ":") {
		if key, value, named := strings.Cut(item, "="); named {
			i, item = slices.Index(order, key), value
		}
		if i < 0 || i >= len(fields) {
			o.fail(name, "the parameters "+strings.Join(order, ", "))
			return
		}
		*fields[i] = o.field(name, item)
	}
}

// mappingSpec is the lowest bit of the channel, and a letter for each bit of what is left of an address.
var mappingSpec = regexp.MustCompile(`^dramid@(\d\d?);([0rbcs.]+)$`)

// addressMapping keeps a mapping's interleaves and its row size. GPGPU-Sim picks the slice by the lowest bank bit.
func (o *options) addressMapping(g *sim.Config) {
	const name = "gpgpu_mem_addr_mapping"
	if g.L2.Hash = "linear"; o.number("gpgpu_memory_partition_indexing", 0) != 0 {
		g.L2.Hash = "scrambled"
		o.approximate(true, "gpgpu_memory_partition_indexing", "slices are chosen by warpsim's own hash")
	}
	spec := mappingSpec.FindStringSubmatch(strings.ToLower(o.text(name, "dramid@8;RRRRRRRRRRRRR.BBBCCCC.BCCSSSSS")))
	if spec == nil || !strings.Contains(spec[2], "b") {
		o.approximate(true, name, "only mappings of the form dramid@N;... are understood, so the v100 preset's is used")
		return
	}
	letters := strings.ReplaceAll(spec[2], ".", "")
	size := func(bits int) sim.Bytes { return max(sim.Bytes(1)<<min(bits, 32), lineBytes) }
	g.DRAM.ChannelInterleave = size(o.field(name, spec[1]))
	g.L2.SliceInterleave = size(len(letters) - 1 - strings.LastIndex(letters, "b"))
	g.DRAM.RowBytes = size(strings.Count(letters, "c") + strings.Count(letters, "s"))
}
