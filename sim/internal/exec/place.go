package exec

import (
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Limits that CUDA sets.
const (
	MaxLocalBytes  = 512 << 10
	maxParamBytes  = 32764
	maxSharedBytes = 1 << 24 // far above any GPU's; the launch checks the real limit
)

// slot is where a variable lives. A device function's parameters are in local memory.
// Unless a function is framed it needs only one frame, so its addresses are constants.
type slot struct {
	space   ptx.Space
	address uint64
	framed  bool  // the address is relative to the function's frame
	problem error // why it has no place
}

// extent is a part of a state space that grows as things are placed in it.
type extent struct{ bytes, align int64 }

func (e *extent) take(size int64, align int) uint64 {
	start := config.RoundUp(e.bytes, int64(align))
	e.bytes, e.align = start+size, max(e.align, int64(align))
	return uint64(start)
}

// ParamOffsets returns where each of a kernel's parameters starts, and their total size.
func ParamOffsets(kernel *ptx.Function) (offsets []int64, size int64) {
	var all extent
	for _, v := range kernel.Params {
		offsets = append(offsets, int64(all.take(v.Size, v.Align)))
	}
	return offsets, all.bytes
}

// sizeOf gives an array parameter of unstated length room for the most that any call passes.
func (l *linker) sizeOf(v *ptx.Variable) int64 { return max(v.Size, l.variadicBytes[v]) }

// someConstant returns the address of one of the module's .const variables.
func (l *linker) someConstant() (address uint64, found bool) {
	if l.firstConstant != nil {
		return l.slots[l.firstConstant].address, true
	}
	for _, v := range l.module.Variables {
		if v.Space == ptx.Const && v.Linkage != ptx.Extern {
			address, err := l.loader.VariableAddress(v)
			return address, err == nil
		}
	}
	return 0, false
}

func (l *linker) place(v *ptx.Variable, space ptx.Space) {
	l.slots[v] = slot{space: space, address: l.used[space].take(l.sizeOf(v), v.Align)}
}

func (l *linker) placeInFrame(v *ptx.Variable, f *linked) {
	if !f.framed {
		l.place(v, ptx.Local)
		return
	}
	l.slots[v] = slot{space: ptx.Local, address: f.frame.take(l.sizeOf(v), v.Align), framed: true}
}

func (l *linker) link(kernel *ptx.Function) error {
	if err := l.visit(kernel); err != nil {
		return err
	}
	l.placeFunction(l.functions[0])
	for _, v := range l.dynamic {
		l.used[ptx.Shared].take(0, v.Align)
	}
	for _, v := range l.dynamic {
		l.slots[v] = slot{space: ptx.Shared, address: uint64(l.used[ptx.Shared].bytes)}
	}
	limits := [ptx.Param + 1]int64{ptx.Local: MaxLocalBytes, ptx.Param: maxParamBytes, ptx.Shared: maxSharedBytes}
	for space, used := range l.used {
		if used.bytes > limits[space] {
			return kernel.Errorf("%s needs %d bytes of %s memory; the limit is %d", kernel.Name, used.bytes, ptx.Space(space), limits[space])
		}
	}
	return nil
}

func (l *linker) placeFunction(f *linked) {
	f.placed = true
	for _, v := range slices.Concat(f.Results, f.Params) {
		if f.Kernel {
			l.place(v, ptx.Param)
		} else if v.Space == ptx.Param {
			l.placeInFrame(v, f)
		}
	}
	for i := range f.body.Instructions {
		if site := f.calls[&f.body.Instructions[i]]; site != nil {
			for _, target := range site.targets {
				if !target.placed {
					l.placeFunction(target)
				}
			}
			l.alias(site)
		}
	}
	for i := range f.body.Instructions {
		in := &f.body.Instructions[i]
		l.placeVariables(f, in.Operands)
		l.shortConstants = l.shortConstants || cutsConstantAddress(in)
	}
}

// cutsConstantAddress reports whether an instruction moves a constant's address into 32 bits, as LLVM's short pointers do.
func cutsConstantAddress(in *ptx.Instruction) bool {
	if in.Opcode != "mov" || len(in.Operands) != 2 || len(in.Modifiers) != 1 {
		return false
	}
	t, _ := ptx.TypeNamed(in.Modifiers[0])
	v := in.Operands[1].Variable
	return t.Bits() == 32 && v != nil && v.Space == ptx.Const
}

// alias makes the caller's .param variables other names for the callee's, if it can.
func (l *linker) alias(site *callSite) {
	if site.indirect() || len(site.targets) != 1 || site.targets[0].framed || site.targets[0].Variadic() {
		return
	}
	actuals, formals := slices.Concat(site.results, site.arguments), slices.Concat(site.targets[0].Results, site.targets[0].Params)
	for i, actual := range actuals {
		v := actual.Variable
		if _, placed := l.slots[v]; placed || v == nil || v.Space != ptx.Param || formals[i].Space != ptx.Param || v.Size > formals[i].Size ||
			slices.ContainsFunc(actuals[:i], func(o ptx.Operand) bool { return o.Variable == v }) {
			return
		}
	}
	for i, actual := range actuals {
		l.slots[actual.Variable] = l.slots[formals[i]]
	}
	site.aliased = true
}

func (l *linker) placeVariables(f *linked, operands []ptx.Operand) {
	for _, o := range operands {
		l.placeVariables(f, o.Elements)
		v := o.Variable
		if _, placed := l.slots[v]; v == nil || placed {
			continue
		}
		switch {
		case v.Space == ptx.Shared && v.Linkage == ptx.Extern && v.Size == 0:
			l.slots[v], l.dynamic = slot{}, append(l.dynamic, v)
		case v.Space == ptx.Shared:
			l.place(v, ptx.Shared)
		case v.Space == ptx.Param: // it holds something only just before and just after a call
			l.place(v, ptx.Local)
		case v.Space == ptx.Local:
			l.placeInFrame(v, f)
		case v.Type == ptx.Opaque || v.Space != ptx.Global && v.Space != ptx.Const:
			l.slots[v] = slot{problem: fmt.Errorf("references such as %s are not supported, only texture and surface objects", v.Name)}
		default:
			address, err := l.loader.VariableAddress(v)
			l.slots[v] = slot{space: v.Space, address: address, problem: err}
			if v.Space == ptx.Const && l.firstConstant == nil {
				l.firstConstant = v
			}
		}
	}
}
