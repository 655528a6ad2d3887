package sim

import (
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Usage is what a kernel's own text shows of how it is meant to be launched. It does not follow calls.
type Usage struct {
	_ struct{}
	// RequiredBlock is its .reqntid, and MaxThreads the product of its .maxntid. Each is zero if it has none.
	RequiredBlock [3]int
	MaxThreads    int
	// Axes is 2 if it reads the y of a thread's or a block's index, 3 if it reads the z, and otherwise 1.
	Axes          int
	DynamicShared bool
	// Numbers marks the parameters that it compares, multiplies or divides, and does not use as addresses.
	Numbers []bool
}

// Usage reads the kernel with a symbol.
func (m *Module) Usage(symbol string) (Usage, error) {
	if _, found := m.Kernel(symbol); !found {
		return Usage{}, fmt.Errorf("%w: %s has no kernel %s", ErrBadArgument, m.syntax.Name, symbol)
	}
	f := m.syntax.Function(symbol)
	body, err := f.Body()
	if err != nil {
		return Usage{}, ptxError{err}
	}
	u := Usage{RequiredBlock: f.RequiredBlock, MaxThreads: f.MaxThreads, Axes: 1}
	for _, in := range body.Instructions {
		for _, o := range in.Operands {
			u.note(&o)
		}
	}
	u.Numbers = numberParams(f.Params, body.Instructions)
	return u, nil
}

func (u *Usage) note(o *ptx.Operand) {
	if v := o.Variable; v != nil && v.Space == ptx.Shared && v.Size == 0 {
		u.DynamicShared = true
	}
	register, axis, _ := strings.Cut(o.Name, ".")
	if register == "%tid" || register == "%ctaid" {
		u.Axes = max(u.Axes, strings.Index("xyz", axis)+1)
	}
	for i := range o.Elements {
		u.note(&o.Elements[i])
	}
}

// numberParams judges each parameter by the instructions that read a register into which it was loaded.
func numberParams(params []*ptx.Variable, code []ptx.Instruction) []bool {
	loadedFrom := map[int]*ptx.Variable{} // by register
	computed, addressed := map[*ptx.Variable]bool{}, map[*ptx.Variable]bool{}
	mark := func(set map[*ptx.Variable]bool, operands []ptx.Operand) {
		for _, o := range operands {
			if o.Kind == ptx.RegisterOperand {
				set[loadedFrom[o.Index]] = true
			}
		}
	}
	for _, in := range code {
		for _, o := range in.Operands {
			if o.Kind == ptx.AddressOperand {
				mark(addressed, o.Elements)
			}
		}
		switch in.Opcode {
		case "ld":
			if len(in.Operands) == 2 && in.Operands[0].Kind == ptx.RegisterOperand && len(in.Operands[1].Elements) > 0 {
				loadedFrom[in.Operands[0].Index] = in.Operands[1].Elements[0].Variable
			}
		case "cvta":
			mark(addressed, in.Operands)
		case "setp", "mul", "div", "rem":
			mark(computed, in.Operands)
		}
	}
	numbers := make([]bool, len(params))
	for i, param := range params {
		numbers[i] = computed[param] && !addressed[param]
	}
	return numbers
}
