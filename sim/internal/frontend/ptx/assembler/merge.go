package assembler

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// mergeDistance is how many instructions away the assembler looks for the neighbour of an access.
const mergeDistance = 256

// mergeSharedAccesses makes one wide access of those to neighbouring words of shared memory, where it knows their alignment.
// Global accesses are never merged, since nothing is known of the pointers that a kernel is given.
func (k *kernel) mergeSharedAccesses() {
	for _, bytes := range []int64{16, 8} {
		for pc := range k.code {
			if in := &k.code[pc]; isMergeable(in) {
				k.merge(k.neighboursOf(in, bytes), bytes)
			}
		}
	}
	k.indexValues()
}

func isMergeable(in *instruction) bool {
	isFree := in.isAccess() && !in.removed && !in.pinned && !in.Composite && in.mergedBytes == 0
	return isFree && in.Access.Space == ptx.Shared && len(in.sources) == 1 && in.Access.Size >= 4 && !hasModifier(in.Inst, "cluster")
}

// neighboursOf finds the accesses from first on that fill the aligned bytes around it, or returns nil.
func (k *kernel) neighboursOf(first *instruction, bytes int64) []*instruction {
	base := k.factsOf(first.sources[0])
	if first.sources[0].value == noValue {
		base.low = 0 // the offset has the variable's own
	}
	size := int64(first.Access.Size)
	if 1<<base.knownBits < bytes || size >= bytes {
		return nil
	}
	start := first.offset - (first.offset+int64(base.low))&(bytes-1)
	group := []*instruction{first}
	end := min(k.regions[first.region].End, first.pc+mergeDistance)
	var passed []*instruction
	for pc := first.pc + 1; pc < end && int64(len(group))*size < bytes; pc++ {
		in := &k.code[pc]
		if !in.isAccess() || in.removed {
			continue
		}
		isAlike := isMergeable(in) && in.Access.Kind == first.Access.Kind && in.Access.Size == first.Access.Size && in.guard == first.guard
		isTaken := slices.ContainsFunc(group, func(member *instruction) bool { return member.offset == in.offset })
		if isAlike && !isTaken && in.offset >= start && in.offset < start+bytes && k.haveSameBase(first, in) {
			group = append(group, in)
		} else if in.Access.Kind != exec.Load || first.Access.Kind != exec.Load {
			passed = append(passed, in)
		}
	}
	isInTheWay := func(in *instruction) bool {
		return slices.ContainsFunc(group, func(member *instruction) bool { return k.mayOverlap(in, member) })
	}
	if int64(len(group))*size < bytes || slices.ContainsFunc(passed, isInTheWay) {
		return nil
	}
	return group
}

// merge leaves the first of some loads to do the work of all, or the last of some stores.
func (k *kernel) merge(group []*instruction, bytes int64) {
	if len(group) == 0 {
		return
	}
	leader := group[0]
	if leader.Access.Kind != exec.Load {
		leader = group[len(group)-1]
	}
	leader.mergedBytes = uint64(bytes)
	for _, member := range group {
		leader.mergedOffset = min(leader.mergedOffset, member.offset-leader.offset)
		if member != leader {
			leader.writes = append(leader.writes, member.writes...)
			leader.reads = append(leader.reads, member.reads...)
			member.removed = true
		}
	}
	leader.reads = slices.Compact(slices.Sorted(slices.Values(leader.reads)))
}
