package sim_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func sameFigure(a, b float64) bool { return math.Abs(a-b) <= 1e-9*math.Abs(b) }

// fusedLoop has each thread load its word, and do 400 fused operations in four chains.
var fusedLoop = kernelOf(".reg .f32 f<5>; ld.global.f32 f4, [mine]; mov.f32 f0, 0.0; mov.f32 f1, 1.0; mov.f32 f2, 2.0; mov.f32 f3, 3.0;\n" +
	strings.Repeat("fma.rn.f32 f0, f0, f4, f4; fma.rn.f32 f1, f1, f4, f4; fma.rn.f32 f2, f2, f4, f4; fma.rn.f32 f3, f3, f4, f4;\n", 100) +
	"max.f32 f0, f0, f1; max.f32 f2, f2, f3; max.f32 f0, f0, f2; st.global.f32 [mine], f0;")

func TestEnergyIsCoefficientsTimesCounts(t *testing.T) {
	t.Parallel()
	const threads, warps = 1024, 32
	gpu := smallGPU("l2.filled_by_copies=false", "core.clock_mhz=1000")
	gpu.Energy = sim.Config{}.Energy
	if k := newRig(t, gpu, timing(), fusedLoop, 4*threads).launch(1, threads).finish()[0]; k.Energy != nil {
		t.Errorf("without coefficients it has %+v", k.Energy)
	}

	gpu.Energy.Enabled = true
	gpu.Energy.ConstantWatts, gpu.Energy.IdleCoreWatts, gpu.Energy.ActiveCoreWatts = 10, 1, 3
	gpu.Energy.Picojoules.FP32, gpu.Energy.Picojoules.DRAM, gpu.Energy.Picojoules.Interconnect = 50, 1000, 7
	r := newRig(t, gpu, timing(), fusedLoop, 4*threads).launch(1, threads).launch(1, threads)
	kernels := r.finish()
	k, e := kernels[0], kernels[0].Energy
	seconds, busySeconds := float64(k.Cycles+k.LaunchCycles)*1e-9, float64(k.CoreCycles)*1e-9
	for name, pair := range map[string][2]float64{
		"constant":     {e.Constant, 10 * seconds},
		"static":       {e.Static, 3*busySeconds + (2*seconds - busySeconds)},
		"units":        {e.Units, 403 * warps * 50e-12},
		"DRAM":         {e.DRAM, 4 * threads / 32 * 1000e-12},
		"interconnect": {e.Interconnect, 2 * 4 * threads / 32 * 7e-12},
		"joules":       {e.Joules, e.Constant + e.Static + e.Units + e.DRAM + e.Interconnect},
		"watts":        {e.Watts, e.Joules / seconds},
	} {
		if !sameFigure(pair[0], pair[1]) {
			t.Errorf("%s is %v, not %v", name, pair[0], pair[1])
		}
	}
	if _, totals := r.Stats(); !sameFigure(totals.Total.Energy.Joules, e.Joules+kernels[1].Energy.Joules) {
		t.Errorf("the total is %v, and its launches %v and %v", totals.Total.Energy.Joules, e.Joules, kernels[1].Energy.Joules)
	}
	// A sub-core's unit takes two cycles for each operation, and there is little else to wait for.
	if u := k.Utilisation; k.Flops.FP32 != 2*400*threads || u.FP32 < 0.85 || u.FP32 > 1 || u.FP64 != 0 || math.Abs(u.Cores-0.5) > 0.01 {
		t.Errorf("it has %+v and %+v", k.Flops, u)
	}
}

func TestTheDetailsTheSeriesAndTheTracesAddUpToTheTotals(t *testing.T) {
	t.Parallel()
	const blocks, threads, interval = 9, 256, 500
	var series, accesses, stays strings.Builder
	o := timing()
	o.Series = sim.SeriesOptions{Interval: interval, Output: &series}
	o.Trace = sim.TraceOptions{Streams: []string{"memory_accesses", "thread_blocks"}, Core: -1, Accesses: &accesses, Blocks: &stays}
	r := newRig(t, smallGPU("l2.filled_by_copies=false"), o, fusedLoop, 4*blocks*threads).launch(blocks, threads).launch(blocks, threads)
	r.finish()
	r.EndSeries()
	_, totals := r.Stats()
	total, details, sums := totals.Total, r.Details(), map[string]int64{}

	for _, row := range details.Instructions {
		sums["issues by instruction"] += row.Issues
		sums["stalls by instruction"] += row.Stalls.Total()
		sums["sectors by instruction"] += row.Sectors
		if strings.HasPrefix(row.Text, "ld.global") && (row.Sectors != 2*blocks*threads/8 || row.LatencyCycles < row.Ended*int64(r.gpu.L2.Latency)) {
			t.Errorf("the load has %+v", row)
		}
	}
	for _, sm := range details.SMs {
		sums["issues by SM"] += sm.Issues
		sums["warp cycles by SM"] += sm.WarpCycles
	}
	for _, slice := range details.Slices {
		sums["L2 by slice"] += slice.Accesses
	}
	for _, channel := range details.Channels {
		sums["DRAM by channel"] += channel.Reads
	}
	for _, count := range total.LoadLatencies {
		sums["loads by latency"] += count
	}
	joules := 0.0
	for line := range strings.Lines(series.String()) {
		var step sim.Work
		check(t, json.Unmarshal([]byte(line), &step))
		sums["intervals"]++
		sums["cycles by interval"] += step.Cycles
		sums["instructions by interval"] += step.TimedThreadInsts
		sums["L2 by interval"] += step.L2.Accesses
		joules += step.Energy.Joules
	}
	for line := range strings.Lines(accesses.String()) {
		fields, sectors := strings.Split(line, ","), int64(0)
		must(fmt.Sscan(fields[8], &sectors))
		sums[fields[1]+" by access"] += sectors
	}
	sums["blocks"] = int64(strings.Count(stays.String(), "\n"))

	issues := total.Activity.Operations.Total()
	for name, want := range map[string]int64{
		"issues by instruction": issues, "issues by SM": issues, "stalls by instruction": total.Stalls.Total(), "warp cycles by SM": total.WarpCycles,
		"sectors by instruction": total.L1.Accesses, "l1 by access": total.L1.Accesses,
		"L2 by slice": total.L2.Accesses, "L2 by interval": total.L2.Accesses, "l2 by access": total.L2.Accesses,
		"DRAM by channel": total.DRAM.Reads, "loads by latency": 2 * blocks * threads / 32, "blocks": 2 * blocks,
		"intervals": (total.Cycles + interval - 1) / interval, "cycles by interval": total.Cycles, "instructions by interval": total.ThreadInsts,
	} {
		if sums[name] != want || want == 0 {
			t.Errorf("%s: %d, not %d", name, sums[name], want)
		}
	}
	if !sameFigure(joules, total.Energy.Joules) {
		t.Errorf("the intervals take %v J, and the run %v", joules, total.Energy.Joules)
	}
}

// One thread reads a word from each 128 bytes of 16 KiB, twice over, through an L1 of 8 KiB in one set.
func TestLineAndSectorSizesDecideWhatIsFetchedAndKept(t *testing.T) {
	t.Parallel()
	const reads = 128
	walk := kernelOf(`mov.u32 r0, 0; mov.u32 r2, 0;
		again: and.b32 r1, r0, 127; add.u32 r1, r1, r2; mad.wide.u32 d0, r1, 128, data; ld.global.u32 r2, [d0];
		add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 256; @p0 bra again; st.global.u32 [data], r2;`)
	for _, c := range []struct{ line, sector, fetched, evictions int64 }{
		{32, 32, reads, 0}, {64, 64, 2 * reads, 0}, // 128 lines of these fit
		{128, 32, 2 * reads, 2*reads - 64}, {128, 128, 8 * reads, 2*reads - 64},
		{512, 64, 4 * reads, 2*reads/4 - 16},
	} {
		gpu := smallGPU("shared.carve_outs=[]", "l1.size=8KiB", "l1.sets=1", "l1.write_allocate=false", fmt.Sprint("l1.line_size=", c.line), fmt.Sprint("l1.sector_size=", c.sector))
		k := newRig(t, gpu, timing(), walk, reads*128).launch(1, 1).finish()[0]
		if fetched := k.L2.Accesses - k.L2.Writes; fetched != c.fetched || k.L1.Evictions != c.evictions {
			t.Errorf("%+v: it fetches %d sectors and evicts %d lines", c, fetched, k.L1.Evictions)
		}
	}
}

func TestATensorProductCostsByItsSize(t *testing.T) {
	t.Parallel()
	gpu := smallGPU()
	gpu.Energy = sim.Config{}.Energy
	gpu.Energy.Enabled, gpu.Energy.Picojoules.Tensor = true, 1000
	quarter := kernelOf(`.reg .f32 f<4>; mov.u32 r0, 0; mov.f32 f0, 0.0;
		mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {f0, f1, f2, f3}, {r0, r0}, {r0}, {f0, f0, f0, f0}; st.global.f32 [mine], f3;`)
	if e := newRig(t, gpu, timing(), quarter, 128).launch(1, 32).finish()[0].Energy; !sameFigure(e.Units, 250e-12) {
		t.Errorf("it takes %v J", e.Units)
	}
}
