// Package profile finds out how a launch uses memory, by watching a few of its blocks run functionally.
package profile

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// One block in so many is watched, but at least so many of a launch. Watching one is several times slower than running it.
const sparseness, fewest = 64, 8

// Sightings is what has been seen of a launch. Adding to it in any order gives the same.
type Sightings struct {
	ByPC map[exec.PC]Sighting `cbor:"by_pc"`
	// OverlapsUpTo is as in stats.Profile.
	OverlapsUpTo int `cbor:"overlaps_up_to,omitempty"`
}

// Sighting is what has been seen of one instruction.
type Sighting struct {
	_                        struct{} `cbor:",toarray"`
	Accesses, Sectors, Fresh int64    // the last were new to their block
	First, Last              uint64   // sectors
}

func (s Sighting) plus(o Sighting) Sighting {
	if s.Sectors == 0 {
		s.First, s.Last = o.First, o.Last
	} else if o.Sectors > 0 {
		s.First, s.Last = min(s.First, o.First), max(s.Last, o.Last)
	}
	s.Accesses, s.Sectors, s.Fresh = s.Accesses+o.Accesses, s.Sectors+o.Sectors, s.Fresh+o.Fresh
	return s
}

// Watcher gathers the sightings of a grid.
type Watcher struct {
	grid  *simt.Grid
	mutex sync.Mutex
	seen  Sightings
}

// New returns a watcher that goes on from earlier sightings.
func New(grid *simt.Grid, earlier Sightings) *Watcher {
	w := &Watcher{grid: grid, seen: Sightings{ByPC: map[exec.PC]Sighting{}, OverlapsUpTo: earlier.OverlapsUpTo}}
	maps.Copy(w.seen.ByPC, earlier.ByPC)
	return w
}

// Sightings returns a copy of those so far.
func (w *Watcher) Sightings() *Sightings { return &New(nil, w.seen).seen }

// Watch is part of simt.Watcher.
func (w *Watcher) Watch(b *simt.Block) simt.Witness {
	// One from each stretch of the grid, at a place that does not keep step with its rows.
	stretch := min(max(w.grid.Blocks/fewest, 1), sparseness)
	if b.Index%stretch != int64(uint64(b.Index/stretch)*0x9e3779b97f4a7c15>>32)%stretch {
		return nil
	}
	return &witness{watcher: w, seen: map[exec.PC]Sighting{}, touched: map[uint64]struct{}{}}
}

type witness struct {
	watcher *Watcher
	seen    map[exec.PC]Sighting
	touched map[uint64]struct{}
	sectors []uint64
}

func (w *witness) Access(_ int, pc exec.PC, touches []exec.Touch) {
	w.sectors = w.sectors[:0]
	for i := range touches {
		t := &touches[i]
		for lane := range lanes.Each(t.Mask) {
			space, address := t.Space, t.Addresses[lane]
			if space == ptx.Generic {
				space, address = exec.ResolveGeneric(address)
			}
			if space == ptx.Global {
				w.sectors = append(w.sectors, address/config.SectorBytes)
			}
		}
	}
	slices.Sort(w.sectors)
	w.sectors = slices.Compact(w.sectors)
	s, known := Sighting{Accesses: 1, Sectors: int64(len(w.sectors))}, len(w.touched)
	if s.Sectors > 0 {
		s.First, s.Last = w.sectors[0], w.sectors[s.Sectors-1]
	}
	for _, sector := range w.sectors {
		w.touched[sector] = struct{}{}
	}
	s.Fresh = int64(len(w.touched) - known)
	w.seen[pc] = w.seen[pc].plus(s)
}

func (w *witness) Done() {
	w.watcher.mutex.Lock()
	defer w.watcher.mutex.Unlock()
	for pc, s := range w.seen {
		w.watcher.seen.ByPC[pc] = w.watcher.seen.ByPC[pc].plus(s)
	}
}

// Profile scales each instruction's sightings up to its count.
func (w *Watcher) Profile(counts []exec.Count) *stats.Profile {
	p, code := &stats.Profile{OverlapsUpTo: w.seen.OverlapsUpTo}, w.grid.Launch.Program.Code
	targets := map[exec.PC]bool{0: true}
	for pc := range counts {
		if in := &code[pc]; in.Flow == exec.Branch {
			targets[in.Target] = true
		}
	}
	var spans []Sighting
	for pc := range exec.PC(len(counts)) {
		in, executions := &code[pc], counts[pc].Warps
		if targets[pc] || code[pc-1].Flow != exec.Next && code[pc-1].Flow != exec.Wait {
			p.BasicBlocks = append(p.BasicBlocks, executions)
		}
		if in.Class != exec.Memory || in.Access.Space != ptx.Global && in.Access.Space != ptx.Generic || executions == 0 {
			continue
		}
		s, seen := w.seen.ByPC[pc]
		if !seen { // it is rare, so this guess matters little
			s = Sighting{Accesses: executions, Sectors: counts[pc].Threads, Fresh: counts[pc].Threads}
		} else if s.Sectors > 0 {
			spans = append(spans, s)
		}
		scaled := func(n int64) int64 { return int64(math.Round(float64(n) * float64(executions) / float64(s.Accesses))) }
		p.Accesses, p.Sectors, p.BlockSectors = p.Accesses+executions, p.Sectors+scaled(s.Sectors), p.BlockSectors+scaled(s.Fresh)
		if in.Access.Kind != exec.Load {
			p.Written += scaled(s.Sectors)
		}
	}
	p.FootprintBytes = min(p.BlockSectors, covered(spans)) * config.SectorBytes
	return p
}

func covered(spans []Sighting) (sectors int64) {
	slices.SortFunc(spans, func(a, b Sighting) int { return cmp.Compare(a.First, b.First) })
	end := uint64(0)
	for _, s := range spans {
		if s.Last >= end {
			sectors, end = sectors+int64(s.Last+1-max(s.First, end)), s.Last+1
		}
	}
	return sectors
}
