package timed

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/assembler"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// lifetime is where a value is mentioned.
type lifetime struct {
	first, last program.PC
	// regionEnd is the end of the region that first mentions it.
	regionEnd program.PC
	writers   int
	mentioned bool
	// readsFirst says that it is read by the operation that first mentions it.
	readsFirst bool
}

// isBrief reports whether a value is written once and then read, all within one region. When its last reader has
// issued, it is known to be ready, so its entry of the scoreboard can serve another without a false dependence.
func (l *lifetime) isBrief() bool {
	return l.writers == 1 && !l.readsFirst && l.last > l.first && l.last < l.regionEnd
}

func lifetimesOf(listing *assembler.Listing) []lifetime {
	lives := make([]lifetime, listing.Values)
	for _, region := range listing.Regions {
		mention := func(v assembler.Value, pc program.PC, reads bool) {
			if !lives[v].mentioned {
				lives[v] = lifetime{mentioned: true, first: pc, regionEnd: region.EndOp, readsFirst: reads}
			}
			lives[v].last = pc
		}
		for pc := region.FirstOp; pc < region.EndOp; pc++ {
			for _, v := range listing.Ops[pc].Reads {
				mention(v, pc, true)
			}
			for _, v := range listing.Ops[pc].Writes {
				mention(v, pc, false)
				lives[v].writers++
			}
		}
	}
	return lives
}

// mostEntries is what a scoreboard can number. Beyond it values share entries, as if an assembler had run out of registers.
const mostEntries = math.MaxUint16 - 1

// assignEntries gives each value an entry of the scoreboard, and counts the entries. PTX has
// thousands of registers where a warp has dozens in use, and small scoreboards stay in the host's cache.
func assignEntries(listing *assembler.Listing) (entries []program.Register, count int) {
	lives := lifetimesOf(listing)
	entries = make([]program.Register, len(lives))
	newEntry := func() program.Register {
		count++
		return program.Register((count - 1) % mostEntries)
	}
	for v := range lives {
		if lives[v].mentioned && !lives[v].isBrief() {
			entries[v] = newEntry()
		}
	}

	var free []program.Register
	for pc := range listing.Ops {
		op := &listing.Ops[pc]
		for _, v := range slices.Compact(slices.Sorted(slices.Values(op.Reads))) {
			if lives[v].isBrief() && lives[v].last == program.PC(pc) {
				free = append(free, entries[v])
			}
		}
		for _, v := range op.Writes {
			switch {
			case !lives[v].isBrief():
			case len(free) == 0:
				entries[v] = newEntry()
			default:
				entries[v], free = free[len(free)-1], free[:len(free)-1]
			}
		}
	}
	return entries, min(count, mostEntries)
}
