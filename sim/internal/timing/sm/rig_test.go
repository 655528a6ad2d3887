package sm

import (
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	_ "github.com/warpsim/warpsim/sim/internal/policies"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/model"
)

// The latencies all differ, so that a test's formula shows which of them it depends on.
const (
	addLatency, addInterval       = 6, 2
	l1Latency, sharedLatency      = 28, 23
	roundTrip                     = 200
	branchLatency, barrierLatency = 9, 17
	epochEnd                      = 1000
)

func testGPU() *config.GPU {
	lru := config.Cache{Sets: 1, SetHash: "linear", Replacement: "lru", MSHRs: 64, MSHRMerges: 8, Latency: l1Latency}
	l1 := lru
	l1.Size = 64 * config.LineBytes
	return &config.GPU{
		Core: config.Core{
			Count: 1, MaxThreads: 64, MaxBlocks: 2, Registers: 1 << 16, SubCores: 1, Scheduler: "gto", IssueWidth: 1,
			InstructionBuffer: 64, FetchesPerCycle: 4, BranchLatency: branchLatency, BarrierLatency: barrierLatency,
			RegisterBanks: 2, RegisterBankPorts: 1, Collectors: 8, LoadStoreQueue: 8,
		},
		Pipelines: config.Pipelines{Int: 1},
		Instructions: config.Instructions{
			IntAdd:  config.Timing{Pipeline: config.Int, Latency: addLatency, Interval: addInterval},
			Control: config.Timing{Pipeline: config.NoPipeline, Latency: 1, Interval: 1},
			Fence:   config.Timing{Pipeline: config.LoadStore, Latency: 1, Interval: 1},
		},
		Shared:        config.Shared{Banks: 32, Latency: sharedLatency},
		L1:            config.L1{Cache: l1, Banks: 4, CachesGlobal: true, WritePolicy: config.WriteThrough},
		ConstantCache: config.ReadOnlyCache{Cache: lru},
		TextureCache:  config.ReadOnlyCache{Cache: lru},
	}
}

// step is an operation of a test's program, and what the fake front end makes of it.
type step struct {
	program.Op
	// Lane n accesses four bytes at base + n*stride.
	base, stride uint64
	// event is the outcome of its first issue.
	event program.Event
}

func add(result program.Register, reads ...program.Register) step {
	return step{Op: program.Op{Class: program.IntAdd, Writes: []program.Register{result}, Reads: reads}}
}

func control(reads ...program.Register) step {
	return step{Op: program.Op{Class: program.Control, Reads: reads}}
}

func load(space program.Space, result program.Register, base, stride uint64) step {
	op := program.Op{Class: program.Memory, Writes: []program.Register{result}, Access: program.Access{Space: space}}
	return step{Op: op, base: base, stride: stride}
}

func store() step {
	return step{Op: program.Op{Class: program.Memory, Access: program.Access{Space: program.Global, Kind: model.Store}}, stride: 4}
}

// rig is an SM between a fake front end, whose warps run straight through some steps and exit, and a fake L2.
type rig struct {
	program.Launch // of which an SM needs only the shape
	sm             *SM
	kernel         *Kernel
	steps          []step
	requests       []wire.Request
	roomAt         int64
}

func newRig(t *testing.T, g *config.GPU, warps int, steps ...step) *rig {
	t.Helper()
	r := &rig{steps: steps, kernel: &Kernel{ID: 1, Footprint: config.Footprint{Warps: warps}}}
	table := &program.Program{Registers: 8, Instructions: len(steps)}
	for pc, s := range steps {
		s.Source.Instruction = int32(pc)
		table.Ops = append(table.Ops, s.Op)
	}
	site := &mechanism.Site{}
	r.sm = New(g, 0, site, r, &trace.Log{})
	if site.Err() != nil {
		t.Fatal(site.Err())
	}
	r.kernel.Bind(r, Compile(g, table))
	r.kernel.SetWorkers(1)
	return r
}

func (*rig) Shape() program.Shape { return program.Shape{ID: 1} }
func (r *rig) RoomAt() int64      { return r.roomAt }
func (*rig) Route(*wire.Request)  {}

func (r *rig) Send(now int64, request *wire.Request) {
	r.requests = append(r.requests, *request)
	r.sm.Deliver(now+roundTrip, wire.Ticket{Tag: request.Tag, Kind: request.Access.Kind, Sectors: uint8(request.Access.Sectors.Count())})
}

// assign gives the SM a block in cycle 0.
func (r *rig) assign() *fakeBlock {
	warps := r.kernel.Footprint.Warps
	b := &fakeBlock{steps: slices.Clone(r.steps), next: make([]program.PC, warps), issuedAt: make([][]int64, warps), live: 1<<warps - 1}
	r.sm.Assign(Assignment{}, r.kernel, b)
	return b
}

// run goes on until the SM has nothing to do.
func (r *rig) run() {
	for r.sm.NextAt() != wire.Never {
		r.sm.Run(Step{EpochEnd: epochEnd}, wire.Never)
	}
}

type fakeBlock struct {
	program.Block
	steps         []step
	next          []program.PC
	live, waiting uint32
	issuedAt      [][]int64 // by warp
}

func (*fakeBlock) Index() int64                  { return 0 }
func (*fakeBlock) Start(int)                     {}
func (*fakeBlock) Release()                      {}
func (b *fakeBlock) Warps() (live, ready uint32) { return b.live, b.live &^ b.waiting }
func (b *fakeBlock) Next(warp int) program.PC    { return b.next[warp] }

func (b *fakeBlock) Issue(warp int, pc program.PC, clock uint64, sink program.AddressSink) program.Outcome {
	s := &b.steps[pc]
	event := s.event
	s.event = 0
	if event == program.Held {
		return program.Outcome{Event: event}
	}
	b.issuedAt[warp] = append(b.issuedAt[warp], int64(clock))
	if s.Class == program.Memory {
		var addresses [program.WarpSize]uint64
		for lane := range addresses {
			addresses[lane] = s.base + uint64(lane)*s.stride
		}
		sink.Add(&program.Addresses{Space: s.Access.Space, Size: 4, Lanes: ^uint32(0), Wide: &addresses})
	}
	b.next[warp] = pc + 1
	if s.Barrier {
		b.waiting |= 1 << warp
	}
	if b.waiting == b.live {
		b.waiting = 0
	}
	if int(pc) == len(b.steps)-1 {
		b.live &^= 1 << warp
	}
	return program.Outcome{Next: pc + 1, Live: b.live, Ready: b.live &^ b.waiting, Event: event}
}

// gaps runs one warp, and returns the cycles from each issue to the next.
func gaps(t *testing.T, g *config.GPU, steps ...step) (cycles []int64) {
	t.Helper()
	r := newRig(t, g, 1, steps...)
	b := r.assign()
	r.run()
	for i, at := range b.issuedAt[0][1:] {
		cycles = append(cycles, at-b.issuedAt[0][i])
	}
	return cycles
}
