// Package ir is the form of a kernel between decoding and execution. Each instruction is a Draft: a few steps on
// numbered values, which have no storage yet. A Builder writes drafts, and package passes turns them into a program.
package ir

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/flow"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/link"
)

// The registers that every function, or every framed one, has beyond those that it declares.
const (
	carryName = "CC.CF" // the condition code
	frameName = "FRAME" // the address of its frame
)

// Kernel is a linked kernel on its way to becoming a Program.
type Kernel struct {
	Link       *link.Kernel
	Program    *exec.Program
	Routines   *lanes.Set
	TensorSums config.TensorSums
	// Values starts with the program's registers, in their order.
	Values []ValueInfo
	Drafts []Draft // by PC
	// Liveness is by function, once its flow has been analysed.
	Liveness []*flow.Liveness

	constants map[constantKey]Value
	specials  map[string]Value
}

// Draft is an instruction whose values have no storage yet.
type Draft struct {
	Steps    []DraftStep
	Bindings []Binding
	// Impure says that it does more than compute registers from registers.
	Impure bool
	// Hoisted says that all its steps are computed ahead of time. Otherwise Early has those that are.
	Hoisted bool
	Early   []DraftStep
}

// DraftStep is an exec.Step on values.
type DraftStep struct {
	Routine  lanes.Routine
	Run      exec.StepFunc
	Meaning  exec.Meaning
	Dst, Src []Value
	Pure     bool // each lane of Dst[0] is a function of that lane of the sources
	Copies   bool // Dst[0] = Src[0], and nothing else
}

// Binding is a place outside the steps that needs to know a value's storage.
type Binding struct {
	Ref   *lanes.Ref
	Value Value
}

// New numbers the instructions and the registers of all of a kernel's functions.
func New(linked *link.Kernel, routines *lanes.Set) *Kernel {
	p := &exec.Program{
		Kernel: linked.Functions[0].Function, Routines: routines, Executor: exec.Interpreter{}, SharedBytes: int(linked.Used[ptx.Shared].Bytes),
		Unsupported: map[exec.PC]string{}, ThreadWords: map[exec.ThreadWord]uint64{},
	}
	k := &Kernel{Link: linked, Program: p, Routines: routines, constants: map[constantKey]Value{}, specials: map[string]Value{}}
	end := exec.PC(0)
	for _, f := range linked.Functions {
		k.declare(f, end)
		end += exec.PC(len(f.Body.Instructions))
	}
	p.Code = make([]exec.Inst, end+1)
	k.Drafts = make([]Draft, end)
	k.Liveness = make([]*flow.Liveness, len(p.Functions))
	return k
}

func (k *Kernel) declare(f *link.Function, start exec.PC) {
	p := k.Program
	if f.Framed {
		f.Body.Registers = append(f.Body.Registers, ptx.Register{Name: frameName, Type: ptx.U32})
		k.Provide(exec.StackTopWord)
	}
	first := int32(len(p.Registers))
	for _, r := range append(f.Body.Registers, ptx.Register{Name: carryName, Type: ptx.Pred}) {
		p.Registers = append(p.Registers, exec.Register{Register: r, Function: f.Index})
		k.newValue(ValueInfo{Kind: RegisterValue, Width: WidthOf(r.Type), Scope: exec.Changing})
	}
	p.Functions = append(p.Functions, exec.Function{
		Name: f.Name, Start: start, End: start + exec.PC(len(f.Body.Instructions)), Unit: f.Unit,
		Address: k.Link.Loader.FunctionAddress(f.Function), Cycle: f.Cycle, FirstRegister: first, EndRegister: int32(len(p.Registers)),
	})
}

// Provide gives each thread a word of state in its local memory.
func (k *Kernel) Provide(w exec.ThreadWord) {
	if _, known := k.Program.ThreadWords[w]; !known {
		k.Program.ThreadWords[w] = k.Link.Used[ptx.Local].Take(4, 4)
	}
}
