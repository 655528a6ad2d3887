package sim

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/usage"
)

// The statistics. Their fields are the keys of stats.json, which docs/statistics.md explains.
type (
	// KernelStats is the statistics of one launch.
	KernelStats = stats.Kernel
	// Totals sums the statistics of launches.
	Totals = stats.Totals
	// Group sums those of one name or one stream.
	Group = stats.Group
	// Work is the part of the statistics that can be summed.
	Work = stats.Work
	// CacheStats counts the accesses of one level of cache.
	CacheStats = stats.Cache
	// RegionStats is what was measured of a Region.
	RegionStats = stats.Region
	// Energy is that of timed work.
	Energy = stats.Energy
	// Span is consecutive launches.
	Span = stats.Span
	// Traffic is the memory system's part of the statistics.
	Traffic = stats.Traffic
)

// hotLineCount is the length of a table of hot lines.
const hotLineCount = 10

// mix lists a kernel's instructions under each name by which they are counted.
type mix struct {
	byClass, bySpace, byOpcode map[string][]exec.PC
	byKind                     [exec.Atomic + 1][]exec.PC
	params                     []exec.PC
	// fp32 and fp64 have an instruction once for each of its flops.
	fp32, fp64 []exec.PC
}

func mixOf(code []exec.Inst) mix {
	m := mix{byClass: map[string][]exec.PC{}, bySpace: map[string][]exec.PC{}, byOpcode: map[string][]exec.PC{}}
	for pc := range exec.PC(len(code) - 1) {
		in := &code[pc]
		note := func(table map[string][]exec.PC, name string) { table[name] = append(table[name], pc) }
		note(m.byClass, string(in.Category()))
		note(m.byOpcode, in.Syntax.Opcode)
		m.noteFlops(in.Class, pc)
		if in.NamesParamSpace() {
			m.params = append(m.params, pc)
		}
		switch {
		case in.Access == nil, in.Access.Texture && in.Class != exec.Memory:
		case in.Class != exec.Memory:
			note(m.bySpace, ptx.Param.String())
		default:
			note(m.bySpace, in.Access.Space.String())
			m.byKind[in.Access.Kind] = append(m.byKind[in.Access.Kind], pc)
		}
	}
	return m
}

func (m *mix) noteFlops(class exec.Class, pc exec.PC) {
	switch class {
	case exec.FloatAdd, exec.FloatMul:
		m.fp32 = append(m.fp32, pc)
	case exec.FloatFma:
		m.fp32 = append(m.fp32, pc, pc)
	case exec.DoubleAdd, exec.DoubleMul:
		m.fp64 = append(m.fp64, pc)
	case exec.DoubleFma:
		m.fp64 = append(m.fp64, pc, pc)
	default:
	}
}

func (m *mix) apply(counts []exec.Count, w *stats.Work) {
	sum := func(pcs []exec.PC) (warps int64) {
		for _, pc := range pcs {
			warps += counts[pc].Warps
		}
		return warps
	}
	table := func(names map[string][]exec.PC) map[string]int64 {
		sums := make(map[string]int64, len(names))
		for name, pcs := range names {
			if warps := sum(pcs); warps > 0 {
				sums[name] = warps
			}
		}
		return sums
	}
	w.Loads, w.Stores, w.Atomics = sum(m.byKind[exec.Load]), sum(m.byKind[exec.Store]), sum(m.byKind[exec.Atomic])
	w.ByClass, w.BySpace, w.ByOpcode = table(m.byClass), table(m.bySpace), table(m.byOpcode)
	threads := func(pcs []exec.PC) (total int64) {
		for _, pc := range pcs {
			total += counts[pc].Threads
		}
		return total
	}
	w.ParamThreadInsts, w.Flops = threads(m.params), stats.Flops{FP32: threads(m.fp32), FP64: threads(m.fp64)}
}

// measure returns a started launch's statistics and, if some of it was timed, those of each of its instructions.
func (d *Device) measure(l *launch, timed timedPart) (KernelStats, []stats.Line) {
	total, counts := l.grid.Total(), l.grid.Counts()
	k := KernelStats{
		ID: l.ID, Name: l.kernel.Name, Symbol: l.Symbol, Stream: l.hostStream(), Parent: l.Parent, Grid: l.Grid, Block: l.Block,
		SharedBytes: l.kernel.sharedBytes + l.DynamicShared, Queued: string(l.Queueing), Unfinished: !l.grid.Finished(),
		Work: stats.Work{ThreadInsts: total.Threads, WarpInsts: total.Warps, Timed: timed.Earlier}, StartCycle: timed.StartCycle,
	}
	k.Registers, k.RegistersFrom = l.kernel.registers(&d.gpu, &l.Launch)
	k.BlocksPerCore, k.OccupancyLimit = d.gpu.BlocksPerCore(l.footprint)
	l.grid.mix().apply(counts, &k.Work)
	switch {
	case k.Timed == nil:
		k.Mode = stats.Functional
	case k.TimedThreadInsts == k.ThreadInsts:
		k.Mode = stats.Timing
	default:
		k.Mode = stats.Mixed
	}
	k.Derive(d.gpu.WarpsPerCore())
	usage.Derive(&d.gpu, k.Timed)
	k.Profile = l.profileSoFar(counts)
	if timed.WarpCycles == nil {
		return k, nil
	}
	lines := make([]stats.Line, len(counts))
	for _, f := range l.grid.functions() {
		for pc := f.start; pc < f.end; pc++ {
			lines[pc] = l.grid.line(pc)
			lines[pc].WarpInsts, lines[pc].WarpCycles = counts[pc].Warps, timed.WarpCycles[f.name][pc-f.start]
			if costs := timed.Costs[f.name]; costs != nil && costs[pc-f.start] != (stats.Costs{}) {
				lines[pc].Costs = &costs[pc-f.start]
			}
		}
	}
	k.HotLines = hottest(lines)
	return k, lines
}

func hottest(lines []stats.Line) []stats.Line {
	var top []stats.Line
	for _, line := range lines {
		// Among equals, the earlier line stays ahead.
		i, _ := slices.BinarySearchFunc(top, line.WarpCycles-1, func(l stats.Line, below int64) int { return cmp.Compare(below, l.WarpCycles) })
		if line.WarpCycles > 0 && i < hotLineCount {
			line.Costs = nil
			top = slices.Insert(top[:min(len(top), hotLineCount-1)], i, line)
		}
	}
	return top
}

// TakeFinished returns the statistics of the launches that have finished since it was
// last called. The device keeps only their sums, so call it before Snapshot.
func (d *Device) TakeFinished() []KernelStats {
	list := d.finished
	d.finished = nil
	return list
}

// Stats returns the statistics so far of the launches in flight, and the totals, which include them.
func (d *Device) Stats() (inFlight []KernelStats, totals Totals) {
	sums := d.history.sums.clone()
	for _, l := range d.queue.running() {
		k, lines := d.measure(l, d.timeline.timedSoFar(l, d.timeline.measuredNow(l)))
		sums.add(&k, lines)
		inFlight = append(inFlight, k)
	}
	totals = sums.totals(d.timeline.measuredCycles(), &d.gpu)
	totals.ByRange, totals.Regions, totals.WarmUp = d.history.Marks.ranges(), d.meter.regionStats(), d.history.Regions.WarmUp
	totals.Transfers = d.copies.totals()
	return inFlight, totals
}
