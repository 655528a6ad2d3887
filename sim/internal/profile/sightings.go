package profile

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// Sightings is what has been seen of a launch. Adding to it in any order gives the same.
type Sightings struct {
	// ByInstruction has the memory instructions, in the order of the code.
	ByInstruction []Instruction `cbor:"-"`

	SectorsByReach [reaches]int64      `cbor:"sectors_by_reach"`
	Lines          Distinct            `cbor:"lines"`
	AtomicLines    Distinct            `cbor:"atomic_lines"`
	Blocks         FinishedBlocks      `cbor:"blocks"`
	Unfinished     map[int64]BlockWork `cbor:"unfinished"`
}

// reaches is the classes of stats.Profile.SectorsByReach.
const reaches = 6

func (s *Sightings) add(other *Sightings) {
	for i := range min(len(s.ByInstruction), len(other.ByInstruction)) {
		s.ByInstruction[i].Close.add(&other.ByInstruction[i].Close)
		s.ByInstruction[i].Sample.add(&other.ByInstruction[i].Sample, 1)
	}
	for i, sectors := range other.SectorsByReach {
		s.SectorsByReach[i] += sectors
	}
	s.Lines.merge(&other.Lines)
	s.AtomicLines.merge(&other.AtomicLines)
	s.Blocks.merge(&other.Blocks)
}

// MemoryInstructions lists the PCs of Sightings.ByInstruction.
func MemoryInstructions(code []exec.Inst) (pcs []exec.PC) {
	for pc := range exec.PC(len(code) - 1) {
		if code[pc].Class == exec.Memory {
			pcs = append(pcs, pc)
		}
	}
	return pcs
}

// Instruction is what has been seen of one memory instruction.
type Instruction struct {
	Close  Sighting
	Sample Sample
}

// Sighting counts the accesses of the few blocks that are watched closely.
type Sighting struct {
	_                        struct{} `cbor:",toarray"`
	Accesses, Sectors, Fresh int64    // the last were new to their block
	First, Last              uint64   // the sectors that bound all that was seen in any block, or 0
}

func (s *Sighting) add(other *Sighting) {
	s.Accesses += other.Accesses
	s.Sectors += other.Sectors
	s.Fresh += other.Fresh
	if other.Last != 0 {
		s.cover(other.First, other.Last)
	}
}

func (s *Sighting) cover(first, last uint64) {
	if s.Last == 0 {
		s.First = first
	}
	s.First, s.Last = min(s.First, first), max(s.Last, last)
}

// Sample counts each access that was looked at as many times as it stands for.
type Sample struct {
	_                        struct{} `cbor:",toarray"`
	Accesses, Sectors, Lines int64
	Passes                   int64 // through shared or constant memory
	Repeats                  int64 // lanes of a global atomic whose address another lane has too
}

func (s *Sample) add(other *Sample, times int64) {
	s.Accesses += times * other.Accesses
	s.Sectors += times * other.Sectors
	s.Lines += times * other.Lines
	s.Passes += times * other.Passes
	s.Repeats += times * other.Repeats
}

// Path is the work of a warp.
type Path struct {
	_            struct{} `cbor:",toarray"`
	Insts, Loads int64
}

// longerThan ranks paths by a rough latency.
func (p Path) longerThan(other Path) bool {
	const instsPerLoad = 32
	return cmp.Or(cmp.Compare(p.Insts+instsPerLoad*p.Loads, other.Insts+instsPerLoad*other.Loads), cmp.Compare(p.Loads, other.Loads)) > 0
}

// BlockWork is the work so far of one block.
type BlockWork struct {
	// Together is what all of its warps ran as one gang, and Apart what each ran besides, unless that is nil.
	Together Path      `cbor:"together"`
	Apart    *[32]Path `cbor:"apart,omitempty"`
	Passes   int64     `cbor:"passes"`
	// Furthest is the end of the last run of memory instructions that it has come to, in the order of the code.
	Furthest exec.PC `cbor:"furthest"`
}

// FinishedBlocks sums those of a launch.
type FinishedBlocks struct {
	Count int64 `cbor:"count"`
	Insts int64 `cbor:"insts"`
	// Squares is the sum of the squares of their instructions, with its high word first. Floats would depend on the order of adding.
	Squares [2]uint64 `cbor:"squares"`
	Longest Path      `cbor:"longest"`
	// HeldInsts is what Insts would be if every warp were as long as the longest of its block.
	HeldInsts int64 `cbor:"held_insts"`

	Heaviest       int64 `cbor:"heaviest"`
	HeaviestInsts  int64 `cbor:"heaviest_insts"`
	HeaviestPasses int64 `cbor:"heaviest_passes"`
}

func (f *FinishedBlocks) add(index int64, warps int, work *BlockWork) {
	block := FinishedBlocks{Count: 1, Insts: int64(warps) * work.Together.Insts, Heaviest: index, HeaviestPasses: work.Passes}
	if work.Apart != nil {
		for _, path := range work.Apart[:warps] {
			block.Insts += path.Insts
			if path.longerThan(block.Longest) {
				block.Longest = path
			}
		}
	}
	block.Longest.Insts += work.Together.Insts
	block.Longest.Loads += work.Together.Loads
	block.HeaviestInsts, block.HeldInsts = block.Insts, int64(warps)*block.Longest.Insts
	block.Squares[0], block.Squares[1] = bits.Mul64(uint64(block.Insts), uint64(block.Insts))
	f.merge(&block)
}

func (f *FinishedBlocks) merge(other *FinishedBlocks) {
	heavier := cmp.Compare(other.HeaviestInsts+other.HeaviestPasses, f.HeaviestInsts+f.HeaviestPasses)
	if other.Count > 0 && (f.Count == 0 || heavier > 0 || heavier == 0 && other.Heaviest < f.Heaviest) {
		f.Heaviest, f.HeaviestInsts, f.HeaviestPasses = other.Heaviest, other.HeaviestInsts, other.HeaviestPasses
	}
	if other.Longest.longerThan(f.Longest) {
		f.Longest = other.Longest
	}
	f.Count += other.Count
	f.Insts += other.Insts
	f.HeldInsts += other.HeldInsts
	low, carry := bits.Add64(f.Squares[1], other.Squares[1], 0)
	f.Squares = [2]uint64{f.Squares[0] + other.Squares[0] + carry, low}
}

func (f *FinishedBlocks) profile() *stats.BlockProfile {
	profile := &stats.BlockProfile{
		LongestWarp: f.Longest.Insts, LongestWarpLoads: f.Longest.Loads,
		Heaviest: f.Heaviest, HeaviestInsts: f.HeaviestInsts, HeaviestPasses: f.HeaviestPasses,
	}
	if f.Insts > 0 {
		squares := math.Ldexp(float64(f.Squares[0]), 64) + float64(f.Squares[1])
		spread := math.Sqrt(max(squares*float64(f.Count)/(float64(f.Insts)*float64(f.Insts))-1, 0))
		profile.Spread = math.Round(spread*1000) / 1000
		profile.Imbalance = math.Round(float64(f.HeldInsts)/float64(f.Insts)*1000) / 1000
	}
	return profile
}
