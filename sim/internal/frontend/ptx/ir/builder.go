package ir

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
)

// Builder adds steps to the draft of one instruction.
type Builder struct {
	*Kernel
	*Draft
}

// Emit adds a step that does whatever run does.
func (bld Builder) Emit(dst, src []Value, run exec.StepFunc) {
	bld.Steps = append(bld.Steps, DraftStep{Run: run, Dst: dst, Src: src})
}

// Move adds the step of a load to each destination, or of a store from each source but the last, which is the address.
func (bld Builder) Move(a *exec.Access, dst, src []Value, run exec.StepFunc) {
	bld.Steps = append(bld.Steps, DraftStep{Run: run, Meaning: exec.Meaning{Kind: exec.Moving, Access: a}, Dst: dst, Src: src})
}

// Permute returns what a word is in the lane that another names, which is below 32; or zero, if that lane is not active.
func (bld Builder) Permute(data, from Value) Value {
	result := bld.Temporary(lanes.Word)
	bld.Steps = append(bld.Steps, DraftStep{
		Routine: bld.Routines.Permute32, Run: exec.Permute, Meaning: exec.Meaning{Kind: exec.Permuting}, Dst: []Value{result}, Src: []Value{data, from},
	})
	return result
}

// Mean tells the compiler what the latest step does.
func (bld Builder) Mean(m exec.Meaning) { bld.Steps[len(bld.Steps)-1].Meaning = m }

// Compute adds a step that applies f to each lane, and returns its result. The routine, unless nil, is a faster equal of f.
func (bld Builder) Compute(width lanes.Width, routine lanes.Routine, f scalar.Func, src ...Value) Value {
	result := bld.Temporary(width)
	run := exec.OnLanes(f)
	if !slices.ContainsFunc(src, func(v Value) bool { return bld.Width(v) != width }) {
		run = exec.OnRows(f, width)
	}
	bld.Steps = append(bld.Steps, DraftStep{Pure: true, Routine: routine, Run: run, Dst: []Value{result}, Src: src})
	return result
}

// ComputeLike is Compute with a result as wide as the first source, and a routine for each width.
func (bld Builder) ComputeLike(word, double lanes.Routine, f scalar.Func, src ...Value) Value {
	switch width := bld.Width(src[0]); width {
	case lanes.Word:
		return bld.Compute(width, word, f, src...)
	case lanes.Double:
		return bld.Compute(width, double, f, src...)
	default:
		result := bld.Temporary(width)
		table := exec.TruthTableOf(f)
		bld.Steps = append(bld.Steps, DraftStep{
			Run: exec.OnPredicates(table), Meaning: exec.Meaning{Kind: exec.Logical, Truth: table}, Dst: []Value{result}, Src: src,
		})
		return result
	}
}

// Bind has ref filled in with a value's storage, once that is known.
func (bld Builder) Bind(ref *lanes.Ref, v Value) {
	bld.Bindings = append(bld.Bindings, Binding{ref, v})
}

// Bound is Bind for a new reference.
func (bld Builder) Bound(v Value) *lanes.Ref {
	ref := new(lanes.Ref)
	bld.Bind(ref, v)
	return ref
}

// CopyOf returns a temporary that holds what a value does now.
func (bld Builder) CopyOf(v Value) Value {
	result := bld.ComputeLike(bld.Routines.Move32, bld.Routines.Move64, scalar.Identity, v)
	bld.Steps[len(bld.Steps)-1].Copies = true
	return result
}

// Assign stores a value in a register, and extends it if the register is wider.
func (bld Builder) Assign(register, v Value, signed bool) {
	v = bld.Resize(v, bld.Width(register), signed)
	target := bld.destinationOf(v, register)
	if target == nil {
		target = bld.destinationOf(bld.CopyOf(v), register)
	}
	*target = register
}

// destinationOf finds where a step writes a temporary, if it could write a register there instead.
// It cannot if a later step needs either of them as it was.
func (bld Builder) destinationOf(temporary, register Value) *Value {
	if bld.Values[temporary].Kind != TemporaryValue {
		return nil
	}
	for _, step := range slices.Backward(bld.Steps) {
		if i := slices.Index(step.Dst, temporary); i >= 0 {
			return &step.Dst[i]
		}
		if slices.Contains(step.Src, temporary) || slices.Contains(step.Src, register) {
			break
		}
	}
	return nil
}
