package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/mbarrier"
	"github.com/warpsim/warpsim/sim/internal/exec/unwaited"
)

// CopyCheck looks for reads of shared memory that race with an asynchronous copy. See package unwaited.
type CopyCheck struct {
	// Trackers has one for each block of the cluster, by rank.
	Trackers []*unwaited.Tracker
	// Report is told of each such read, and of the copy.
	Report func(read Fault, copyPC PC)
}

// CheckRead is told of a read of some bytes at an address in shared memory, if the context has a CopyCheck.
func (c *Context) CheckRead(at Site, address, size uint64) {
	rank := RankOf(address, c.Rank())
	if c.CopyCheck == nil || rank >= len(c.CopyCheck.Trackers) {
		return
	}
	if pending := c.CopyCheck.Trackers[rank].Read(OffsetInBlock(address), size); pending != nil {
		c.CopyCheck.Report(Fault{PC: at.PC, Block: c.Block, Thread: at.Thread()}, pending.PC)
	}
}

// NoteCopy tells the context's CopyCheck, if it has one, of a copy to a block's shared memory that will signal an mbarrier there.
func (c *Context) NoteCopy(pc PC, rank int, offset, size, barrier uint64) {
	if c.CopyCheck == nil {
		return
	}
	tracker := c.CopyCheck.Trackers[rank]
	started := &unwaited.Copy{PC: pc}
	tracker.Write(started, offset, size)
	tracker.Tie(started, barrier, mbarrier.Load(c.SharedOf(rank)[barrier:]).Phase())
}
