package profile

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/program"
)

const sectorsPerLine = config.LineBytes / config.SectorBytes

// Access is part of simt.Probe.
func (p *probe) Access(pc exec.PC) {
	c, in := p.context, &p.profiler.code[pc]
	members := c.Active()
	speakers := p.speakersAmong(len(members), in.Access.Space)
	p.gangShare = int64(len(members) / speakers)
	members = members[int(p.choice>>8%uint64(p.gangShare))*speakers:][:speakers]
	weight := p.weight * p.gangShare
	p.coalescer.previous = 0
	for _, m := range members {
		addresses := program.Addresses{Size: in.Access.Size, Lanes: c.Enabled(in, m), Offset: in.Access.Offset}
		if in.Access.Address.Width == lanes.Word {
			addresses.Narrow = c.Words(&in.Access.Address, m)
		} else {
			addresses.Wide = c.Doubles(&in.Access.Address, m)
		}
		p.look(pc, in.Access.Space, &addresses, weight)
		p.instruction(pc).Sample.Accesses += weight
	}
}

// speakersAmong is how many neighbouring warps speak for a gang. It divides the gang's size. Shared memory is used so often
// that one has to. A large grid has accesses enough for two to, which is the fewest that show how far neighbours reach.
func (p *probe) speakersAmong(warps int, space ptx.Space) int {
	const largeGrid = 256
	switch {
	case space == ptx.Shared:
		return 1
	case p.weight == 1 || !p.profiler.followsBlocks || p.profiler.blocks < largeGrid:
		return warps
	default:
		return 2 - warps%2
	}
}

// Touched is part of simt.Probe.
func (p *probe) Touched(pc exec.PC, touches []exec.Touch) {
	p.coalescer.previous, p.gangShare = 0, 1
	for i := range touches {
		t := &touches[i]
		p.look(pc, t.Space, &program.Addresses{Size: t.Size, Lanes: t.Mask, Wide: &t.Addresses}, p.weight)
	}
	p.instruction(pc).Sample.Accesses += p.weight
}

func (p *probe) instruction(pc exec.PC) *Instruction {
	return &p.seen.ByInstruction[p.profiler.accessesBefore[pc]]
}

// look takes in one warp's addresses. A generic access is taken to lie where its first lane does.
func (p *probe) look(pc exec.PC, space ptx.Space, a *program.Addresses, weight int64) {
	if a.Lanes == 0 {
		return
	}
	if space == ptx.Generic {
		space, _ = exec.ResolveGeneric(a.At(bits.TrailingZeros32(a.Lanes)))
	}
	p.coalescer.findRuns(a)
	seen, atomic := p.instruction(pc), p.profiler.code[pc].Access.Kind == exec.Atomic
	var found Sample
	switch space {
	case ptx.Shared:
		found.Passes = bankPasses(a, atomic)
	case ptx.Const:
		found.Passes = int64(bits.OnesCount32(a.Lanes &^ (a.Repeats & (a.Lanes << 1))))
	case ptx.Local:
		// The lanes' frames are interleaved, so lanes with the same offset share a line.
		found.Lines = int64(bits.OnesCount32(a.Lanes &^ (a.Repeats & (a.Lanes << 1))))
		found.Sectors = max(found.Lines, int64(bits.OnesCount32(a.Lanes))*int64(a.Size)/config.SectorBytes)
	case ptx.Global:
		found = p.lookAtGlobal(&seen.Close, a, atomic, weight)
	default:
	}
	seen.Sample.add(&found, weight)
	p.work.Passes += weight * (found.Passes + found.Sectors + found.Repeats)
}

func (p *probe) lookAtGlobal(seen *Sighting, a *program.Addresses, atomic bool, weight int64) (found Sample) {
	co, closely := &p.coalescer, p.closely
	lines := co.coalesce(a)
	first, last := ^uint64(0), uint64(0) // sectors
	for _, l := range lines {
		found.Sectors += int64(bits.OnesCount8(l.sectors))
		first = min(first, l.number*sectorsPerLine+uint64(bits.TrailingZeros8(l.sectors)))
		last = max(last, l.number*sectorsPerLine+uint64(bits.Len8(l.sectors)-1))
		if p.picked {
			p.seen.Lines.add(l.number, p.choice>>16, p.gap*p.gangShare)
		}
		if p.picked && atomic {
			p.seen.AtomicLines.add(l.number, p.choice>>16, p.gap*p.gangShare)
		}
		if closely {
			seen.Fresh += p.touched.add(l)
		}
	}
	found.Lines = int64(len(lines))
	if closely {
		seen.Accesses++
		seen.Sectors += found.Sectors
	}
	if atomic {
		found.Repeats = repeatedLanes(a)
	}
	seen.cover(first, last)
	p.seen.SectorsByReach[co.reach(first/sectorsPerLine, last/sectorsPerLine)] += weight * found.Sectors
	return found
}

// line is a line of global memory, with a bit for each of its sectors that is wanted.
type line struct {
	number  uint64
	sectors uint8
}

// coalescer finds the lines of a warp's access.
type coalescer struct {
	vector   *lanes.Set
	lines    []line
	previous uint64 // a line of the gang's previous warp, or 0
}

func (co *coalescer) findRuns(a *program.Addresses) {
	if a.Narrow != nil {
		a.Follows, a.Repeats = co.vector.Steps32(a.Narrow, uint32(a.Size))
	} else {
		a.Follows, a.Repeats = co.vector.Steps64(a.Wide, a.Size)
	}
}

func (co *coalescer) coalesce(a *program.Addresses) []line {
	co.lines = co.lines[:0]
	var listed uint64 // a filter of one bit for each line, so that a scattered access seldom has to search
	for rest := a.Lanes; rest != 0; {
		first, last, run := program.FirstRun(rest, a.Follows|a.Repeats)
		rest &^= run
		sector := a.At(first) / config.SectorBytes
		// A faulty address may wrap around, and must not make this loop long.
		end := sector + min((a.At(last)+a.Size-1)/config.SectorBytes-sector, lanes.WarpSize) + 1
		for sector < end {
			count := min(end-sector, sectorsPerLine-sector%sectorsPerLine)
			next := line{sector / sectorsPerLine, uint8(1<<count-1) << (sector % sectorsPerLine)}
			bit := uint64(1) << (next.number * 0x9e3779b97f4a7c15 >> 58)
			if listed&bit == 0 || !co.join(next) {
				co.lines = append(co.lines, next)
			}
			listed |= bit
			sector += count
		}
	}
	return co.lines
}

// join adds sectors to their line, if that is listed.
func (co *coalescer) join(next line) bool {
	for i := range co.lines {
		if co.lines[i].number == next.number {
			co.lines[i].sectors |= next.sectors
			return true
		}
	}
	return false
}

// reach classifies the distance that a warp's lines span, together with the previous warp's.
func (co *coalescer) reach(low, high uint64) int {
	const nearLines = 4096 / config.LineBytes
	distance := high - low
	if co.previous != 0 {
		distance = max(high, co.previous) - min(low, co.previous)
	}
	co.previous = low
	return min((bits.Len64(distance/nearLines)+2)/3, reaches-1)
}

// bankPasses is the most different words that one of 32 banks is asked for. The lanes of an atomic cannot share a word.
func bankPasses(a *program.Addresses, atomic bool) int64 {
	// A wide access takes neighbouring banks together, as if there were fewer and wider ones.
	shift := max(bits.TrailingZeros64(a.Size), 2) & 63
	banks := max(uint64(32)>>(shift-2), 1)
	if !atomic {
		low, high := ^uint64(0), uint64(0)
		for rest := a.Lanes; rest != 0; {
			first, last, run := program.FirstRun(rest, a.Follows|a.Repeats)
			low, high = min(low, a.At(first)>>shift), max(high, a.At(last)>>shift)
			rest &^= run
		}
		if high-low < banks {
			return 1
		}
	}
	var words [32][lanes.WarpSize]uint32
	var depths [32]int
	most := 0
nextLane:
	for lane := range lanes.Each(a.Lanes) {
		word := uint32(a.At(lane) >> shift)
		bank := word % uint32(banks)
		for i := 0; i < depths[bank] && !atomic; i++ {
			if words[bank][i] == word {
				continue nextLane
			}
		}
		words[bank][depths[bank]] = word
		depths[bank]++
		most = max(most, depths[bank])
	}
	return int64(most)
}

// repeatedLanes counts those whose address an earlier lane has.
func repeatedLanes(a *program.Addresses) (repeats int64) {
	var different [lanes.WarpSize]uint64
	count := 0
nextLane:
	for lane := range lanes.Each(a.Lanes) {
		address := a.At(lane)
		for _, earlier := range different[:count] {
			if earlier == address {
				repeats++
				continue nextLane
			}
		}
		different[count] = address
		count++
	}
	return repeats
}

// touchedSectors remembers most of what one block has touched, like a direct-mapped cache of 256 KiB.
type touchedSectors struct {
	// An entry counts only if it has the present generation, so forgetting takes no time.
	generation uint64
	entries    [1 << 11]struct {
		line
		generation uint64
	}
}

func (t *touchedSectors) forget() { t.generation++ }

// add returns how many of a line's sectors are new.
func (t *touchedSectors) add(l line) int64 {
	entry := &t.entries[l.number*0x9e3779b97f4a7c15>>(64-11)]
	if entry.generation != t.generation || entry.number != l.number {
		entry.line, entry.generation = line{number: l.number}, t.generation
	}
	fresh := l.sectors &^ entry.sectors
	entry.sectors |= fresh
	return int64(bits.OnesCount8(fresh))
}
