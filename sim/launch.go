package sim

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// Launch asks for a kernel to be run.
type Launch struct {
	_             struct{}
	Module        int       `cbor:"module"`
	Symbol        string    `cbor:"symbol"`
	Grid          [3]uint32 `cbor:"grid"`
	Block         [3]uint32 `cbor:"block"`
	DynamicShared int       `cbor:"dynamic_shared,omitempty"`
	Params        []byte    `cbor:"params"`
	Stream        Stream    `cbor:"stream"`
	// Cluster is the size of a cluster in blocks. If it is zero, there are clusters only if the kernel requires them.
	Cluster [3]uint32 `cbor:"cluster,omitzero"`
	// Cooperative says that all its blocks run at once, so that they can wait for each other.
	Cooperative bool `cbor:"cooperative,omitempty"`
	// InGraph says that it is a node of a graph, which starts sooner after the work before it.
	InGraph bool  `cbor:"in_graph,omitempty"`
	Hints   Hints `cbor:"hints,omitzero"`
	// Registers per thread decide occupancy. If 0, they are estimated.
	Registers     int    `cbor:"registers,omitempty"`
	RegistersFrom string `cbor:"registers_from,omitempty"`
	// SASS, unless it is nil, is a trace to replay in place of a module's kernel. The rest then comes from its SASSHeader.
	SASS *SASSFile `cbor:"sass,omitempty"`
	// StackBytes is a thread's frame in the machine code. What exceeds the PTX's local memory is timed as spilled registers.
	StackBytes int `cbor:"stack_bytes,omitempty"`
}

// queued is what a checkpoint keeps of a launch, apart from its progress.
type queued struct {
	Launch
	ID     int            `cbor:"id"`
	Nth    int            `cbor:"nth"`              // among launches of its name
	After  []int          `cbor:"after,omitempty"`  // transfers, and launches of other streams, that it waits for
	Passes map[string]int `cbor:"ranges,omitempty"` // which one it was queued in, through each marked range
	// OvertakenBy has the names of later launches with the same Nth that have already ended.
	OvertakenBy []string        `cbor:"overtaken_by,omitempty"`
	Queueing    config.Queueing `cbor:"queueing,omitempty"`
	timedPart
	// Unmeasured cycles led to a region that starts at one of its cycles.
	Unmeasured int64 `cbor:"unmeasured_cycles,omitempty"`
	family
	stallState
}

type launch struct {
	queued
	kernel    *kernel
	footprint config.Footprint
	chosen    bool // for timing, where it is inside a region

	opened  *sassGrid      // from when its trace is open until it starts
	grid    grid           // once it has started
	timed   *timing.Kernel // if the timing engine has it
	profile *launchProfile

	warnedOfSpin bool
	races        raceCheck
}

// hasEnded reports whether a launch that has started is to be retired. The timing engine may hear of that late.
func (l *launch) hasEnded() bool {
	if l.timed != nil {
		return l.timed.Ended
	}
	return l.grid.Finished()
}

// Launch queues a kernel, and returns the launch's number, from 1.
func (d *Device) Launch(request *Launch) (int, error) {
	l := &launch{queued: queued{Launch: *request, After: d.queue.besideLaunches(request.Stream)}}
	l.Params, l.Passes = slices.Clone(l.Params), d.history.Marks.passes()
	if err := cmp.Or(d.loader.resolve(l), d.admitSASS(l)); err != nil {
		return 0, err
	}
	if err := d.loader.provide(l); err != nil {
		return 0, err
	}
	for _, earlier := range d.queue.launches {
		// Two that each held a part of the GPU would wait for ever.
		if l.Cooperative && earlier.Cooperative {
			l.After = append(l.After, earlier.ID)
		}
	}
	l.Queueing = d.queue.queueingOf(request)
	d.queue.number(l)
	d.enqueue(l)
	return l.ID, nil
}

func (q *launchQueue) queueingOf(l *Launch) config.Queueing {
	switch {
	case len(q.before(l.Stream)) == 0:
		return config.Alone
	case l.InGraph:
		return config.InGraph
	default:
		return config.InStream
	}
}

func (l *launch) terms() *timing.Terms {
	return &timing.Terms{Footprint: l.footprint, Queueing: l.Queueing, Priority: l.Hints.Priority, Cooperative: l.Cooperative}
}

func (q *launchQueue) number(l *launch) {
	q.history.Launches++
	q.history.ReplaysSASS = q.history.ReplaysSASS || l.SASS != nil
	q.history.LaunchesByName[l.kernel.Name]++
	l.ID, l.Nth = q.history.Launches, q.history.LaunchesByName[l.kernel.Name]
}

func (ld *loader) resolve(l *launch) error {
	if l.SASS != nil {
		return ld.resolveSASS(l)
	}
	m, err := ld.module(l.Module)
	if err != nil {
		return err
	}
	l.kernel, err = m.kernel(l.Symbol, ld.vector, ld.gpu.TensorSums)
	if err != nil {
		return err
	}
	l.footprint, err = l.kernel.footprint(ld.gpu, &l.Launch)
	return err
}

func (d *Device) enqueue(l *launch) {
	o := &d.options
	l.chosen = o.Timed && o.Kernels.Includes(l.ID, l.kernel.Name, l.Nth) && o.Ranges.IncludesAny(l.Passes)
	d.queue.launches = append(d.queue.launches, l)
}

func (d *Device) newGrid(l *launch) *simt.Grid {
	registers, _ := l.kernel.registers(&d.gpu, &l.Launch)
	g := simt.NewGrid(&exec.Launch{
		Program: l.kernel.program, Memory: d.memory, Driver: &d.driver, ID: l.ID, Cooperative: l.Cooperative,
		Grid: l.Grid, Block: l.Block, Cluster: l.kernel.clusterOf(&l.Launch), DynamicShared: l.DynamicShared, Params: l.Params,
		Cores: d.gpu.Core.Count, WarpsPerCore: d.gpu.WarpsPerCore(), ClockMHz: d.gpu.Core.ClockMHz, Output: &d.history.Output,
		Allotment: exec.Allotment{Registers: registers, StackBytes: l.StackBytes}, Offspring: &l.Offspring, Spawner: d.spawner(l),
	}, &d.pool, d.timeline.clock())
	perCore, _ := d.gpu.BlocksPerCore(l.footprint)
	g.Resident = int64(perCore * d.gpu.Core.Count)
	g.LoadsFirst = g.Blocks > 1 && g.Blocks <= g.Resident && d.races.hasAliasedArguments(l)
	return g
}

// retire removes a launch that has finished.
func (d *Device) retire(l *launch) {
	if l.timed != nil {
		if d.history.Regions.Phase != filling {
			d.timeline.collect(l)
		}
		l.grid.endTiming()
	} else {
		// As if every scheduler issued in every cycle.
		slots := int64(d.gpu.Core.Count * d.gpu.Core.SubCores)
		d.history.FunctionalClock += uint64((l.grid.Total().Warps + slots - 1) / slots)
	}
	k, lines := d.measure(l, l.timedPart)
	d.history.Marks.add(&k, l.Passes)
	d.history.add(&k, lines)
	d.finished = append(d.finished, k)
	l.grid.Close()
	d.dequeue(l)
	d.queue.forgetStalls()
}
