package jit

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/codegen"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/control"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// The warp instructions that repay compiling a program's control: for the program, and for each of its instructions.
const priceOfControl, priceOfInstruction = 1 << 17, 1 << 9

// scheduler is a program's compiled control. It has the interpreter do the steps that that cannot.
type scheduler struct {
	compiler *Compiler
	code     *control.Code // or nil, where the system denies executable memory
}

// Scheduler is part of simt.Compiler.
func (j *Compiler) Scheduler() simt.Scheduler {
	if j.policy == AtOnce && j.scheduler.Load() == nil {
		j.compileControl()
	}
	if s := j.scheduler.Load(); s != nil && s.code != nil {
		return s
	}
	return nil
}

// Scheduled is part of simt.Compiler.
func (j *Compiler) Scheduled(c *exec.Context, warpInsts int64) {
	// A scheduler only adds to the cost of the runs that it cannot call.
	if !j.hasHotRun.Load() || j.scheduler.Load() != nil {
		return
	}
	end := j.program.End() // no run begins there, so its count is free
	own := &c.Workspace.Interpreted[end]
	if due := addWork(own, warpInsts); !due {
		return
	}
	if hot := j.unscheduled.report(c, own, priceOfControl+priceOfInstruction*int64(end)); hot {
		j.compileControl()
	}
}

func (j *Compiler) compileControl() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.scheduler.Load() != nil { // another thread has done it
		return
	}
	code, _ := control.Compile(j.program, j.constants()) // if it fails, simt goes on by itself
	j.scheduler.Store(&scheduler{j, code})
	for _, s := range j.linkable {
		j.link(s)
	}
}

// link has the scheduler, if there is one, call a segment's current version. The mutex must be held.
func (j *Compiler) link(s *segment) {
	if scheduler, v := j.scheduler.Load(), s.current.Load(); scheduler != nil && scheduler.code != nil && v != nil {
		scheduler.code.Link(s.Start, v.Code())
	}
}

// Run is part of simt.Scheduler.
func (s *scheduler) Run(b *simt.Block, c *exec.Context) simt.Stop {
	outcome := s.code.Run(b, c)
	if outcome.Unfinished {
		s.finishRun(c, b.LockstepPC(), outcome)
	}
	return outcome.Stop
}

// Interpreted is part of simt.Scheduler.
func (s *scheduler) Interpreted() []bool { return s.code.Interpreted }

// finishRun executes the rest of the run that starts at pc.
func (s *scheduler) finishRun(c *exec.Context, pc exec.PC, outcome control.Outcome) {
	end := c.Launch.Program.Code[pc].RunEnd
	if outcome.Segment == 0 && outcome.Done == codegen.NotStarted {
		s.compiler.Execute(c, pc, end)
		return
	}
	// Some of its code has run, so it is hot.
	rest := s.compiler.entries[pc].find(end).segments[outcome.Segment:]
	if outcome.Done != codegen.NotStarted {
		rest[0].finish(c, rest[0].versionOf(c), outcome.Done)
		rest = rest[1:]
	}
	execute(c, rest)
}
