// Package dispatch gives the thread blocks of kernels to SMs.
//
// The dispatcher never looks at an SM. It keeps a ledger of what it has given to each, and hears at the end of an
// epoch which blocks have exited in it. So it can run through a step before the SMs do, whatever the step's length.
package dispatch

import (
	"cmp"
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	"github.com/warpsim/warpsim/sim/internal/mechanism/registry"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/sm"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// SMs takes the dispatcher's blocks.
type SMs interface {
	Assign(to int, a sm.Assignment, k *sm.Kernel, b program.Block)
}

// Dispatcher is a GPU's one dispatcher.
type Dispatcher struct {
	// NextAt is the next cycle in which it may place a block, unless it hears of an exit.
	NextAt  int64
	Kernels []*Kernel // in the order in which they were started
	// Ledger has, for each SM, the blocks that are not known to have exited.
	Ledger []sm.Tenancy
	// Exits has, for each SM, those that have exited in this epoch.
	Exits []exits
	// Vacancies has, for each SM, the cycles of the exits last heard of, until their places are given to other blocks.
	Vacancies  [][]int64
	Pace       pace
	Mechanisms *mechanism.Site

	gpu       *config.GPU
	sms       SMs
	scheduler model.BlockScheduler
	view      schedulerView
	// ownLatency is the part of a block's latency that is left after the time that news of an exit may take.
	ownLatency int64
}

type exits struct {
	_      struct{} `cbor:",toarray"`
	Cycles []int64
	Used   config.Footprint
}

// New builds an idle dispatcher, for epochs of some length. Mechanisms.Err says whether that worked.
func New(g *config.GPU, epoch int64, sms SMs) *Dispatcher {
	d := &Dispatcher{
		NextAt:     wire.Never,
		Ledger:     make([]sm.Tenancy, g.Core.Count),
		Exits:      make([]exits, g.Core.Count),
		Vacancies:  make([][]int64, g.Core.Count),
		Pace:       newPace(g.Launch.BlockInterval),
		Mechanisms: &mechanism.Site{},
		gpu:        g,
		sms:        sms,
		ownLatency: max(int64(g.Launch.BlockLatency)-epoch, 0),
	}
	choice := mechanism.Choice{Key: "launch.scheduler", Name: cmp.Or(g.Launch.Scheduler, "round_robin"), Options: *cmp.Or(g.Launch.SchedulerOptions, &config.Options{})}
	d.scheduler = mechanism.Build[model.BlockScheduler](d.Mechanisms, choice, g.Core.Count)
	d.view = schedulerView{dispatcher: d, servedAt: slices.Repeat([]int64{NotYet}, g.Core.Count)}
	return d
}

// HasRoom reports whether another kernel may start.
func (d *Dispatcher) HasRoom() bool { return len(d.Kernels) < d.gpu.Launch.ConcurrentKernels }

// Start takes in a launch. One that has already begun has no launch latency to wait for.
func (d *Dispatcher) Start(launch program.Launch, code *sm.Code, terms *Terms, now int64) *Kernel {
	k := &Kernel{StartedAt: now, ReadyAt: now, FirstBlockAt: NotYet, EarlierInsts: launch.ThreadInsts()}
	k.ID, k.Footprint = launch.Shape().ID, terms.Footprint
	k.Bind(launch, code)
	k.Ended = k.Finished()
	k.Priority, k.Cooperative = terms.Priority, terms.Cooperative
	taken, retired := launch.Progress()
	k.Holding = launch.Shape().Blocks - retired
	if taken == 0 {
		k.ReadyAt += d.gpu.Launch.LatencyOf(terms.Queueing, launch.Shape().Blocks)
	}
	for d.InSlot(k.Slot) != nil {
		k.Slot++
	}
	d.Kernels = append(d.Kernels, k)
	d.NextAt = min(d.NextAt, k.ReadyAt)
	return k
}

// InSlot returns the kernel that has a slot, or nil.
func (d *Dispatcher) InSlot(slot uint8) *Kernel {
	for _, k := range d.Kernels {
		if k.Slot == slot {
			return k
		}
	}
	return nil
}

// Remove forgets a kernel that has ended.
func (d *Dispatcher) Remove(k *Kernel) {
	d.Kernels = slices.DeleteFunc(d.Kernels, func(other *Kernel) bool { return other == k })
}

// Clear forgets all the kernels and their blocks.
func (d *Dispatcher) Clear() {
	d.Kernels, d.NextAt = nil, wire.Never
	clear(d.Ledger)
	clear(d.Exits)
	clear(d.Vacancies)
}

// Place gives a block that has begun to an SM at once, if it fits there, and otherwise puts it in line for any SM.
// The blocks of clusters always get in line, and must be given in order.
func (d *Dispatcher) Place(k *Kernel, b program.Block, to int, now int64) {
	if k.Clustered() || !d.Ledger[to].Fits(d.gpu, &k.Kernel) {
		k.Waiting = append(k.Waiting, b.Index())
		return
	}
	d.assign(k, b, to, now)
}

// Run dispatches in the cycles before end, and returns the first that it has not reached.
// It stops after a cycle in which a kernel gets its first block, and says so.
func (d *Dispatcher) Run(end int64) (reached int64, began bool) {
	for d.NextAt < end {
		now := d.NextAt
		if d.tick(now) {
			return now + 1, true
		}
	}
	return end, false
}

// tick places blocks in one cycle, those of more urgent kernels first, and among equals those of older ones.
// While a kernel has blocks that find no room, less urgent ones get none, or their small blocks could starve it.
// A cooperative kernel is exempt, since it may never give up its room without the rest of its blocks.
func (d *Dispatcher) tick(now int64) (began bool) {
	left := min(d.gpu.Launch.BlocksPerCycle, d.Pace.allows(now))
	if left == 0 {
		d.NextAt = d.Pace.nextCycle()
		return false
	}
	d.NextAt = wire.Never
	waiting := math.MaxInt // the priority of the most urgent kernel that has blocks left
	for _, k := range d.byPriority() {
		if k.ReadyAt > now {
			d.NextAt = min(d.NextAt, k.ReadyAt)
			continue
		}
		if k.Priority > waiting && !k.Cooperative {
			continue
		}
		isNew := k.FirstBlockAt == NotYet
		placed := d.place(k, left, now)
		if placed > 0 {
			left -= placed
			d.Pace.spend(now, placed)
			began = began || isNew
			d.NextAt = now + 1
		}
		if k.HasBlocks() {
			waiting = min(waiting, k.Priority)
		}
	}
	return began
}

func (d *Dispatcher) byPriority() []*Kernel {
	moreUrgent := func(a, b *Kernel) int { return cmp.Compare(a.Priority, b.Priority) }
	if slices.IsSortedFunc(d.Kernels, moreUrgent) {
		return d.Kernels
	}
	return slices.SortedStableFunc(slices.Values(d.Kernels), moreUrgent)
}

// place offers a kernel's blocks to the scheduler, up to a number, and returns how many it placed.
func (d *Dispatcher) place(k *Kernel, most int, now int64) (placed int) {
	if k.Clustered() {
		return d.placeClusters(k, most, now)
	}
	d.view.now, d.view.kernel = now, &k.Kernel
	for ; placed < most && k.HasBlocks(); placed++ {
		to := d.scheduler.Place(k.onOffer(), &d.view)
		if to == model.None {
			break
		}
		if !d.view.HasRoom(to) {
			panic("the block scheduler picked an SM that has no room")
		}
		d.view.servedAt[to] = now
		d.assign(k, k.takeBlock(), to, now)
	}
	return placed
}

func (d *Dispatcher) assign(k *Kernel, b program.Block, to int, now int64) {
	ledger := &d.Ledger[to]
	a := sm.Assignment{At: now, StartAt: d.startOfBlock(k, to, now), Repartitions: ledger.Repartitions(&k.Kernel)}
	if a.Repartitions {
		ledger.Repartition(d.gpu, &k.Kernel)
	}
	ledger.Add(&k.Kernel)
	if k.FirstBlockAt == NotYet {
		k.FirstBlockAt = now
	}
	d.sms.Assign(to, a, &k.Kernel, b)
}

// startOfBlock is when a block that is given to an SM has waited out its latency. That runs from the exit of the block
// whose place it takes, and so beside that block's last stores, and beside the time that the news has taken.
func (d *Dispatcher) startOfBlock(k *Kernel, to int, now int64) int64 {
	from := k.ReadyAt
	if vacancies := d.Vacancies[to]; len(vacancies) > 0 {
		from = max(from, vacancies[0])
		d.Vacancies[to] = slices.Delete(vacancies, 0, 1)
	}
	return max(from+int64(d.gpu.Launch.BlockLatency), now+d.ownLatency)
}

// NoteExit says that the last warp of a block has exited. The dispatcher acts on that at the end of the epoch.
func (d *Dispatcher) NoteExit(from int, exit sm.Exit) {
	e := &d.Exits[from]
	e.Cycles = append(e.Cycles, exit.At)
	e.Used = e.Used.Plus(exit.Kernel.Footprint)
}

// EndEpoch takes in the epoch's news, given the first cycle of the next.
// It reports whether a kernel has ended, or has released its dependents.
func (d *Dispatcher) EndEpoch(next int64) (othersMayStart bool) {
	for i := range d.Exits {
		if e := &d.Exits[i]; len(e.Cycles) > 0 {
			ledger := &d.Ledger[i]
			ledger.Blocks -= len(e.Cycles)
			ledger.Used = ledger.Used.Minus(e.Used)
			d.Vacancies[i] = append(d.Vacancies[i][:0], e.Cycles...)
			*e = exits{Cycles: e.Cycles[:0]}
			d.NextAt = min(d.NextAt, next)
		}
	}
	for _, k := range d.Kernels {
		releases := k.Holding == 0 && !k.Released
		k.Ended, k.Released = k.Finished(), k.Holding == 0
		othersMayStart = othersMayStart || k.Ended || releases
	}
	return othersMayStart
}

// schedulerView is the model.SMs that the dispatcher shows its scheduler.
type schedulerView struct {
	registry.Seal
	dispatcher *Dispatcher
	now        int64
	kernel     *sm.Kernel // whose block is on offer
	servedAt   []int64    // by SM: when it was last given a block
}

func (v *schedulerView) Cycle() int64      { return v.now }
func (v *schedulerView) Count() int        { return len(v.servedAt) }
func (v *schedulerView) Blocks(sm int) int { return v.dispatcher.Ledger[sm].Blocks }

func (v *schedulerView) HasRoom(sm int) bool {
	return v.servedAt[sm] != v.now && v.dispatcher.Ledger[sm].Fits(v.dispatcher.gpu, v.kernel)
}
