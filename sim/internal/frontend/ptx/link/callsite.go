package link

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// CallSite is "call (results), callee, (arguments)".
type CallSite struct {
	Results, Arguments []ptx.Operand
	Callee             *ptx.Operand
	// Targets has the function that it names, or all that its pointer may lead to.
	Targets []*Function
	// Aliased says that its operands are other names for the callee's parameters, so that it has nothing to copy.
	Aliased bool

	prototype *ptx.Function // of an indirect call, if it names one
}

func callSiteOf(in *ptx.Instruction) *CallSite {
	site := &CallSite{Callee: &ptx.Operand{Kind: ptx.SinkOperand}}
	rest := in.Operands
	if len(rest) > 0 && rest[0].Kind == ptx.ListOperand {
		site.Results = rest[0].Elements
		rest = rest[1:]
	}
	if len(rest) > 0 {
		site.Callee = &rest[0]
	}
	if len(rest) > 1 {
		site.Arguments = rest[1].Elements
		site.prototype = rest[len(rest)-1].Function
	}
	return site
}

// Indirect reports whether the call goes through a pointer.
func (site *CallSite) Indirect() bool { return site.Callee.Kind == ptx.RegisterOperand }

// Declared returns the parameters that give the call's arguments their types.
func (site *CallSite) Declared() []*ptx.Variable {
	if f := cmp.Or(site.Callee.Function, site.prototype); f != nil {
		return f.Params
	}
	if len(site.Targets) > 0 {
		return site.Targets[0].Params
	}
	return nil
}

// candidates lists the functions of a module that the call may go to.
func (site *CallSite) candidates(module *ptx.Module) (targets []*ptx.Function) {
	if f := site.Callee.Function; f != nil && site.suits(f) {
		return []*ptx.Function{f}
	}
	if !site.Indirect() {
		return nil
	}
	for _, f := range module.Functions {
		if site.suits(f) && module.AddressTaken(f) {
			targets = append(targets, f)
		}
	}
	return targets
}

// suits reports whether the call has what a function takes and gives.
func (site *CallSite) suits(f *ptx.Function) bool {
	// Compilers widen small scalars in prototypes, and not always in definitions.
	fits := func(o ptx.Operand, v *ptx.Variable) bool {
		return !site.Indirect() || o.Kind != ptx.VariableOperand || v.Size == 0 || max(o.Variable.Size, 4) == max(v.Size, 4)
	}
	params := f.Params
	if f.Variadic() && len(site.Arguments) == len(params)-1 {
		params = params[:len(params)-1]
	}
	return f.Defined && !f.Kernel && slices.EqualFunc(site.Results, f.Results, fits) && slices.EqualFunc(site.Arguments, params, fits)
}
