package passes

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// An address is nearly always a mul.wide and then an add. Where a whole run is executed at once nobody can
// see the product, so each add that uses it multiplies for itself, and a pass over the warps is saved.
// If the sum is only ever the address of an element of an array, the loads and stores take the index, and save another.

// These are how many steps from a product its adds are looked for, and from a sum its accesses.
const farthestSum, farthestAccess = 16, 32

// keptUntil is when a value's row may be reused, given its last use. A factor's is kept for the adds that may follow.
func keptUntil(k *ir.Kernel, v ir.Value, last exec.PC) exec.PC {
	in := &k.Program.Code[last]
	if in.Syntax.Opcode == "mul" && k.Width(v) == lanes.Word && slices.Contains(in.Syntax.Modifiers, "wide") {
		return min(last+farthestSum, in.RunEnd-1)
	}
	return last
}

// fuser finds the steps of a run that can move into the later ones that use them.
type fuser struct {
	*ir.Kernel
	code     []exec.Inst
	mentions []int // by register: the instructions that read it, and those that write it
}

// Fuse gives each run its steps, once the instructions have theirs.
func Fuse(k *ir.Kernel) {
	p := k.Program
	f := fuser{Kernel: k, code: p.Code, mentions: make([]int, len(p.Registers))}
	for pc := range p.End() {
		for _, r := range slices.Concat(p.Code[pc].Reads, p.Code[pc].Writes) {
			f.mentions[r]++
		}
	}
	p.Runs = make([][]exec.Step, p.End())
	for start := exec.PC(0); start < p.End(); start = p.Code[start].RunEnd {
		end := p.Code[start].RunEnd
		p.Runs[start] = f.fuseRun(slices.Clone(p.Steps[p.Code[start].FirstStep:p.Code[end].FirstStep]))
	}
}

func (f fuser) fuseRun(steps []exec.Step) []exec.Step {
	removed := map[exec.PC]bool{}
	isSum := map[exec.PC]bool{}
	for i := range steps {
		if f.isWide(&steps[i], "mul") {
			sums, all := f.sumsOf(&steps[i], steps[i+1:])
			removed[steps[i].PC] = all
			for _, sum := range sums {
				f.foldProduct(&steps[i], sum)
				isSum[sum.PC] = true
			}
		}
	}
	for i := range steps {
		if isSum[steps[i].PC] || f.isWide(&steps[i], "mad") {
			accesses, all := f.accessesAt(&steps[i], steps[i+1:])
			removed[steps[i].PC] = all
			for _, access := range accesses {
				*access = f.code[access.PC].Access.Indexing(steps[i], *access)
			}
		}
	}
	return slices.DeleteFunc(steps, func(s exec.Step) bool { return removed[s.PC] })
}

func (f fuser) isWide(s *exec.Step, opcode string) bool {
	return f.isPlain(s, opcode, "wide", "s32") || f.isPlain(s, opcode, "wide", "u32")
}

// isPlain reports whether a step is the only one of an instruction with an opcode and modifiers, which writes a register.
func (f fuser) isPlain(s *exec.Step, opcode string, modifiers ...string) bool {
	in := &f.code[s.PC]
	steps := f.Program.Steps[in.FirstStep:f.code[s.PC+1].FirstStep]
	return in.Syntax.Opcode == opcode && slices.Equal(in.Syntax.Modifiers, modifiers) && len(in.Writes) == 1 &&
		len(steps) == 1 && steps[0].Routine != nil
}

// uses counts the other mentions of the register that a step writes.
func (f fuser) uses(s *exec.Step) int { return f.mentions[f.code[s.PC].Writes[0]] - 1 }

// sumsOf returns the adds that use a product, if those are all its uses and its factors last that long.
func (f fuser) sumsOf(product *exec.Step, later []exec.Step) (sums []*exec.Step, all bool) {
	uses := f.uses(product)
	register := f.code[product.PC].Writes[0]
	for i := 0; i < min(len(later), farthestSum) && len(sums) < uses; i++ {
		s := &later[i]
		if slices.Contains(f.code[s.PC].Reads, register) {
			addsItOnce := s.A != s.B && s.A.Width == lanes.Double && (s.A == product.D || s.B == product.D)
			if !f.isPlain(s, "add", "s64") || !addsItOnce {
				return nil, false
			}
			sums = append(sums, s)
		}
		if slices.Contains(s.Dst, product.A) || slices.Contains(s.Dst, product.B) {
			break
		}
	}
	if len(sums) < uses {
		return nil, false
	}
	return sums, true
}

// foldProduct makes an add into a mad.wide.
func (f fuser) foldProduct(product, sum *exec.Step) {
	sum.C = sum.A
	if sum.A == product.D {
		sum.C = sum.B
	}
	sum.A, sum.B = product.A, product.B
	sum.Routine = f.Routines.MulAddWideU32
	if slices.Contains(f.code[product.PC].Syntax.Modifiers, "s32") {
		sum.Routine = f.Routines.MulAddWideS32
	}
}

// accessesAt returns the loads and stores at a base plus a scaled index, if those are all its uses and the index lasts that long.
func (f fuser) accessesAt(sum *exec.Step, later []exec.Step) (accesses []*exec.Step, all bool) {
	if sum.C.PerWarp != 0 || sum.C.Width != lanes.Double {
		return nil, false
	}
	uses := f.uses(sum)
	for i := 0; i < min(len(later), farthestAccess) && len(accesses) < uses; i++ {
		s := &later[i]
		if at := slices.Index(s.Src, sum.D); at >= 0 {
			// It must be the one step that moves one element, and have no other use for the sum.
			moves := s.Routine == nil && len(s.Src)+len(s.Dst) == 2 && at == len(s.Src)-1
			repeats := len(accesses) > 0 && accesses[len(accesses)-1].PC == s.PC
			if !moves || repeats || !f.takesIndex(&f.code[s.PC], sum) {
				return nil, false
			}
			accesses = append(accesses, s)
		}
		if slices.Contains(s.Dst, sum.A) || slices.Contains(s.Dst, sum.D) {
			break
		}
	}
	if len(accesses) < uses {
		return nil, false
	}
	return accesses, true
}

// takesIndex reports whether an instruction is an access at a sum whose scale is the size of its elements.
func (f fuser) takesIndex(in *exec.Inst, sum *exec.Step) bool {
	a := in.Access
	if a == nil || !a.CanIndex() || in.Composite || a.Address != sum.D {
		return false
	}
	size, known := f.FindWord(a.Size)
	return known && f.Values[size].Ref == sum.B
}
