package simt

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Save describes the launch. resident are the blocks that the timing engine holds, if it runs this grid.
// The device waits meanwhile, so the registers are only copied, and Complete describes them.
func (g *Grid) Save(resident []*Block) *SavedGrid {
	p := g.Launch.Program
	saved := &SavedGrid{NextBlock: g.Next, RoundEnd: g.roundEnd, StartClock: g.StartClock, Counts: map[string][]exec.Count{}}
	saved.IdleRounds = g.idleRounds
	saved.AllResident = g.allResident
	counts := g.Counts()
	for _, f := range p.Functions {
		saved.Counts[f.Name] = counts[f.Start:f.End]
	}
	blocks := slices.Concat(g.inFlight, resident)
	slices.SortFunc(blocks, func(a, b *Block) int { return cmp.Compare(a.Index, b.Index) })
	s := &saver{launch: g.Launch, program: p, live: map[exec.PC][]int32{}, liveLanes: make([]uint32, len(p.Registers))}
	for _, b := range blocks {
		saved.Blocks = append(saved.Blocks, s.block(b))
	}
	saved.complete = sync.OnceFunc(s.describeRegisters)
	return saved
}

// Complete must be called before the registers of a grid that has just been saved are read. Any goroutine may do so.
func (s *SavedGrid) Complete() {
	if s != nil && s.complete != nil {
		s.complete()
	}
}

type saver struct {
	launch    *exec.Launch
	program   *exec.Program
	copies    []warpCopy
	files     lanes.WarpSet
	live      map[exec.PC][]int32
	liveLanes []uint32 // by register, for the warp in hand
}

// warpCopy is a warp whose registers have yet to be described.
type warpCopy struct {
	into      *SavedWarp
	stack     []Entry
	member    lanes.Member
	blockFile []byte
}

func (s *saver) describeRegisters() {
	s.files.Files[lanes.LaunchFile] = s.launch.File()
	for _, w := range s.copies {
		s.files.Files[lanes.BlockFile] = unsafe.Pointer(unsafe.SliceData(w.blockFile))
		w.into.Registers = s.registers(w.stack, w.member)
	}
	s.copies = nil
}

func (s *saver) block(b *Block) SavedBlock {
	saved := SavedBlock{
		Index: b.Index, Shared: slices.Clone(b.shared), Local: slices.Clone(b.local.Bytes),
		Barriers: map[int]barrier{}, Warps: make([]SavedWarp, len(b.Warps)),
		Yielded: b.yielded, Budget: b.budget, Executed: b.executed,
		ClusterBarrier: b.clusterBarrier, HasTurn: b.cluster != nil && b.cluster.blocks[b.cluster.turn] == b,
	}
	for id, bar := range b.barriers {
		if bar.Arrived > 0 {
			saved.Barriers[id] = bar
		}
	}
	file := slices.Clone(b.registerBytes())
	for warp := range lanes.Each(b.Live) {
		w := &b.Warps[warp]
		stack := append(slices.Clone(w.Below), w.Top)
		saved.Warps[warp] = SavedWarp{PollScore: w.PollScore}
		s.copies = append(s.copies, warpCopy{&saved.Warps[warp], stack, b.Member(warp), file})
		for _, e := range stack {
			saved.Warps[warp].Stack = append(saved.Warps[warp].Stack, s.entry(e))
		}
	}
	return saved
}

func (s *saver) entry(e Entry) SavedEntry {
	f := s.program.FunctionAt(e.PC)
	saved := SavedEntry{
		Mask: e.Mask, Function: f.Name, PC: e.PC - f.Start, Reconverge: e.Reconverge,
		CallDepth: e.Depth, Type: kindNames[e.Kind], Wait: waitNames[e.Wait], DivergedAt: e.DivergedAt,
	}
	if e.Reconverge != exec.NoPC {
		saved.Reconverge -= f.Start
	}
	return saved
}

// registers saves, for each lane, what is live where it stands in each function that it is inside.
func (s *saver) registers(stack []Entry, m lanes.Member) map[string][]SavedRegister {
	var found []int32
	placed := map[*exec.Function]uint32{}
	for _, e := range slices.Backward(stack) {
		f := s.program.FunctionAt(e.PC)
		here := e.Mask &^ placed[f]
		placed[f] |= e.Mask
		if here == 0 {
			continue
		}
		if _, known := s.live[e.PC]; !known {
			s.live[e.PC] = s.program.LiveBefore(e.PC)
		}
		for _, r := range s.live[e.PC] {
			if s.liveLanes[r] == 0 {
				found = append(found, r)
			}
			s.liveLanes[r] |= here
		}
	}
	slices.Sort(found)
	saved := map[string][]SavedRegister{}
	for _, r := range found {
		register := &s.program.Registers[r]
		function := s.program.Functions[register.Function].Name
		saved[function] = append(saved[function], s.register(register, m, s.liveLanes[r]))
		s.liveLanes[r] = 0
	}
	return saved
}

func (s *saver) register(r *exec.Register, m lanes.Member, live uint32) SavedRegister {
	values := make([]uint64, 0, bits.OnesCount32(live))
	agree := true
	for lane := range lanes.Each(live) {
		values = append(values, s.files.Get(&r.Ref, m, lane)&(1<<r.Type.Bits()-1))
		agree = agree && values[0] == values[len(values)-1]
	}
	if agree {
		values = []uint64{values[0]}
	}
	return SavedRegister{Name: r.Name, Lanes: live, Values: values}
}
