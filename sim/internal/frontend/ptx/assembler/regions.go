package assembler

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// cutRegions divides the code where operations cannot be moved across: before the target of a branch, and after a
// pinned instruction. A short branch forward is first replaced by guards, so it cuts nothing.
func (k *kernel) cutRegions() {
	entries := make([]int, len(k.code)+1)
	for pc := range k.code {
		for _, target := range k.code[pc].Targets() {
			entries[target]++
		}
	}
	for _, f := range k.program.Functions {
		entries[f.Start]++
	}
	for pc := range k.code {
		if in := &k.code[pc]; k.canPredicate(in, entries) {
			k.predicate(in)
			entries[in.Target]--
		}
	}

	for pc := range k.code {
		in := &k.code[pc]
		if pc == 0 || entries[pc] > 0 || k.cutsBetween(&k.code[pc-1], in) {
			k.regions = append(k.regions, Region{Start: in.pc})
		}
		in.region = len(k.regions) - 1
		k.regions[in.region].End = in.pc + 1
	}
}

// cutsBetween keeps a pinned instruction apart from the end of a run, where the warp may turn to another of its paths.
func (k *kernel) cutsBetween(before, in *instruction) bool {
	endsRun := before.RunEnd == in.pc
	return before.pinned || endsRun && (in.pinned || !k.options.Schedules && !k.options.Enabled)
}

// canPredicate reports whether an instruction is a branch around a few that are cheaper to issue than to jump over.
func (k *kernel) canPredicate(branch *instruction, entries []int) bool {
	skipsForward := branch.Flow == exec.Branch && branch.guard != noValue && branch.Target > branch.pc+1
	if !k.options.Enabled || !skipsForward {
		return false
	}
	issued := 0
	for pc := branch.pc + 1; pc < branch.Target; pc++ {
		in := &k.code[pc]
		if in.form != copying && in.form != constant {
			issued++
		}
		isSimple := !in.pinned && !in.Guarded && in.Members == nil && !recipeOf(in).branches
		if !isSimple || entries[pc] > 0 || issued > k.options.PredicatedInstructions || slices.Contains(in.writes, branch.guard) {
			return false
		}
	}
	return true
}

func (k *kernel) predicate(branch *instruction) {
	branch.form = predicatedBranch
	branch.pinned = false
	branch.removed = true
	for pc := branch.pc + 1; pc < branch.Target; pc++ {
		// A value that has one writer is of no use to the lanes that skip it, so it can be computed for all.
		in := &k.code[pc]
		isShared := func(v Value) bool { return len(k.values[v].writers) > 1 }
		if in.isAccess() && in.form != constant || slices.ContainsFunc(in.writes, isShared) {
			in.guard = branch.guard
			in.reads = append(in.reads, branch.guard)
		}
	}
}

// renameLocals gives a new value to each result that its region goes on to overwrite. Compilers write a
// register once where they can, but people do not, and both should get the same machine code.
func (k *kernel) renameLocals() {
	for _, region := range k.regions {
		renamed := map[Value]Value{}
		for pc := region.Start; pc < region.End; pc++ {
			in := &k.code[pc]
			for _, r := range slices.Clone(in.reads) {
				if local, found := renamed[r]; found {
					in.replace(r, local)
				}
			}
			for i, w := range in.writes {
				delete(renamed, w)
				if in.guard == noValue && k.isOverwrittenAfter(w, in) {
					in.writes[i] = k.newValue(k.values[w].words)
					renamed[w] = in.writes[i]
				}
			}
		}
	}
	k.indexValues()
}

func (k *kernel) isOverwrittenAfter(v Value, in *instruction) bool {
	next, found := k.nextWriter(v, in.pc)
	return found && k.code[next].region == in.region && k.code[next].guard == noValue
}

func (k *kernel) nextWriter(v Value, after exec.PC) (pc exec.PC, found bool) {
	writers := k.values[v].writers
	at, _ := slices.BinarySearch(writers, after+1)
	if at == len(writers) {
		return 0, false
	}
	return writers[at], true
}

// holdsBetween reports whether a value is sure to be the same for a later instruction as it was for an earlier one.
func (k *kernel) holdsBetween(v Value, earlier, later *instruction) bool {
	if len(k.values[v].writers) <= 1 {
		return true
	}
	next, found := k.nextWriter(v, earlier.pc-1)
	return earlier.region == later.region && earlier.pc < later.pc && (!found || next >= later.pc)
}
