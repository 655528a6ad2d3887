// Package profile finds out what will decide a launch's time, while it runs functionally.
//
// Every block and warp is counted exactly. Addresses are too slow to look at in every instruction, so a hash picks some
// of each block's runs of instructions, and what they show is scaled up by the exact count of each instruction.
// Nothing depends on the host's threads, or on the order of blocks.
package profile

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// UsualGap is how many runs of instructions there are for each that is looked at. It is a power of two.
const UsualGap = 16

// maxExtents keeps a launch's record short. The closest extents are joined until they fit.
const maxExtents = 8

// Profiler gathers the sightings of a grid.
type Profiler struct {
	code   []exec.Inst
	blocks int64 // of the grid
	// basicBlocks gives stats.Profile.BasicBlocks.
	basicBlocks func(counts []exec.Count) []int64
	gap         int64
	// followsBlocks is false if only the sample of accesses is wanted.
	followsBlocks bool
	// accessesBefore and loadsBefore count, at each PC, the memory instructions before it, and those that wait for the memory system.
	accessesBefore, loadsBefore []int32

	probes atomic.Pointer[[]*probe] // one for each host thread

	mutex      sync.Mutex
	unfinished map[int64]*BlockWork // by index
	earlier    *Sightings
}

// New returns a profiler of a whole launch, which goes on from earlier sightings unless those are nil.
func New(grid *simt.Grid, earlier *Sightings) *Profiler {
	p := NewSampler(grid, UsualGap, earlier)
	p.followsBlocks = true
	return p
}

// NewSampler returns a profiler that looks at one run of instructions in so many, and does not follow blocks.
func NewSampler(grid *simt.Grid, gap int64, earlier *Sightings) *Profiler {
	p := newProfiler(grid.Launch.Program.Code, grid.Blocks, gap, earlier)
	p.basicBlocks = p.straightRuns
	return p
}

func newProfiler(code []exec.Inst, blocks, gap int64, earlier *Sightings) *Profiler {
	p := &Profiler{
		blocks: blocks, code: code, gap: gap, earlier: earlier, unfinished: map[int64]*BlockWork{},
		accessesBefore: make([]int32, len(code)), loadsBefore: make([]int32, len(code)),
	}
	for pc := range len(code) - 1 {
		p.accessesBefore[pc+1], p.loadsBefore[pc+1] = p.accessesBefore[pc], p.loadsBefore[pc]
		if code[pc].Class != exec.Memory {
			continue
		}
		p.accessesBefore[pc+1]++
		if access := code[pc].Access; mayBeGlobal(access) && access.Kind != exec.Store {
			p.loadsBefore[pc+1]++
		}
	}
	if earlier != nil {
		for index, work := range earlier.Unfinished {
			p.unfinished[index] = &work
		}
	}
	p.probes.Store(new([]*probe))
	return p
}

func mayBeGlobal(a *exec.Access) bool {
	return a.Space == ptx.Global || a.Space == ptx.Generic || a.Space == ptx.Local
}

// Begin is part of simt.Profiler.
func (p *Profiler) Begin(b *simt.Block, c *exec.Context) simt.Probe {
	mine := p.probeOf(c)
	mine.begin(b)
	return mine
}

func (p *Profiler) probeOf(c *exec.Context) *probe {
	for _, candidate := range *p.probes.Load() {
		if candidate.context == c {
			return candidate
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	made := newProbe(p, c)
	p.probes.Store(new(append(slices.Clip(*p.probes.Load()), made)))
	return made
}

// Sightings returns a copy of those so far. No block may be running.
func (p *Profiler) Sightings() *Sightings {
	sum := &Sightings{ByInstruction: make([]Instruction, p.accessesBefore[len(p.code)-1]), Unfinished: map[int64]BlockWork{}}
	if p.earlier != nil {
		sum.add(p.earlier)
	}
	for _, each := range *p.probes.Load() {
		sum.add(&each.seen)
	}
	for index, work := range p.unfinished {
		sum.Unfinished[index] = *work
	}
	return sum
}

// Forget starts again from no sightings, and lets another profiler have this one's tables.
func (p *Profiler) Forget() {
	for _, each := range *p.probes.Swap(new([]*probe)) {
		spareProbes.Put(each)
	}
	p.earlier = nil
}

// Profile scales the sightings of each instruction up to its count.
func (p *Profiler) Profile(counts []exec.Count) *stats.Profile {
	seen := p.Sightings()
	profile := &stats.Profile{BasicBlocks: p.basicBlocks(counts)}
	var spans []Sighting
	for pc, count := range counts {
		if in := &p.code[pc]; in.Class == exec.Memory && count.Warps > 0 {
			sighting := &seen.ByInstruction[p.accessesBefore[pc]]
			addInstruction(profile, in, sighting, count)
			if sighting.Close.Last != 0 {
				spans = append(spans, sighting.Close)
			}
		}
	}
	profile.Extents = extentsOf(spans)
	profile.FootprintBytes = footprintOf(profile, &seen.Lines)
	profile.SectorsByReach = scaledTo(seen.SectorsByReach[:], profile.Sectors)
	if profile.AtomicRequests > 0 {
		lines, repeated := seen.AtomicLines.estimate()
		profile.AtomicLines = round(min(lines, float64(profile.AtomicRequests)))
		profile.ContendedAtomics = round(float64(profile.AtomicRequests) * repeated)
	}
	if p.followsBlocks {
		profile.Blocks = seen.Blocks.profile()
	}
	return profile
}

func (p *Profiler) straightRuns(counts []exec.Count) (executions []int64) {
	targets := make([]bool, len(p.code))
	targets[0] = true
	for pc := range counts {
		if in := &p.code[pc]; in.Flow == exec.Branch {
			targets[in.Target] = true
		}
	}
	for pc := range counts {
		if targets[pc] || p.code[pc-1].Flow != exec.Next && p.code[pc-1].Flow != exec.Wait {
			executions = append(executions, counts[pc].Warps)
		}
	}
	return executions
}

func addInstruction(profile *stats.Profile, in *exec.Inst, seen *Instruction, count exec.Count) {
	sample := seen.Sample
	if sample.Accesses == 0 {
		sample = guess(in.Access, &seen.Close, count)
	}
	scaled := func(n int64) int64 { return round(float64(n) * float64(count.Warps) / float64(sample.Accesses)) }
	profile.SharedPasses += scaled(sample.Passes)
	if !mayBeGlobal(in.Access) && sample.Sectors == 0 {
		return
	}
	sectors, freshShare := scaled(sample.Sectors), 1.0
	if seen.Close.Sectors > 0 {
		freshShare = float64(seen.Close.Fresh) / float64(seen.Close.Sectors)
	}
	profile.Accesses += count.Warps
	profile.Sectors += sectors
	profile.Lines += scaled(sample.Lines)
	profile.BlockSectors += round(freshShare * float64(sectors))
	if in.Access.Kind != exec.Load {
		profile.Written += sectors
	}
	if in.Access.Kind != exec.Load && seen.Close.Last == 0 && seen.Sample.Accesses > 0 { // it was looked at, and never went to global memory
		profile.LocalSectors += sectors
	}
	if in.Access.Kind != exec.Atomic {
		return
	}
	profile.AtomicRequests += sectors + scaled(sample.Repeats)
	if size := floatBytes(in.Syntax.Text); size != 0 && !slices.Contains(profile.FloatAtomicBytes, size) {
		profile.FloatAtomicBytes = append(profile.FloatAtomicBytes, size)
	}
}

// guess stands in for the sample of an instruction that the hash never picked. That is a rare one, so it matters little.
func guess(access *exec.Access, earlier *Sighting, count exec.Count) Sample {
	switch {
	case earlier.Accesses > 0: // the first release made this checkpoint
		return Sample{Accesses: earlier.Accesses, Sectors: earlier.Sectors, Lines: earlier.Sectors}
	case mayBeGlobal(access):
		sectors := max(count.Threads*int64(access.Size)/config.SectorBytes, min(count.Warps, count.Threads))
		return Sample{Accesses: count.Warps, Sectors: sectors, Lines: min(count.Warps, sectors)}
	default:
		return Sample{Accesses: 1, Passes: 1}
	}
}

// floatBytes is the size of the numbers that an instruction works on, or 0 if they are integers.
func floatBytes(text string) int {
	switch {
	case strings.Contains(text, "f16"):
		return 2
	case strings.Contains(text, ".f32"):
		return 4
	case strings.Contains(text, ".f64"):
		return 8
	default:
		return 0
	}
}

// footprintOf is the least of three bounds: what the blocks fetch, the ranges that they span, and what repeats among the sampled lines suggest.
func footprintOf(profile *stats.Profile, lines *Distinct) int64 {
	spanned := uint64(0)
	for _, extent := range profile.Extents {
		spanned += extent.Bytes
	}
	bytes := min(float64(profile.BlockSectors*config.SectorBytes), float64(spanned))
	different, _ := lines.estimate()
	return int64(min(bytes, different*config.LineBytes))
}

func extentsOf(spans []Sighting) (extents []stats.Extent) {
	slices.SortFunc(spans, func(a, b Sighting) int { return cmp.Compare(a.First, b.First) })
	var joined []Sighting
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.First <= joined[last].Last {
			joined[last].Last = max(joined[last].Last, s.Last)
		} else {
			joined = append(joined, s)
		}
	}
	for len(joined) > maxExtents {
		closest := 0
		for i := range len(joined) - 1 {
			if joined[i+1].First-joined[i].Last < joined[closest+1].First-joined[closest].Last {
				closest = i
			}
		}
		joined[closest].Last = joined[closest+1].Last
		joined = slices.Delete(joined, closest+1, closest+2)
	}
	for _, s := range joined {
		extents = append(extents, stats.Extent{Address: s.First * config.SectorBytes, Bytes: (s.Last + 1 - s.First) * config.SectorBytes})
	}
	return extents
}

// scaledTo gives some parts a new total, and leaves out the zeros at their end.
func scaledTo(parts []int64, total int64) (scaled []int64) {
	sum := int64(0)
	for _, part := range parts {
		sum += part
	}
	for left := sum; left > 0; parts = parts[1:] {
		scaled = append(scaled, round(float64(parts[0])*float64(total)/float64(sum)))
		left -= parts[0]
	}
	return scaled
}

func round(x float64) int64 { return int64(math.Round(x)) }
