package timed

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// When the assembler has moved a load above a store, the store is still executed first. Its addresses are then kept until its own
// operation issues. An operation that finds none, because its lanes have skipped it, takes its issue slot and accesses nothing.

// keptAccess is a copy of program.Addresses.
type keptAccess struct {
	_                       struct{} `cbor:",toarray"`
	PC                      exec.PC
	Space                   program.Space
	Remote                  bool
	Size                    uint64
	Lanes, Follows, Repeats uint32
	Addresses               [program.WarpSize]uint64
}

// keeper is the sink that keeps them.
type keeper struct {
	list *[]keptAccess
	pc   exec.PC
}

// Add is program.AddressSink.
func (k *keeper) Add(a *program.Addresses) {
	count := len(*k.list)
	*k.list = slices.Grow(*k.list, 1)[:count+1]
	kept := &(*k.list)[count]
	kept.PC, kept.Space, kept.Remote, kept.Size = k.pc, a.Space, a.Remote, a.Size
	kept.Lanes, kept.Follows, kept.Repeats = a.Lanes, a.Follows, a.Repeats
	for lane := range kept.Addresses {
		kept.Addresses[lane] = a.At(lane)
	}
}

func (b *block) keeperOf(warp int, pc exec.PC) program.AddressSink {
	sm := b.sm
	if last := len(sm.spareKept) - 1; b.Kept == nil && last >= 0 {
		b.Kept, sm.spareKept = sm.spareKept[last], sm.spareKept[:last]
	}
	for len(b.Kept) <= warp {
		b.Kept = append(b.Kept, nil)
	}
	sm.keeper = keeper{list: &b.Kept[warp], pc: pc}
	return &sm.keeper
}

func (b *block) tellKept(warp int, pc exec.PC, sink program.AddressSink) {
	if warp >= len(b.Kept) {
		return
	}
	for i := range b.Kept[warp] {
		if kept := &b.Kept[warp][i]; kept.PC == pc {
			b.sm.addresses = program.Addresses{
				Space: kept.Space, Remote: kept.Remote, Size: kept.Size,
				Lanes: kept.Lanes, Follows: kept.Follows, Repeats: kept.Repeats, Wide: &kept.Addresses,
			}
			sink.Add(&b.sm.addresses)
			b.sm.addresses.Remote = false
		}
	}
}

func (b *block) forgetKept(warp int) {
	if warp < len(b.Kept) {
		b.Kept[warp] = b.Kept[warp][:0]
	}
}

// keptToSave leaves out the room that the block has inherited, which depends on where the run has stopped before.
func (b *block) keptToSave() (saved [][]keptAccess) {
	for warp, list := range b.Kept {
		if len(list) > 0 {
			saved = append(saved, make([][]keptAccess, warp-len(saved))...)
			saved = append(saved, list)
		}
	}
	return saved
}
