package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// An address is nearly always a mul.wide and then an add. Where a whole run is executed at once nobody can
// see the product, so each add that uses it multiplies for itself, and a pass over the gang is saved.
// If the sum is only ever the address of an element of an array, the loads and stores take the index, and save another.

// These are how many steps from a product its adds are looked for, and from a sum its accesses.
const farthestSum, farthestAccess = 16, 32

func (l *lowering) wideSum(factor ptx.Type) lanes.Routine {
	if factor.Signed() {
		return l.vector.MulAddWideS32
	}
	return l.vector.MulAddWideU32
}

// keptUntil is when a value's row may be reused, given its last use. A factor's is kept for the adds that may follow.
func (l *lowering) keptUntil(v value, last PC) PC {
	if in := &l.program.Code[last]; in.Syntax.Opcode == "mul" && l.width(v) == lanes.Word && slices.Contains(in.Syntax.Modifiers, "wide") {
		return min(last+farthestSum, in.RunEnd-1)
	}
	return last
}

// fuse gives each run its steps, once the instructions have theirs.
func (l *lowering) fuse() {
	p := l.program
	mentions := make([]int, len(p.Registers))
	for pc := range l.drafts {
		for _, r := range slices.Concat(p.Code[pc].Reads, p.Code[pc].Writes) {
			mentions[r]++
		}
	}
	p.runs = make([][]Step, len(l.drafts))
	for start := PC(0); int(start) < len(l.drafts); start = p.Code[start].RunEnd {
		first := p.Code[start].FirstStep
		steps, fused := slices.Clone(p.Steps[first:p.Code[p.Code[start].RunEnd].FirstStep]), map[PC]bool{}
		sums := map[PC]bool{}
		for i := range steps {
			if in := &p.Code[steps[i].PC]; l.isPlain(in, "mul", "wide", "s32") || l.isPlain(in, "mul", "wide", "u32") {
				fused[steps[i].PC] = l.fold(&steps[i], steps[i+1:], mentions[in.Writes[0]]-1, sums)
			}
		}
		for i := range steps {
			if in := &p.Code[steps[i].PC]; sums[steps[i].PC] || l.isPlain(in, "mad", "wide", "s32") || l.isPlain(in, "mad", "wide", "u32") {
				fused[steps[i].PC] = l.foldSum(&steps[i], steps[i+1:], mentions[in.Writes[0]]-1)
			}
		}
		p.runs[start] = slices.DeleteFunc(steps, func(s Step) bool { return fused[s.PC] })
	}
}

// isPlain reports whether an instruction has an opcode and modifiers, and is one step that writes a register.
func (l *lowering) isPlain(in *Inst, opcode string, modifiers ...string) bool {
	steps := l.program.Steps[in.FirstStep:]
	return in.Syntax.Opcode == opcode && slices.Equal(in.Syntax.Modifiers, modifiers) && len(in.Writes) == 1 &&
		steps[0].Routine != nil && (len(steps) == 1 || steps[1].PC != steps[0].PC)
}

// fold moves a product into the later steps that use it, if those are all its uses and its factors last that long.
// It marks them in folded.
func (l *lowering) fold(product *Step, later []Step, uses int, folded map[PC]bool) bool {
	code := l.program.Code
	var sums []*Step
	for i := 0; i < min(len(later), farthestSum) && len(sums) < uses; i++ {
		s := &later[i]
		in := &code[s.PC]
		if slices.Contains(in.Reads, code[product.PC].Writes[0]) {
			if !l.isPlain(in, "add", "s64") || s.A == s.B || s.A.Width != lanes.Double || s.A != product.D && s.B != product.D {
				return false
			}
			sums = append(sums, s)
		}
		if slices.Contains(s.Dst, product.A) || slices.Contains(s.Dst, product.B) {
			break
		}
	}
	if len(sums) < uses {
		return false
	}
	factor, _ := ptx.TypeNamed(code[product.PC].Syntax.Modifiers[1])
	for _, s := range sums {
		if s.C = s.A; s.A == product.D {
			s.C = s.B
		}
		s.Routine, s.A, s.B = l.wideSum(factor), product.A, product.B
		folded[s.PC] = true
	}
	return true
}

// foldSum moves a base plus a scaled index into the later accesses that use it, if those are all its uses and the index lasts that long.
func (l *lowering) foldSum(sum *Step, later []Step, uses int) bool {
	code := l.program.Code
	if sum.C.PerWarp != 0 || sum.C.Width != lanes.Double {
		return false
	}
	var accesses []*Step
	for i := 0; i < min(len(later), farthestAccess) && len(accesses) < uses; i++ {
		s := &later[i]
		in := &code[s.PC]
		if at := slices.Index(s.Src, sum.D); at >= 0 {
			// It must be the one step that moves one element, and have no other use for the sum.
			moves := s.Routine == nil && len(s.Src)+len(s.Dst) == 2 && at == len(s.Src)-1
			if !moves || !l.takesIndex(in, sum) || len(accesses) > 0 && accesses[len(accesses)-1].PC == s.PC {
				return false
			}
			accesses = append(accesses, s)
		}
		if slices.Contains(s.Dst, sum.A) || slices.Contains(s.Dst, sum.D) {
			break
		}
	}
	if len(accesses) < uses {
		return false
	}
	for _, s := range accesses {
		*s = code[s.PC].Access.indexing(*sum, *s)
	}
	return true
}

// takesIndex reports whether an instruction is an access at a sum whose scale is the size of its elements.
func (l *lowering) takesIndex(in *Inst, sum *Step) bool {
	a := in.Access
	if a == nil || a.byIndex == nil || in.Composite || a.Address != sum.D {
		return false
	}
	size, known := l.constants[constantKey{lanes.Word, a.Size}]
	return known && l.values[size].ref == sum.B
}
