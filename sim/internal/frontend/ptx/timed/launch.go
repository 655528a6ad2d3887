package timed

import (
	"maps"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// launch is a grid as a program.Launch.
type launch struct {
	front    *frontEnd
	grid     *simt.Grid
	code     *code
	shape    program.Shape
	inFlight map[int64]*block
}

func (l *launch) Program() *program.Program        { return &l.code.table }
func (l *launch) Shape() program.Shape             { return l.shape }
func (l *launch) Progress() (taken, retired int64) { return l.grid.Next, l.grid.Done }
func (l *launch) ThreadInsts() int64               { return l.grid.Total().Threads }

// Take leaves the setting up of the block to its SM, since the dispatcher runs on one host thread.
func (l *launch) Take() program.Block {
	if size := int64(l.shape.ClusterBlocks); size > 1 {
		if l.grid.Next%size == 0 {
			l.startCluster(l.grid.Next)
		}
		l.grid.Next++
		return l.inFlight[l.grid.Next-1]
	}
	b := &block{launch: l, index: l.grid.Next}
	l.inFlight[b.index] = b
	l.grid.Next++
	return b
}

func (l *launch) Find(index int64) program.Block {
	if b := l.inFlight[index]; b != nil {
		return b
	}
	return nil
}

// adopt takes over a block that has begun.
func (l *launch) adopt(state *simt.Block) *block {
	b := &block{launch: l, index: state.Index, state: state}
	l.inFlight[b.index] = b
	l.joinCluster(b)
	state.TakeClusterRelease() // which is old news
	return b
}

// blocks lists those in flight, by index.
func (l *launch) blocks() (list []*block) {
	for _, index := range slices.Sorted(maps.Keys(l.inFlight)) {
		list = append(list, l.inFlight[index])
	}
	return list
}

// states gives the architectural state of each of those.
func (l *launch) states() (list []*simt.Block) {
	for _, b := range l.blocks() {
		list = append(list, b.architectural())
	}
	return list
}
