package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// block is a hardware block slot.
type block struct {
	_       struct{} `cbor:",toarray"`
	Warps   []uint16 // their slots; empty if the block slot is free
	Kernel  uint8
	Index   int64
	StartAt int64 // since when the core has held some block of this kernel
	// Pending counts its warps that have not exited, and its memory instructions in flight.
	Pending int
	EndAt   int64

	kernel *Kernel
	simt   *simt.Block
}

// tenancy is what the resident blocks take of the core.
type tenancy struct {
	Blocks      int
	Used        config.Footprint
	SharedLimit config.Bytes
	Kernel      int // the ID of the last to arrive
	Births      int64
}

// Fits reports whether the core has room for another block of a kernel.
func (c *Core) Fits(k *Kernel) bool {
	t, f := &c.Tenancy, &k.Footprint
	return t.Blocks == 0 || t.Blocks < len(c.Blocks) && t.Used.Warps+f.Warps <= len(c.Warps) &&
		t.Used.Registers+f.Registers <= c.chip.config.Registers && t.Used.Shared+f.Shared <= t.SharedLimit &&
		(t.Kernel == k.ID || c.chip.GPU.Launch.KernelsShareCores)
}

// Admit makes a block resident. It fits, and the core has had its turn in this cycle.
func (c *Core) Admit(k *Kernel, b *simt.Block, now int64) {
	t := &c.Tenancy
	if t.Blocks == 0 && t.Kernel != k.ID {
		c.repartition(k)
	}
	t.Kernel, t.Blocks = k.ID, t.Blocks+1
	t.Used = config.Footprint{Warps: t.Used.Warps + k.Footprint.Warps, Registers: t.Used.Registers + k.Footprint.Registers, Shared: t.Used.Shared + k.Footprint.Shared}

	slot := slices.IndexFunc(c.Blocks, func(b block) bool { return len(b.Warps) == 0 })
	held := &c.Blocks[slot]
	*held = block{Warps: held.Warps, Kernel: k.Slot, Index: b.Index, StartAt: now, kernel: k, simt: b}
	start := now + 1 + int64(c.chip.GPU.Launch.BlockLatency)
	for i := 0; len(held.Warps) < len(b.Warps); i++ {
		w := &c.Warps[i]
		if w.InUse {
			continue
		}
		*w = warp{
			InUse: true, Block: uint8(slot), InBlock: uint8(len(held.Warps)), Since: now + 1, SensitiveTo: unusual, Pending: w.Pending[:0],
			index: w.index, slot: w.slot, firstBank: w.firstBank, subCore: w.subCore, kernel: k, block: b,
		}
		w.locate()
		held.Warps = append(held.Warps, w.index)
		w.subCore.View.Born[w.slot] = t.Births
		t.Births++
		if b.Live>>w.InBlock&1 == 0 { // only in a block that comes from a checkpoint
			continue
		}
		held.Pending++
		k.counters.WarpCycles -= now
		c.refill(w, now)
		if w.FetchedAt = max(w.FetchedAt, start); b.Ready>>w.InBlock&1 != 0 {
			w.resume(now)
		}
	}
	if held.Pending == 0 {
		held.EndAt = now + 1
		c.retireBy(held.EndAt)
	}
}

// repartition sets an idle core up for another kernel. L1 is not coherent, so it starts empty.
func (c *Core) repartition(k *Kernel) {
	g := c.chip.GPU
	shared, l1 := g.Split(k.Footprint)
	c.Tenancy.SharedLimit = shared
	caches := &c.LoadStore.Caches
	caches[dataCache].Reset(g.L1.Ways(l1))
	caches[constantCache].Reset(caches[constantCache].Ways)
	caches[textureCache].Reset(caches[textureCache].Ways)
}

func (c *Core) finishWarp(w *warp, now int64) {
	w.kernel.counters.WarpCycles += now
	c.settle(&c.Blocks[w.Block], max(now+1+int64(c.chip.config.PipelineOverhead), w.writtenAt()))
}

// settle notes that one of the things that a block waits for ends in a later cycle.
func (c *Core) settle(b *block, end int64) {
	b.EndAt = max(b.EndAt, end)
	if b.Pending--; b.Pending == 0 {
		c.retireBy(b.EndAt)
	}
}

func (c *Core) retireBy(cycle int64) { c.chip.Agenda.Retirements.Wake(c.id, cycle) }

// retire frees the blocks that have ended.
func (c *Core) retire(now int64) {
	for i := range c.Blocks {
		switch b := &c.Blocks[i]; {
		case len(b.Warps) == 0 || b.Pending > 0:
		case b.EndAt > now:
			c.retireBy(b.EndAt)
		default:
			c.free(b, now)
		}
	}
}

func (c *Core) free(b *block, now int64) {
	for _, index := range b.Warps {
		c.Warps[index].InUse = false
	}
	b.Warps = b.Warps[:0]
	t, f := &c.Tenancy, &b.kernel.Footprint
	t.Blocks--
	t.Used = config.Footprint{Warps: t.Used.Warps - f.Warps, Registers: t.Used.Registers - f.Registers, Shared: t.Used.Shared - f.Shared}
	if sibling := c.blockOf(b.Kernel); sibling != nil {
		sibling.StartAt = min(sibling.StartAt, b.StartAt)
	} else {
		b.kernel.counters.CoreCycles += now - b.StartAt
	}
	b.kernel.grid.RetireBlock(b.simt)
	c.chip.Retired = true
}

func (c *Core) blockOf(kernel uint8) *block {
	for i := range c.Blocks {
		if b := &c.Blocks[i]; len(b.Warps) > 0 && b.Kernel == kernel {
			return b
		}
	}
	return nil
}

// Unbooked returns what a kernel's WarpCycles and CoreCycles lack because its blocks are still here.
func (c *Core) Unbooked(k *Kernel, now int64) (warpCycles, coreCycles int64) {
	for i := range c.Blocks {
		if b := &c.Blocks[i]; len(b.Warps) > 0 && b.kernel == k {
			warpCycles += now * int64(b.simt.LiveWarps())
			coreCycles = max(coreCycles, now-b.StartAt)
		}
	}
	return warpCycles, coreCycles
}

// Relink points a restored core at its kernels and blocks again, and puts its sleeping warps back on the clock.
func (c *Core) Relink(now int64, find func(kernel uint8, index int64) (*Kernel, *simt.Block)) error {
	for i := range c.Blocks {
		b := &c.Blocks[i]
		if len(b.Warps) == 0 {
			continue
		}
		if b.kernel, b.simt = find(b.Kernel, b.Index); b.simt == nil {
			return fmt.Errorf("core %d holds block %d, which is not in flight", c.id, b.Index)
		}
		for _, index := range b.Warps {
			w := &c.Warps[index]
			w.kernel, w.block = b.kernel, b.simt
			w.locate()
			if b.simt.Ready>>w.InBlock&1 != 0 && !w.AwaitsMemory && !w.subCore.Pipelines[w.Pipeline].Ready.Has(int(w.slot)) {
				w.subCore.sleep(w, max(w.readyAt(), now), now)
			}
		}
	}
	return nil
}

// DescribeWaits says what each resident warp is waiting for.
func (c *Core) DescribeWaits(out *strings.Builder) {
	for i := range c.Warps {
		w := &c.Warps[i]
		if !w.InUse || w.block.Live>>w.InBlock&1 == 0 {
			continue
		}
		reason := "its pipeline"
		if w.block.Ready>>w.InBlock&1 == 0 {
			reason = "a barrier"
		} else if w.AwaitsMemory {
			reason = "memory"
		}
		fmt.Fprintf(out, "\n  core %d: warp %d of block %d waits on line %d for %s", c.id, w.InBlock, w.block.Index, w.kernel.code[w.pc].Syntax.Line, reason)
	}
}
