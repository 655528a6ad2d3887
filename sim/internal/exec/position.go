package exec

import "github.com/warpsim/warpsim/sim/internal/exec/lanes"

// Position is a thread's position in a launch.
type Position struct {
	Launch        *Launch
	Block, Thread Dim3
	BlockIndex    int64
	Index         int // of the thread in its block
}

// Lane is the thread's index in its warp.
func (p *Position) Lane() int { return p.Index % lanes.WarpSize }

// Rank is the index of the block in its cluster.
func (p *Position) Rank() int64 { return p.BlockIndex % p.Launch.ClusterBlocks() }

// BlockX is the place in its row of the block that the context has last prepared.
func (c *Context) BlockX() uint32 { return c.position.Block[0] }

// moveToBlock saves the divisions for a block that follows the last one in its row.
func (p *Position) moveToBlock(index int64) {
	l := p.Launch
	if index == p.BlockIndex+1 && p.Block[0]+1 < l.Grid[0] && l.Cluster[0] == 0 {
		p.Block[0]++
	} else {
		p.Block = BlockAt(l.Grid, l.Cluster, index)
	}
	p.BlockIndex = index
}

func (p *Position) advance() {
	p.Index++
	for axis := range p.Thread {
		p.Thread[axis]++
		if p.Thread[axis] < p.Launch.Block[axis] {
			return
		}
		p.Thread[axis] = 0
	}
}

// Environment is a register that the driver sets. Cooperative groups find their barrier in the second and third.
func (l *Launch) Environment(number int) uint32 {
	if !l.Cooperative || number != 1 && number != 2 {
		return 0
	}
	return uint32(l.Driver.GridBarrier >> (64 - 32*number))
}
