package replay

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
)

// Total counts the instructions so far.
func (g *Grid) Total() (total exec.Count) {
	for i := range g.places {
		total.Warps += g.places[i].executed.Warps
		total.Threads += g.places[i].executed.Threads
	}
	return total
}

// tally counts executions. It has, by ID, how many more an instruction has had than the one before, so a run takes two additions.
type tally []exec.Count

func (t tally) add(first pack.ID, count int32, mask uint32) {
	lanes := int64(bits.OnesCount32(mask))
	t[first].Add(exec.Count{Warps: 1, Threads: lanes})
	t[first+count].Add(exec.Count{Warps: -1, Threads: -lanes})
}

// addTo adds its executions, so many times, to counts that are by PC.
func (t tally) addTo(counts []exec.Count, times int64, c *Code) {
	var executions exec.Count
	for id, pc := range c.pcOf {
		executions.Add(t[id])
		counts[pc].Add(exec.Count{Warps: times * executions.Warps, Threads: times * executions.Threads})
	}
}

// Counts gives the executions so far of each instruction. The file has those of the whole launch, so nothing
// is counted on the way. Before the launch has finished, this has to read all that is left of it.
func (g *Grid) Counts() []exec.Count {
	counts := make([]exec.Count, len(g.code.Entries))
	for pc, entry := range g.code.Entries {
		counts[pc] = exec.Count{Warps: entry.Executed.Warps, Threads: entry.Executed.Threads}
	}
	left := make(tally, len(counts)+1)
	noteLeft := func(b *Block) {
		b.load()
		for warp := range b.streams.Warps {
			g.fail(b.streams.Warps[warp].EachRun(left.add))
		}
	}
	for _, b := range g.inFlight {
		noteLeft(b)
	}
	var later Block
	for index := g.Next; index < g.Blocks && g.failure == nil; index++ {
		later.reset(g, index)
		noteLeft(&later)
	}
	left.addTo(counts, -1, g.code)
	return counts
}

// Tally gives the executions of each instruction since it was first called, by blocks that were timed or given to RunBlock.
func (g *Grid) Tally() []exec.Count {
	counts := make([]exec.Count, len(g.code.Entries))
	for i := range g.places {
		p := &g.places[i]
		if p.tally == nil {
			p.tally = make(tally, len(counts)+1)
		}
		p.tally.addTo(counts, 1, g.code)
	}
	return counts
}
