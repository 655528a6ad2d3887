package simt

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Save describes the launch. resident are the blocks that the timing engine holds, if it runs this grid.
func (g *Grid) Save(resident []*Block) *SavedGrid {
	p := g.Launch.Program
	saved := &SavedGrid{NextBlock: g.Next, RoundEnd: g.roundEnd, StartClock: g.StartClock, Counts: map[string][]exec.Count{}}
	saved.IdleRounds = g.idleRounds
	saved.AllResident = g.allResident
	counts := g.Counts()
	for _, f := range p.Functions {
		saved.Counts[f.Name] = counts[f.Start:f.End]
	}
	s := saver{program: p, context: g.Context(), live: map[exec.PC][]int32{}, liveLanes: make([]uint32, len(p.Registers))}
	for _, b := range slices.Concat(g.inFlight, resident) {
		saved.Blocks = append(saved.Blocks, s.block(b))
	}
	slices.SortFunc(saved.Blocks, func(a, b SavedBlock) int { return cmp.Compare(a.Index, b.Index) })
	return saved
}

type saver struct {
	program   *exec.Program
	context   *exec.Context
	live      map[exec.PC][]int32
	liveLanes []uint32 // by register, for the warp in hand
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
	b.Attach(s.context)
	for warp := range lanes.Each(b.Live) {
		w := &b.Warps[warp]
		stack := append(slices.Clone(w.Below), w.Top)
		saved.Warps[warp] = SavedWarp{PollScore: w.PollScore, Registers: s.registers(stack, b.Member(warp))}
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
		values = append(values, s.context.Get(&r.Ref, m, lane)&(1<<r.Type.Bits()-1))
		agree = agree && values[0] == values[len(values)-1]
	}
	if agree {
		values = []uint64{values[0]}
	}
	return SavedRegister{Name: r.Name, Lanes: live, Values: values}
}
