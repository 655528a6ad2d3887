package gpuconfig

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim"
)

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
	s.Size, s.Granule, s.AtomicPasses = sim.Bytes(o.number("gpgpu_shmem_size", 16384)), 1, 1
	s.PerBlock = min(o.sharedPerBlock(g), s.Size)
	s.Banks, s.Latency = o.number("gpgpu_shmem_num_banks", 16), o.number("gpgpu_smem_latency", 3)
	o.approximate(o.flag("gpgpu_shmem_limited_broadcast", 1), "gpgpu_shmem_limited_broadcast", "any number of words can be broadcast")
	parts := o.number("gpgpu_shmem_warp_parts", 2)
	o.approximate(parts > 1, "gpgpu_shmem_warp_parts", fmt.Sprintf("a warp's accesses are served together, not in %d parts", parts))
}

// sharedPerBlock is the most that a block can opt in to. -gpgpu_shmem_per_block is only the limit before it does so.
func (o *options) sharedPerBlock(g *sim.Config) sim.Bytes {
	const name, plainBytes, keptByTheDriver = "gpgpu_shmem_per_block", 48 << 10, 1 << 10
	plain := sim.Bytes(o.number(name, plainBytes))
	optIn := sim.Bytes(o.number("gpgpu_shmem_per_block_optin", 0)) // a fork's option
	switch {
	case optIn > 0:
	case g.ComputeCapability >= 80:
		optIn = g.Shared.Size - keptByTheDriver
	case g.ComputeCapability >= 70:
		optIn = g.Shared.Size
	}
	most := max(plain, optIn)
	actual := min(most, g.Shared.Size, plainBytes)
	o.approximate(min(plain, g.Shared.Size) != actual, name, fmt.Sprintf("a program's block may have %v before it opts in, not %v", actual, plain))
	return most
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
	if policy := o.number("dram_bnk_indexing_policy", 0); policy != 0 {
		d.BankHash = "scrambled"
		o.approximate(true, "dram_bnk_indexing_policy", fmt.Sprintf("the bank index uses warpsim's own hash, not number %d", policy))
	}
	d.Scheduler = "frfcfs"
	scheduler := o.number("gpgpu_dram_scheduler", 1)
	if scheduler == 0 {
		d.Scheduler = "fcfs"
	}
	o.approximate(scheduler > 1, "gpgpu_dram_scheduler", fmt.Sprintf("frfcfs is used for scheduler %d", scheduler))
	d.Queue = o.number("gpgpu_frfcfs_dram_sched_queue_size", 0)
	if d.Queue == 0 {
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
	d.BankGroups = 1
	for i, item := range splitFields(strings.ToLower(o.text(name, "4:2:8:12:21:13:34:9:4:5:13:1:0:0"))) {
		value := item
		if key, rest, named := strings.Cut(item, "="); named {
			i, value = slices.Index(order, key), rest
		}
		if i < 0 || i >= len(fields) {
			o.dropAdded(name, []string{item})
			continue
		}
		*fields[i] = o.field(name, value)
	}
}

// mappingSpec is the lowest bit of the channel, and a letter for each bit of what is left of an address.
var mappingSpec = regexp.MustCompile(`^dramid@(\d\d?);([0rbcs.]+)$`)

// addressMapping keeps a mapping's interleaves and its row size. GPGPU-Sim picks the slice by the lowest bank bit.
func (o *options) addressMapping(g *sim.Config) {
	const name = "gpgpu_mem_addr_mapping"
	g.L2.Hash = "linear"
	if indexing := o.number("gpgpu_memory_partition_indexing", 0); indexing != 0 {
		g.L2.Hash = "scrambled"
		o.approximate(true, "gpgpu_memory_partition_indexing", fmt.Sprintf("slices are chosen by warpsim's own hash, not number %d", indexing))
	}
	spec := mappingSpec.FindStringSubmatch(strings.ToLower(o.text(name, "dramid@8;RRRRRRRRRRRRR.BBBCCCC.BCCSSSSS")))
	if spec == nil || !strings.Contains(spec[2], "b") {
		o.approximate(true, name, "only mappings of the form dramid@N;... are understood, so the v100 preset's is used")
		return
	}
	o.approximate(o.has(name), name, "its interleaves and its row size are kept, but not the order of its other bits")
	letters := strings.ReplaceAll(spec[2], ".", "")
	size := func(bits int) sim.Bytes { return max(sim.Bytes(1)<<min(bits, 32), lineBytes) }
	g.DRAM.ChannelInterleave = size(o.field(name, spec[1]))
	g.L2.SliceInterleave = size(len(letters) - 1 - strings.LastIndex(letters, "b"))
	g.DRAM.RowBytes = size(strings.Count(letters, "c") + strings.Count(letters, "s"))
}
