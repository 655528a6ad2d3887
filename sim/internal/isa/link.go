package isa

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/ptx"
)

// Limits that CUDA sets.
const (
	MaxLocalBytes  = 512 << 10
	maxParamBytes  = 32764
	maxSharedBytes = 1 << 24 // far above any GPU's; the launch checks the real limit
)

// linked is a function that the kernel can reach.
type linked struct {
	*ptx.Function
	body     *ptx.Body
	visiting bool
}

// slot is where a variable lives. A device function's parameters are in local memory.
type slot struct {
	space   ptx.Space
	address uint64
}

// linker gives every reachable function and variable its place. Without recursion
// each function needs only one frame, so all addresses are constants.
type linker struct {
	module    *ptx.Module
	globals   map[string]uint64
	functions []*linked
	index     map[*ptx.Function]int
	slots     map[*ptx.Variable]slot
	used      [ptx.Param + 1]int64 // bytes of each space
	dynamic   []*ptx.Variable      // extern shared arrays
}

func roundUp(n int64, unit int) int64 { return (n + int64(unit) - 1) / int64(unit) * int64(unit) }

func (l *linker) place(v *ptx.Variable, space ptx.Space) {
	start := roundUp(l.used[space], v.Align)
	l.slots[v], l.used[space] = slot{space, uint64(start)}, start+v.Size
}

// ParamOffsets returns where each of a kernel's parameters starts, and their total size.
func ParamOffsets(kernel *ptx.Function) (offsets []int64, size int64) {
	l := linker{slots: map[*ptx.Variable]slot{}}
	for _, v := range kernel.Params {
		l.place(v, ptx.Param)
		offsets = append(offsets, int64(l.slots[v].address))
	}
	return offsets, l.used[ptx.Param]
}

func (l *linker) link(kernel *ptx.Function) error {
	if err := l.visit(kernel); err != nil {
		return err
	}
	for _, v := range l.dynamic {
		l.used[ptx.Shared] = roundUp(l.used[ptx.Shared], v.Align)
	}
	for _, v := range l.dynamic {
		l.slots[v] = slot{ptx.Shared, uint64(l.used[ptx.Shared])}
	}
	for _, limit := range []struct {
		space ptx.Space
		bytes int64
	}{{ptx.Local, MaxLocalBytes}, {ptx.Param, maxParamBytes}, {ptx.Shared, maxSharedBytes}} {
		if l.used[limit.space] > limit.bytes {
			return l.module.Errorf(kernel.Line, "%s needs %d bytes of %s memory; the limit is %d",
				kernel.Name, l.used[limit.space], limit.space, limit.bytes)
		}
	}
	return nil
}

func (l *linker) visit(f *ptx.Function) error {
	body, err := f.Body()
	if err != nil {
		return err
	}
	self := &linked{Function: f, body: body, visiting: true}
	l.index[f], l.functions = len(l.functions), append(l.functions, self)
	for _, v := range slices.Concat(f.Results, f.Params) {
		switch {
		case v.Space != ptx.Param:
			return l.module.Errorf(v.Line, "parameters in the .%s space are not supported; use .param", v.Space)
		case f.Kernel:
			l.place(v, ptx.Param)
		default:
			l.place(v, ptx.Local)
		}
	}
	for i := range body.Instructions {
		if in := &body.Instructions[i]; in.Opcode == "call" {
			if err := l.call(in); err != nil {
				return err
			}
		}
	}
	for i := range body.Instructions {
		if err := l.placeVariables(body.Instructions[i].Operands); err != nil {
			return err
		}
	}
	self.visiting = false
	return nil
}

// callParts splits "call (results), name, (arguments)".
func callParts(in *ptx.Instruction) (results []ptx.Operand, name string, arguments []ptx.Operand) {
	rest := in.Operands
	if len(rest) > 0 && rest[0].Kind == ptx.ListOperand {
		results, rest = rest[0].Elements, rest[1:]
	}
	if len(rest) > 0 && rest[0].Kind == ptx.NameOperand {
		name = rest[0].Name
	}
	if len(rest) > 1 {
		arguments = rest[1].Elements
	}
	return results, name, arguments
}

// call links the callee, and makes the caller's .param variables other names for its parameters.
func (l *linker) call(in *ptx.Instruction) error {
	results, name, arguments := callParts(in)
	callee := l.module.Function(name)
	i, known := l.index[callee]
	_, system := systemCallNamed(name)
	switch {
	case name == "":
		return l.module.Errorf(in.Line, "indirect calls are not supported: %s", in.Text)
	case callee == nil || callee.Kernel:
		return l.module.Errorf(in.Line, "%s is not a device function", name)
	case !callee.Defined && system:
		return nil
	case !callee.Defined:
		return l.module.Errorf(in.Line, "calling the external function %s is not supported", name)
	case known && l.functions[i].visiting:
		return l.module.Errorf(in.Line, "recursion is not supported: %s calls itself", name)
	case len(results) != len(callee.Results) || len(arguments) != len(callee.Params):
		return l.module.Errorf(in.Line, "%s takes %d arguments and gives %d results", name, len(callee.Params), len(callee.Results))
	case !known:
		if err := l.visit(callee); err != nil {
			return err
		}
	}
	formals := slices.Concat(callee.Results, callee.Params)
	for i, actual := range slices.Concat(results, arguments) {
		earlier, placed := l.slots[actual.Variable]
		if actual.Kind != ptx.VariableOperand || actual.Variable.Space != ptx.Param || placed && earlier != l.slots[formals[i]] {
			return l.module.Errorf(in.Line, "each argument and result of a call must be a .param variable of its own; other forms are not supported")
		}
		l.slots[actual.Variable] = l.slots[formals[i]]
	}
	return nil
}

func (l *linker) placeVariables(operands []ptx.Operand) error {
	for _, o := range operands {
		if err := l.placeVariables(o.Elements); err != nil {
			return err
		}
		v := o.Variable
		if _, placed := l.slots[v]; v == nil || placed {
			continue
		}
		switch address, loaded := l.globals[v.Name]; {
		case v.Space == ptx.Shared && v.Extern:
			l.slots[v], l.dynamic = slot{}, append(l.dynamic, v)
		case v.Space == ptx.Shared:
			l.place(v, ptx.Shared)
		case v.Space == ptx.Local, v.Space == ptx.Param:
			l.place(v, ptx.Local)
		case v.Type == ptx.Opaque:
			return l.module.Errorf(v.Line, "texture and surface references such as %s are not supported", v.Name)
		case !loaded || l.module.Variable(v.Name) != v:
			return l.module.Errorf(v.Line, "%s is not defined at the top level of this module; other .%s variables are not supported", v.Name, v.Space)
		default:
			l.slots[v] = slot{v.Space, address}
		}
	}
	return nil
}
