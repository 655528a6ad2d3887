// Package jit compiles the runs of a kernel that have become hot to x86-64 machine code. The result is the
// interpreter's, bit for bit, and whatever is unusual, such as a fault, is left to the interpreter.
//
// Package dataflow cuts a run into segments and analyses them, codegen writes their code with the help of machine and
// x86, and native runs it. Package control compiles what happens between runs.
// This package decides what to compile, and when to think again.
package jit

import (
	"sync"
	"sync/atomic"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/codegen"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Policy says when a run is compiled.
type Policy uint8

// The policies. They never change a result, and all but the first are for tests and benchmarks.
const (
	WhenHot Policy = iota
	AtOnce
	Never
)

// The steps of one warp that repay compiling a run: for the run, and for each of its steps.
const priceOfRun, priceOfStep = 1 << 16, 1 << 13

// stepsOfVisit is what coming to the interpreter costs, in the same unit, however many warps do.
const stepsOfVisit = 12

// Compiler has the compiled code of one program. Several threads may use it at once.
type Compiler struct {
	program   *exec.Program
	policy    Policy
	entries   []entry // by PC
	constants func() map[lanes.Ref]uint64

	mutex    sync.Mutex // for compiling
	segments int
	linkable []*segment // those of whole runs

	scheduler   atomic.Pointer[scheduler]
	hasHotRun   atomic.Bool
	unscheduled heat // in warp instructions
}

// entry is an instruction at which execution has begun.
type entry struct {
	heat heat // in steps of one warp, since it last became hot
	// The functional engine goes from here to the end of the run, and the timing engine to the next access. So it
	// keeps the first two stretches that become hot.
	stretches [2]atomic.Pointer[stretch]
}

// stretch is the instructions from an entry up to an end.
type stretch struct {
	end      exec.PC
	segments []segment
}

// Attach gives a program a compiler, if the host has the vector instructions that compiled code needs.
func Attach(p *exec.Program, policy Policy) {
	if policy != Never && p.Routines.Add32 != nil {
		p.Executor = &Compiler{program: p, policy: policy, entries: make([]entry, len(p.Code)), constants: sync.OnceValue(p.Files.Constants)}
	}
}

// Execute is part of exec.Executor.
func (j *Compiler) Execute(c *exec.Context, pc, end exec.PC) {
	hot := j.entries[pc].find(end)
	if hot == nil {
		code := j.program.Code
		steps := int64(code[end].FirstStep - code[pc].FirstStep)
		if due := addWork(&c.Workspace.Interpreted[pc], stepsOfVisit+int64(c.N)*steps); due && steps > 0 {
			hot = j.splitIfHot(c, pc, end, steps)
		}
	}
	if hot == nil {
		exec.Interpreter{}.Execute(c, pc, end)
	} else {
		execute(c, hot.segments)
	}
}

func execute(c *exec.Context, segments []segment) {
	for i := 0; i < len(segments) && c.N > 0; i++ {
		s := &segments[i]
		v := s.current.Load()
		if v == nil || c.Workspace.FrameBytes < v.FrameBytes {
			v = s.prepare(c)
		}
		if !v.compiled {
			c.RunSteps(s.steps)
		} else if done := v.Run(c); done < c.N {
			s.finish(c, v, done)
		}
	}
}

// find returns the stretch up to an end, if it is hot.
func (e *entry) find(end exec.PC) *stretch {
	for i := range e.stretches {
		if known := e.stretches[i].Load(); known == nil || known.end == end {
			return known
		}
	}
	return nil
}

// splitIfHot returns a stretch of so many steps, if it has become hot and its entry has room for it.
func (j *Compiler) splitIfHot(c *exec.Context, pc, end exec.PC, steps int64) *stretch {
	e, own := &j.entries[pc], &c.Workspace.Interpreted[pc]
	if hot := e.heat.report(c, own, priceOfRun+priceOfStep*steps); !hot && j.policy == WhenHot {
		return nil
	}
	e.heat.total.Store(0)
	*own = exec.Work{}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	for i := range e.stretches {
		if e.stretches[i].Load() == nil {
			e.stretches[i].Store(j.split(pc, end))
		}
		if known := e.stretches[i].Load(); known.end == end { // which may be that of another thread
			return known
		}
	}
	return nil
}

// split needs the mutex to be held.
func (j *Compiler) split(pc, end exec.PC) *stretch {
	parts := dataflow.Split(j.program, pc, end, codegen.Supports)
	isWholeRun := j.program.Runs[pc] != nil && end == j.program.Code[pc].RunEnd
	segments := make([]segment, len(parts))
	for i, part := range parts {
		segments[i] = segment{Segment: part, compiler: j, steps: part.Steps(j.program), number: j.segments, linkable: isWholeRun}
		j.segments++
		if isWholeRun {
			j.linkable = append(j.linkable, &segments[i])
		}
	}
	if isWholeRun {
		j.hasHotRun.Store(true)
	}
	return &stretch{end, segments}
}
