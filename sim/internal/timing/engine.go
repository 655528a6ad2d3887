// Package timing is the cycle-level engine. It wires the dispatcher, the SMs and the memory partitions together,
// and runs them in epochs, on any number of host threads. It knows no instruction set: see package program.
//
// All state is plain data in exported fields, linked by index. Unexported fields are wiring, which New builds from
// the config, or can be worked out again. So a checkpoint is the CBOR of the engine, taken between any two cycles.
package timing

import (
	"cmp"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	_ "github.com/warpsim/warpsim/sim/internal/policies" // which register themselves
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/dispatch"
	"github.com/warpsim/warpsim/sim/internal/timing/memory"
	"github.com/warpsim/warpsim/sim/internal/timing/memory/interconnect"
	"github.com/warpsim/warpsim/sim/internal/timing/sm"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/internal/workers"
)

// ModelVersion changes whenever the model's state or behaviour does.
// Of the saved state of another version, only the caches' contents are restored.
const ModelVersion = 4

// Engine is the timing model of one GPU.
type Engine struct {
	// Cycle is the next to simulate, and so the number that have passed.
	Cycle int64
	// EpochOpen says that something has happened in the epoch that Cycle is in, which therefore has to be ended.
	EpochOpen  bool
	Dispatcher *dispatch.Dispatcher
	SMs        []*sm.SM
	Ports      []*interconnect.SMPort // by SM
	Network    *interconnect.Network
	Partitions []*memory.Partition
	Warming    warming

	gpu      *config.GPU
	frontEnd program.FrontEnd
	epoch    int64 // its length
	sites    []*mechanism.Site
	code     map[*program.Program]*sm.Code
	tracer   *trace.Tracer
	log      *trace.Log

	smPhase, partitionPhase phase
	groups                  [][]int // of SMs, within one of which a cluster lies
	// hasNews marks the SMs whose News is not empty.
	hasNews     []bool
	pool        workers.Pool
	threads     int
	provided    int // the host threads that the parts are ready for
	clockOffset uint64
	lending     lending
}

// New builds an idle engine that may use so many host threads, or names the config key of a mechanism that cannot be built.
func New(g *config.GPU, frontEnd program.FrontEnd, tracer trace.Tracer, threads int) (*Engine, error) {
	e := &Engine{
		Network:        interconnect.New(g),
		gpu:            g,
		frontEnd:       frontEnd,
		epoch:          interconnect.EpochLength(g),
		code:           map[*program.Program]*sm.Code{},
		tracer:         &tracer,
		smPhase:        newPhase(g.Core.Count),
		partitionPhase: newPhase(interconnect.Partitions(g)),
		hasNews:        make([]bool, g.Core.Count),
	}
	e.SetThreads(threads)
	e.log = e.tracer.NewLog()
	for id := range interconnect.Partitions(g) {
		log := e.tracer.NewLog()
		p := memory.NewPartition(g, id, e.Network, log)
		e.traceAccesses(p.Mechanisms, log)
		e.Partitions = append(e.Partitions, p)
		e.sites = append(e.sites, p.Mechanisms)
	}
	for id := range g.Core.Count {
		site, log := &mechanism.Site{}, e.tracer.NewLog()
		port := e.Network.NewSMPort(id, interconnect.NewAddressMap(site, g), log)
		e.Ports = append(e.Ports, port)
		e.SMs = append(e.SMs, sm.New(g, id, site, port, log))
		e.traceAccesses(site, log)
		e.sites = append(e.sites, site)
	}
	e.formGroups()
	e.Dispatcher = dispatch.New(g, e.epoch, assigner{e})
	e.sites = append(e.sites, e.Dispatcher.Mechanisms)

	var err error
	for _, site := range e.sites {
		err = cmp.Or(err, site.Err())
	}
	return e, err
}

// assigner is the dispatcher's way to the SMs.
type assigner struct{ engine *Engine }

func (a assigner) Assign(to int, assignment sm.Assignment, k *sm.Kernel, b program.Block) {
	e := a.engine
	e.SMs[to].Assign(assignment, k, b)
	e.smPhase.nextAt[to] = min(e.smPhase.nextAt[to], assignment.At)
}

// codeOf returns a launch's program with this GPU's timing.
func (e *Engine) codeOf(launch program.Launch) *sm.Code {
	p := launch.Program()
	if e.code[p] == nil {
		e.code[p] = sm.Compile(e.gpu, p)
	}
	return e.code[p]
}

// ForgetProgram frees what the engine keeps of a program that will not be launched again.
func (e *Engine) ForgetProgram(p *program.Program) { delete(e.code, p) }

// SetThreads bounds the host threads. It never changes a result.
func (e *Engine) SetThreads(threads int) { e.threads = min(max(threads, 1), interconnect.MostWorkers) }

// SkipTo sets the cycle of a new engine that takes over from another.
func (e *Engine) SkipTo(cycle int64) { e.Cycle = cycle }

// EpochEnd is the first cycle of the epoch after the one that a cycle is in.
func (e *Engine) EpochEnd(cycle int64) int64 { return (cycle/e.epoch + 1) * e.epoch }
