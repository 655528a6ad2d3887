// Package control compiles what the functional engine does between the runs of a program: it counts them, calls their
// segments, follows branches through the SIMT stacks, and chooses the warps that go next.
//
// Package simt is the definition of all that, and each function here names the one that it stands in for. The code works
// on simt's own state, and has only the usual cases: for any other it stops, and simt goes on.
package control

import (
	"sync/atomic"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/codegen"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/native"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// Code is the compiled control of one program.
type Code struct {
	text  *native.Code
	setup codegen.Function // of a block, if it has any steps
	// Interpreted says, by PC, which runs begin with a segment that cannot be compiled.
	Interpreted []bool
	// places is by PC. The code has its address.
	places     []place
	notStarted uintptr // a function that returns codegen.NotStarted
}

// place is what the code looks up for an instruction.
type place struct {
	run     uintptr        // where the code of the run that starts here is, or else a stop
	segment atomic.Uintptr // the function of the segment that starts here
	syncs   uint32         // not zero at a .sync instruction
}

const (
	placeRun     = int(unsafe.Offsetof(place{}.run))
	placeSegment = int(unsafe.Offsetof(place{}.segment))
	placeSyncs   = int(unsafe.Offsetof(place{}.syncs))
	placeSize    = int(unsafe.Sizeof(place{}))
)

// Link has the code call a function for the segment of a whole run that starts at a PC, or stop there if that is nil.
// The caller must keep the function for as long as the code.
func (code *Code) Link(start exec.PC, function *native.Code) {
	address := code.notStarted
	if function != nil {
		address = function.Address()
	}
	code.places[start].segment.Store(address)
}

// Outcome is why the code has stopped.
type Outcome struct {
	Stop simt.Stop
	// Unfinished says that the stop is not yet true: the segment with an index in the run has returned Done, and the rest
	// of its run has yet to be executed.
	Unfinished bool
	Segment    int
	Done       int
}

// The code returns a stop. Or it returns, above segmentShift, one more than a segment's index, and below it what that returned.
const segmentShift = 32

// Run is simt.Scheduler.Run, but for the segments that need the interpreter.
func (code *Code) Run(b *simt.Block, c *exec.Context) Outcome {
	c.Workspace.Reserve(code.setup.FrameBytes)
	result := code.text.Call(unsafe.Pointer(b), unsafe.Pointer(c), 0)
	if segment := result >> segmentShift; segment != 0 {
		return Outcome{Stop: simt.AfterSteps, Unfinished: true, Segment: segment - 1, Done: int(int32(result))}
	}
	return Outcome{Stop: simt.Stop(result)}
}

// Compile fails only if it cannot have executable memory. No segment is linked yet. constants is that of the program's layout.
func Compile(p *exec.Program, constants map[lanes.Ref]uint64) (*Code, error) {
	code := &Code{places: make([]place, len(p.Code)), Interpreted: make([]bool, len(p.Code))}
	g := newGenerator(p, code.places)
	g.restarts = g.compileSetup(constants)
	code.setup = g.setup
	for pc, segments := range g.segments {
		code.Interpreted[pc] = len(segments) > 0 && !segments[0].Compilable
	}

	g.prologue()
	for pc := exec.PC(0); pc < p.End(); pc = p.Code[pc].RunEnd {
		g.run(pc)
	}
	for _, write := range g.later {
		write()
	}
	g.writeSubroutines()
	g.epilogues()
	notStarted := g.Here()
	g.Emit(x86.MOVI.Wide(), rax, x86.Imm(codegen.NotStarted))
	g.Return()

	var err error
	code.text, err = native.Load(g.Finish())
	if err != nil {
		return nil, err
	}
	address := func(l x86.Label) uintptr { return code.text.Address() + uintptr(g.Offset(l)) }
	code.notStarted = address(notStarted)
	for i := range code.places {
		at := &code.places[i]
		at.run = address(g.stops[simt.BeforeRun]) // the timing engine can leave a warp within a run
		if start, found := g.starts[exec.PC(i)]; found {
			at.run = address(start)
		}
		at.segment.Store(code.notStarted)
		if p.Code[i].Members != nil {
			at.syncs = 1
		}
	}
	return code, nil
}
