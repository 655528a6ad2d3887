package core

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/timing/scheduler"
)

// StopIssuing lets what is in flight drain. Only Vacate may follow that.
func (chip *Chip) StopIssuing() {
	clear(chip.sleepers[:])
	for i := range chip.cores {
		chip.cores[i].stopIssuing()
	}
}

func (c *Core) stopIssuing() {
	for i := range c.SubCores {
		s := &c.SubCores[i]
		s.Wanted, s.View.Parked = 0, ^scheduler.Set(0)
		for p := range s.Pipelines {
			s.Pipelines[p].Ready = 0
		}
	}
	for i := range c.Warps {
		c.Warps[i].AwaitsMemory = false
	}
}

// Vacate empties a core that has drained. Its caches keep their lines.
func (c *Core) Vacate() {
	for i := range c.Blocks {
		c.Blocks[i].Warps = c.Blocks[i].Warps[:0]
	}
	for i := range c.Warps {
		c.Warps[i].InUse = false
	}
	c.Tenancy.Blocks, c.Tenancy.Used = 0, config.Footprint{}
}

// MeasureFrom makes the resident blocks count from a cycle on, after the counters have been cleared.
func (c *Core) MeasureFrom(now int64) {
	c.LoadStore.Blocked.Since = now
	for i := range c.Blocks {
		b := &c.Blocks[i]
		if len(b.Warps) == 0 {
			continue
		}
		b.StartAt = now
		for index := range lanes.Each(b.simt.Live) {
			w := &c.Warps[b.Warps[index]]
			w.Since = max(w.Since, now)
			b.kernel.counters.WarpCycles -= w.Since - 1
		}
	}
}

// Issued counts the core's instructions since it was built or restored.
func (c *Core) Issued() int64 { return c.issued }

// Resident appends the core's blocks of a kernel.
func (c *Core) Resident(k *Kernel, blocks []*simt.Block) []*simt.Block {
	for i := range c.Blocks {
		if b := &c.Blocks[i]; len(b.Warps) > 0 && b.kernel == k {
			blocks = append(blocks, b.simt)
		}
	}
	return blocks
}
