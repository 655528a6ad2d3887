package exec

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/flow"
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
	early    []draftStep // those that have been hoisted out of it
	bindings []binding
	impure   bool // it does more than compute registers from registers
	hoisted  bool
}

type draftStep struct {
	vector   lanes.Routine
	run      func(*Step, *Context)
	dst, src []value
	pure     bool // each lane of dst[0] is a function of that lane of the sources
	copies   bool // dst[0] = src[0], and nothing else
}

// binding is a place outside the steps that needs a value's storage.
type binding struct {
	ref   *lanes.Ref
	value value
}

// Lower compiles a kernel.
func Lower(module *ptx.Module, kernel *ptx.Function, loader Loader, vector *lanes.Set) (*Program, error) {
	l := &lowering{
		linker: linker{
			module: module, loader: loader,
			byName: map[*ptx.Function]*linked{}, slots: map[*ptx.Variable]slot{}, variadicBytes: map[*ptx.Variable]int64{},
		},
		program:   &Program{Kernel: kernel, vector: vector, Unsupported: map[PC]string{}, threadWords: map[threadWord]uint64{}},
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
		l.planSaves(&l.program.Functions[i])
	}
	if err := l.checkModuleRegisters(); err != nil {
		return nil, err
	}
	l.program.LocalBytes = int(config.RoundUp(l.used[ptx.Local].bytes, widestAccess))
	l.markRuns()
	l.markWindows()
	hoisted := l.hoist()
	l.hoistSteps()
	if err := l.assignStorage(hoisted); err != nil {
		return nil, err
	}
	l.fuse()
	return l.program, nil
}

// declare numbers the instructions and registers of all functions.
func (l *lowering) declare() {
	p := l.program
	p.SharedBytes = int(l.used[ptx.Shared].bytes)

	end := PC(0)
	for i, f := range l.functions {
		if f.framed {
			f.body.Registers = append(f.body.Registers, ptx.Register{Name: frameName, Type: ptx.U32})
			l.provide(stackTopWord)
		}
		first := int32(len(p.Registers))
		for _, r := range append(f.body.Registers, ptx.Register{Name: carryName, Type: ptx.Pred}) {
			p.Registers = append(p.Registers, Register{Register: r, Function: i})
			l.newValue(valueInfo{kind: registerValue, width: widthOf(r.Type), scope: changing})
		}
		start := end
		end += PC(len(f.body.Instructions))
		p.Functions = append(p.Functions, Function{
			Name: f.Name, Start: start, End: end, Unit: f.Unit,
			address: l.loader.FunctionAddress(f.Function), cycle: f.cycle, firstRegister: first, endRegister: int32(len(p.Registers)),
		})
	}
	p.Code, l.drafts = make([]Inst, end+1), make([]draft, end)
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
			Continues: in.Guarded || !leaves && in.Flow != Branch && in.Flow != Switch && in.Flow != Trap,
			Leaves:    leaves && !in.Guarded,
			Reads:     local(in.Reads),
		}
		for _, target := range in.targets() {
			nodes[i].Targets = append(nodes[i].Targets, int(target-f.Start))
		}
		if !in.Guarded {
			nodes[i].Kills = local(in.Writes)
		}
	}
	graph := flow.New(nodes)
	for i, meet := range graph.Reconvergence() {
		if len(nodes[i].Targets) > 0 && meet != flow.None {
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
		l.program.Polls = l.program.Polls || in.Polls
		starts[pc] = starts[pc] || in.Ordered || in.ReadsClock || in.Members != nil
		starts[pc+1] = starts[pc+1] || in.Flow != Next || in.Polls || in.Members != nil
		for _, target := range in.targets() {
			starts[target] = true
			l.program.Loops = l.program.Loops || target <= PC(pc)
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
