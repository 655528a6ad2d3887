package dataflow

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// A segment's code is run once for each warp, so it should stay in the host's cache of decoded instructions.
// Each of its stores takes room for a whole block's data.
const mostSteps, mostStores = 192, 8

// Segment is some whole instructions of a run.
//
// The interpreter runs each step for all warps before the next, and compiled code runs a whole segment for each warp
// in turn. The two orders give the same result, even if the warps race, because a segment's stores are put off to its
// end, and none of its loads comes after a store that it could see.
type Segment struct {
	Start, End exec.PC
	Compilable bool
}

// Steps returns the segment's steps.
func (s Segment) Steps(p *exec.Program) []exec.Step {
	return p.Steps[p.Code[s.Start].FirstStep:p.Code[s.End].FirstStep]
}

// memories is a set of those that an access may reach.
type memories uint8

const (
	globalMemory memories = 1 << iota
	sharedMemory
)

// memoriesOf returns none for an access that cannot be compiled.
func memoriesOf(a *exec.Access) memories {
	switch {
	case a.Size > exec.WidestAccess:
		return 0
	case a.Space == ptx.Shared:
		return sharedMemory
	case a.Address.Width != lanes.Double:
		return 0
	case a.Space == ptx.Global, a.Space == ptx.Const:
		return globalMemory
	case a.Space == ptx.Generic:
		return globalMemory | sharedMemory
	}
	return 0
}

// summary is what decides whether some instructions can be in one segment.
type summary struct {
	steps, stores  int
	loaded, stored memories
	opaque         bool
}

// CanCompile reports whether some steps can be compiled as one function that makes no access.
func CanCompile(p *exec.Program, steps []exec.Step, supports func(lanes.Operation) bool) bool {
	s := summarise(p, steps, supports)
	return !s.opaque && s.loaded|s.stored == 0 && s.steps <= mostSteps
}

func summarise(p *exec.Program, steps []exec.Step, supports func(lanes.Operation) bool) summary {
	s := summary{steps: len(steps)}
	for i := range steps {
		switch meaning := steps[i].Meaning; {
		case meaning.Kind == exec.Permuting:
		case meaning.Kind == exec.NeedsAllLanes:
			s.opaque = s.opaque || p.Code[steps[i].PC].Guarded
		case steps[i].Routine != nil:
			s.opaque = s.opaque || !supports(p.Routines.OperationOf(steps[i].Routine))
		case meaning.Kind == exec.Opaque, meaning.Access != nil && memoriesOf(meaning.Access) == 0:
			s.opaque = true
		case meaning.Kind == exec.Updating:
			// It is put off like a store, so no step can have its result. It polls, and so no instruction of its run follows it.
			s.opaque = s.opaque || slices.ContainsFunc(steps[i+1:], func(later exec.Step) bool { return later.Meaning.Kind != exec.LeavesGuard })
			s.stored |= memoriesOf(meaning.Access)
			s.stores++
		case meaning.Kind == exec.Moving && meaning.Access.Kind == exec.Load:
			s.loaded |= memoriesOf(meaning.Access)
		case meaning.Kind == exec.Moving:
			s.stored |= memoriesOf(meaning.Access)
			s.stores++
		}
	}
	return s
}

func (s summary) canTake(next summary) bool {
	if s.opaque || next.opaque {
		return s.opaque == next.opaque
	}
	return s.stored&next.loaded == 0 && s.stores+next.stores <= mostStores && s.steps+next.steps <= mostSteps
}

// Split cuts the instructions of a run from pc up to end into segments.
// It leaves out instructions that have no steps, where they would begin one.
func Split(p *exec.Program, pc, end exec.PC, supports func(lanes.Operation) bool) (segments []Segment) {
	var current summary
	for ; pc < end; pc++ {
		next := summarise(p, Segment{Start: pc, End: pc + 1}.Steps(p), supports)
		// The steps of a control instruction leave values for package simt, which liveness does not show.
		next.opaque = next.opaque || p.Code[pc].Flow != exec.Next
		if next.steps == 0 {
			continue
		}
		if len(segments) == 0 || !current.canTake(next) {
			segments = append(segments, Segment{Start: pc, Compilable: !next.opaque})
			current = summary{opaque: next.opaque}
		}
		segments[len(segments)-1].End = pc + 1
		current.steps += next.steps
		current.stores += next.stores
		current.stored |= next.stored
	}
	return segments
}
