package exec

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Loader gives the addresses of what a module keeps on the device.
type Loader interface {
	VariableAddress(*ptx.Variable) (uint64, error) // of a .global or .const one
	FunctionAddress(*ptx.Function) uint64
	IsConstant(address uint64) bool // whether it is in a .const variable
}

// linked is a function that the kernel can reach.
type linked struct {
	*ptx.Function
	index int
	body  *ptx.Body
	calls map[*ptx.Instruction]*callSite

	// Functions that can call each other have the same cycle.
	cycle, lowest int
	// framed says that it takes a frame on the stack for each call, as it is recursive or uses alloca.
	framed bool
	frame  extent
	placed bool
}

// callSite is "call (results), callee, (arguments)".
type callSite struct {
	results, arguments []ptx.Operand
	callee             *ptx.Operand
	prototype          *ptx.Function // of an indirect call, if it names one
	targets            []*linked     // the one that it names, or all that its pointer may lead to
	// aliased says that its operands are other names for the callee's parameters, so that it has nothing to copy.
	aliased bool
}

// linker finds every function that a kernel can reach, and gives each variable its place.
type linker struct {
	module    *ptx.Module
	loader    Loader
	functions []*linked
	byName    map[*ptx.Function]*linked
	open      []*linked // those whose cycle is not known yet

	slots   map[*ptx.Variable]slot
	used    [ptx.Param + 1]extent
	dynamic []*ptx.Variable // extern shared arrays of unstated length

	variadicBytes  map[*ptx.Variable]int64 // the most that is passed to each array parameter of unstated length
	firstConstant  *ptx.Variable
	shortConstants bool // the address of a constant is kept in 32 bits somewhere
}

func callSiteOf(in *ptx.Instruction) *callSite {
	site, rest := &callSite{callee: &ptx.Operand{Kind: ptx.SinkOperand}}, in.Operands
	if len(rest) > 0 && rest[0].Kind == ptx.ListOperand {
		site.results, rest = rest[0].Elements, rest[1:]
	}
	if len(rest) > 0 {
		site.callee = &rest[0]
	}
	if len(rest) > 1 {
		site.arguments = rest[1].Elements
		site.prototype = rest[len(rest)-1].Function
	}
	return site
}

func (site *callSite) indirect() bool { return site.callee.Kind == ptx.RegisterOperand }

// suits reports whether a call has what a function takes and gives.
func (site *callSite) suits(f *ptx.Function) bool {
	// Compilers widen small scalars in prototypes, and not always in definitions.
	fits := func(o ptx.Operand, v *ptx.Variable) bool {
		return !site.indirect() || o.Kind != ptx.VariableOperand || v.Size == 0 || max(o.Variable.Size, 4) == max(v.Size, 4)
	}
	params := f.Params
	if f.Variadic() && len(site.arguments) == len(params)-1 {
		params = params[:len(params)-1]
	}
	return f.Defined && !f.Kernel && slices.EqualFunc(site.results, f.Results, fits) && slices.EqualFunc(site.arguments, params, fits)
}

// declared returns the parameters that give the call's arguments their types.
func (site *callSite) declared() []*ptx.Variable {
	if f := cmp.Or(site.callee.Function, site.prototype); f != nil {
		return f.Params
	}
	if len(site.targets) > 0 {
		return site.targets[0].Params
	}
	return nil
}

// noteVariadic makes room for what a call passes to an array parameter of unstated length.
func (l *linker) noteVariadic(site *callSite, f *ptx.Function) {
	if !f.Variadic() || len(site.arguments) < len(f.Params) {
		return
	}
	last := len(f.Params) - 1
	formal, bytes := f.Params[last], int64(widestAccess) // enough for any register
	if actual := site.arguments[last].Variable; actual != nil {
		bytes = actual.Size
	}
	l.variadicBytes[formal] = max(l.variadicBytes[formal], bytes)
}

func (l *linker) targetsOf(site *callSite) (targets []*ptx.Function) {
	if f := site.callee.Function; f != nil && site.suits(f) {
		return []*ptx.Function{f}
	}
	for i := 0; site.indirect() && i < len(l.module.Functions); i++ {
		if f := l.module.Functions[i]; site.suits(f) && l.module.AddressTaken(f) {
			targets = append(targets, f)
		}
	}
	return targets
}

// visit adds a function and all that it can call, and finds the cycles among them by Tarjan's method.
func (l *linker) visit(f *ptx.Function) error {
	body, err := f.Body()
	if err != nil {
		return err
	}
	// A function that runs off its end returns.
	body.Instructions = append(body.Instructions, ptx.Instruction{Line: f.Line, Opcode: "ret", Text: "ret"})
	self := &linked{Function: f, index: len(l.functions), lowest: len(l.functions), cycle: -1, body: body, calls: map[*ptx.Instruction]*callSite{}}
	l.byName[f], l.functions, l.open = self, append(l.functions, self), append(l.open, self)
	for i := range body.Instructions {
		switch in := &body.Instructions[i]; in.Opcode {
		case "alloca":
			self.framed = !f.Kernel
		case "call":
			self.calls[in] = callSiteOf(in)
			if err := l.visitTargets(self, self.calls[in]); err != nil {
				return err
			}
		}
	}
	if self.lowest == self.index {
		first := slices.Index(l.open, self)
		for _, member := range l.open[first:] {
			member.cycle = self.index
		}
		l.open = l.open[:first]
	}
	return nil
}

func (l *linker) visitTargets(caller *linked, site *callSite) error {
	for _, f := range l.targetsOf(site) {
		if l.byName[f] == nil {
			if err := l.visit(f); err != nil {
				return err
			}
		}
		l.noteVariadic(site, f)
		target := l.byName[f]
		if site.targets = append(site.targets, target); target.cycle < 0 {
			caller.lowest, caller.framed = min(caller.lowest, target.lowest), true
		}
	}
	return nil
}
