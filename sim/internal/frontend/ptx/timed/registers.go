package timed

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// lifetime is where a PTX register is mentioned.
type lifetime struct {
	first, last exec.PC
	writers     int
	mentioned   bool
	// readsFirst says that it is read by the instruction that first mentions it.
	readsFirst bool
}

// isBrief reports whether a register is written once and then read, all within one run. When its last reader has
// issued, its value is known to be ready, so its entry of the scoreboard can serve another without a false dependence.
func (l *lifetime) isBrief(p *exec.Program) bool {
	return l.writers == 1 && !l.readsFirst && l.last > l.first && l.last < p.Code[l.first].RunEnd
}

func lifetimesOf(p *exec.Program, waits [][]int32) []lifetime {
	lives := make([]lifetime, len(p.Registers))
	mention := func(r int32, pc exec.PC, reads bool) {
		if !lives[r].mentioned {
			lives[r] = lifetime{mentioned: true, first: pc, readsFirst: reads}
		}
		lives[r].last = pc
	}
	for pc := range p.End() {
		for _, r := range waits[pc] {
			mention(r, pc, true)
		}
		for _, r := range p.Code[pc].Writes {
			mention(r, pc, false)
			lives[r].writers++
		}
	}
	return lives
}

// mostEntries is what a scoreboard can number. Beyond it registers share entries, as if an assembler had run out of them.
const mostEntries = math.MaxUint16 - 1

// assignEntries gives each register an entry of the scoreboard, and counts the entries. PTX has
// thousands of registers where a warp has dozens in use, and small scoreboards stay in the host's cache.
func assignEntries(p *exec.Program, waits [][]int32) (entries []program.Register, count int) {
	lives := lifetimesOf(p, waits)
	entries = make([]program.Register, len(p.Registers))
	newEntry := func() program.Register {
		count++
		return program.Register((count - 1) % mostEntries)
	}
	for r := range lives {
		if lives[r].mentioned && !lives[r].isBrief(p) {
			entries[r] = newEntry()
		}
	}

	var free []program.Register
	for pc := range p.End() {
		for _, r := range distinct(waits[pc]) {
			if lives[r].isBrief(p) && lives[r].last == pc {
				free = append(free, entries[r])
			}
		}
		for _, r := range p.Code[pc].Writes {
			switch {
			case !lives[r].isBrief(p):
			case len(free) == 0:
				entries[r] = newEntry()
			default:
				entries[r], free = free[len(free)-1], free[:len(free)-1]
			}
		}
	}
	return entries, min(count, mostEntries)
}

func distinct(registers []int32) []int32 {
	return slices.Compact(slices.Sorted(slices.Values(registers)))
}
