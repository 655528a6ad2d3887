package sim

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/memory"
	"github.com/warpsim/warpsim/sim/internal/race"
)

// spotCheckAccesses is how many of its warps' accesses are checked in a launch that is only suspect. It takes some milliseconds.
const spotCheckAccesses = 1 << 14

// raceHistory is what has been checked and said of one kernel. It only decides warnings, so it is not saved.
type raceHistory struct {
	spotChecked map[[2][3]uint32]bool // by grid and block
	reported    map[[2]exec.PC]bool
}

// raceCheck is that of one launch. After a restore it begins again from where the launch stands.
type raceCheck struct {
	begun  bool
	finder *race.Finder
}

// raceWatch runs functional rounds, and looks for races in them where that is wanted.
type raceWatch struct {
	options *Options
	memory  *memory.Arena
}

// hasAliasedArguments reports whether the launch is given one address of device memory twice.
func (w *raceWatch) hasAliasedArguments(l *launch) bool {
	var pointers []uint64
	for params := l.Params; len(params) >= 8; params = params[8:] {
		if word := binary.LittleEndian.Uint64(params); word >= MemoryBase && w.memory.Mapped(word) {
			pointers = append(pointers, word)
		}
	}
	slices.Sort(pointers)
	return len(slices.Compact(pointers)) < len(pointers)
}

// newRaceFinder returns nil for a launch that is not to be checked.
//
// A kernel that is given one buffer as input and as output may work only because all its blocks load before any stores.
// Grid.LoadsFirst sees to that only up to a block's first store, so the start of the first such launch of each shape is always checked.
func (w *raceWatch) newRaceFinder(l *launch) *race.Finder {
	if exec.Dim3(l.Grid).Volume() == 1 {
		return nil
	}
	if w.options.FindRaces {
		return race.NewFinder(l.kernel.program, math.MaxInt32, func(r race.Race) { w.reportRace(l, r, "") })
	}
	history, shape := &l.kernel.races, [2][3]uint32{l.Grid, l.Block}
	if history.spotChecked[shape] || !w.hasAliasedArguments(l) {
		return nil
	}
	if history.spotChecked == nil {
		history.spotChecked = map[[2][3]uint32]bool{}
	}
	history.spotChecked[shape] = true
	return race.NewFinder(l.kernel.program, spotCheckAccesses, func(r race.Race) {
		if r.First.Stores && !r.Second.Stores {
			w.reportRace(l, r, "\n  It is given one buffer twice, and its blocks did not run at once as a GPU's may, so its results may be WRONG.\n"+
				"  Timing this kernel runs them at once.")
		}
	})
}

func (h *raceHistory) noteReported(pair [2]exec.PC) {
	if h.reported == nil {
		h.reported = map[[2]exec.PC]bool{}
	}
	h.reported[pair] = true
}

// reportUnwaited names only the first read that races with each copy, since unrolled code has many alike.
func (w *raceWatch) reportUnwaited(l *launch, read *exec.Fault, copyPC exec.PC) {
	key := [2]exec.PC{copyPC, exec.NoPC}
	if l.kernel.races.reported[key] {
		return
	}
	l.kernel.races.noteReported(key)
	read.Cause = "it reads shared memory that an asynchronous copy writes, and no thread has waited for that copy"
	w.options.warn("%s\n  The copy is %s", l.kernel.describe(l, read), l.kernel.quote(copyPC))
}

func (w *raceWatch) reportRace(l *launch, r race.Race, advice string) {
	pair := [2]exec.PC{r.First.PC, r.Second.PC}
	if l.kernel.races.reported[pair] {
		return
	}
	l.kernel.races.noteReported(pair)
	side := func(a race.Access) string {
		return fmt.Sprintf("block %v, %s", exec.BlockAt(l.Grid, l.kernel.clusterOf(&l.Launch), a.Block), l.kernel.quote(a.PC))
	}
	w.options.warn("kernel %d (%s) has a race between blocks at %#x:\n  first %s\n  then %s%s", l.ID, l.kernel.Name, r.Address, side(r.First), side(r.Second), advice)
}

// runRound runs a round of a functional launch, under a race finder if it is being checked. That needs one thread.
func (w *raceWatch) runRound(l *launch, threads int, limit simt.Limit) simt.Stall {
	if !l.races.begun {
		l.races = raceCheck{begun: true, finder: w.newRaceFinder(l)}
	}
	if w.options.FindRaces {
		l.executed().ReportUnwaited = func(read exec.Fault, copyPC exec.PC) { w.reportUnwaited(l, &read, copyPC) }
		threads = 1
	}
	finder := l.races.finder
	if finder == nil {
		return l.executed().RunRound(threads, limit)
	}
	watcher := l.executed().Watcher
	l.executed().Watcher = finder.Beside(watcher)
	stall := l.executed().RunRound(1, limit)
	l.executed().Watcher = watcher
	if finder.Exhausted() {
		l.races.finder = nil
	}
	if finder.Exhausted() && w.options.FindRaces {
		w.options.warn("%s touches more than %d MiB in a launch, and was checked for races only that far", l.kernel.Name, race.MaxBytes>>20)
	}
	return stall
}
