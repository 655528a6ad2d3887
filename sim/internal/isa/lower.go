package isa

import (
	"github.com/warpsim/warpsim/sim/internal/flow"
	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
)

// carryName is the register that stands for a function's condition code.
const carryName = "CC.CF"

// lowering is the state of turning a linked kernel into a Program.
type lowering struct {
	linker
	program   *Program
	vector    *lanes.Set
	values    []valueInfo // the program's registers come first
	constants map[constantKey]value
	specials  map[string]value
	drafts    []draft // by PC
}

// draft is an instruction whose values have no storage yet.
type draft struct {
	steps    []draftStep
	bindings []binding
	impure   bool // it does more than compute registers from registers
	hoisted  bool
}

type draftStep struct {
	vector   lanes.Kernel
	run      func(*Step, *Context)
	dst, src []value
	copies   bool // dst[0] = src[0], and nothing else
}

// binding is a place outside the steps that needs a value's storage.
type binding struct {
	ref   *lanes.Ref
	value value
}

// Lower compiles a kernel. globals has the addresses of the module's .global and .const variables.
func Lower(module *ptx.Module, kernel *ptx.Function, globals map[string]uint64, vector *lanes.Set) (*Program, error) {
	l := &lowering{
		linker:    linker{module: module, globals: globals, index: map[*ptx.Function]int{}, slots: map[*ptx.Variable]slot{}},
		program:   &Program{Module: module, Kernel: kernel},
		vector:    vector,
		constants: map[constantKey]value{},
		specials:  map[string]value{},
	}
	if err := l.link(kernel); err != nil {
		return nil, err
	}
	l.declare()
	for i := range l.functions {
		if err := l.decodeFunction(i); err != nil {
			return nil, err
		}
		l.analyse(&l.program.Functions[i])
	}
	l.markRuns()
	l.markWindows()
	if err := l.assignStorage(l.hoist()); err != nil {
		return nil, err
	}
	return l.program, nil
}

// declare numbers the instructions and registers of all functions.
func (l *lowering) declare() {
	p := l.program
	p.SharedBytes = int(l.used[ptx.Shared])
	p.LocalBytes = int(roundUp(l.used[ptx.Local], widestAccess))

	end := PC(0)
	for i, f := range l.functions {
		// A function that runs off its end returns.
		f.body.Instructions = append(f.body.Instructions, ptx.Instruction{Line: f.Line, Opcode: "ret", Text: "ret"})
		first := int32(len(p.Registers))
		for _, r := range append(f.body.Registers, ptx.Register{Name: carryName, Type: ptx.Pred}) {
			p.Registers = append(p.Registers, Register{Register: r, Function: i})
			l.newValue(valueInfo{kind: registerValue, width: widthOf(r.Type), scope: changing})
		}
		start := end
		end += PC(len(f.body.Instructions))
		p.Functions = append(p.Functions, Function{Name: f.Name, Start: start, End: end, firstRegister: first, endRegister: int32(len(p.Registers))})
	}
	p.Code, l.drafts = make([]Inst, end+1), make([]draft, end)
}

func (l *lowering) decodeFunction(i int) error {
	f := &l.program.Functions[i]
	for pc := f.Start; pc < f.End; pc++ {
		syntax := &l.functions[i].body.Instructions[pc-f.Start]
		l.program.Code[pc] = Inst{Syntax: syntax, Class: Logic, Target: NoPC, Reconverge: NoPC}
		d := decoder{lowering: l, draft: &l.drafts[pc], function: f, inst: &l.program.Code[pc], syntax: syntax}
		if d.decode(); d.err != nil {
			return d.err
		}
	}
	return nil
}

func (l *lowering) analyse(f *Function) {
	code := l.program.Code[f.Start:f.End]
	local := func(registers []int32) []int32 {
		shifted := make([]int32, len(registers))
		for i, r := range registers {
			shifted[i] = r - f.firstRegister
		}
		return shifted
	}
	nodes := make([]flow.Node, len(code))
	for i := range code {
		in := &code[i]
		leaves := in.Flow == Return || in.Flow == Exit
		nodes[i] = flow.Node{
			Target:    flow.None,
			Continues: in.Guarded || !leaves && in.Flow != Branch && in.Flow != Trap,
			Leaves:    leaves && !in.Guarded,
			Reads:     local(in.Reads),
		}
		if in.Flow == Branch {
			nodes[i].Target = int(in.Target - f.Start)
		}
		if !in.Guarded {
			nodes[i].Kills = local(in.Writes)
		}
	}
	graph := flow.New(nodes)
	for i, meet := range graph.Reconvergence() {
		if code[i].Flow == Branch && meet != flow.None {
			code[i].Reconverge = f.Start + PC(meet)
		}
	}
	f.liveness = graph.Liveness(int(f.endRegister - f.firstRegister))
}

// markRuns cuts the code wherever an engine has to look at a warp. The cuts follow
// from the PTX alone, so the order of execution does not depend on lowering.
func (l *lowering) markRuns() {
	code := l.program.Code
	starts := make([]bool, len(code))
	for pc := range l.drafts {
		in := &code[pc]
		starts[pc] = starts[pc] || in.Ordered || in.ReadsClock || in.Members != nil
		starts[pc+1] = starts[pc+1] || in.Flow != Next || in.Polls || in.Members != nil
		if in.Flow == Branch {
			starts[in.Target] = true
			l.program.Loops = l.program.Loops || in.Target <= PC(pc)
		}
	}
	end := PC(len(l.drafts))
	for pc := end - 1; pc >= 0; pc-- {
		code[pc].RunEnd = end
		if starts[pc] {
			end = pc
		}
	}
}
