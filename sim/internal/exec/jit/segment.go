package jit

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/codegen"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Code gives up now and then as a matter of course: whenever it comes to memory that is new to it. It is compiled again
// only if what it then leaves to the interpreter is more than a small share of the launch's work, for long enough to
// lose as much time as compiling takes. A step of one warp adds debtOfStep, and each warp instruction of the launch pays off 1.
const debtOfStep, stepsToRecompile = 64, 1 << 16

// stepsOfGivingUp is what the way out of compiled code and back costs.
const stepsOfGivingUp = 4 * stepsOfVisit

func (j *Compiler) mostDebt() int64 {
	if j.policy == AtOnce {
		return 0
	}
	return debtOfStep * stepsToRecompile
}

// segment is a part of a hot run, with its code.
type segment struct {
	dataflow.Segment
	compiler *Compiler
	steps    []exec.Step
	number   int
	linkable bool // it is a part of a whole run, so the scheduler may call it
	debt     atomic.Int64
	current  atomic.Pointer[version] // nil until it has been compiled
}

// version is a segment's code, and what that assumes.
type version struct {
	codegen.Function
	compiled bool // or else the segment is interpreted
	codegen.Assumptions
	previous *version // which another thread's scheduler may still be running
}

// prepare returns the current version, once there is one and the context has a frame for it.
func (s *segment) prepare(c *exec.Context) *version {
	v := s.current.Load()
	if v == nil {
		v = s.compile(c, nil)
	}
	c.Workspace.Reserve(v.FrameBytes)
	return v
}

// versionOf returns the version that has just given up in a context. Another thread may have replaced it since.
func (s *segment) versionOf(c *exec.Context) *version {
	v := s.current.Load()
	for !v.HasGivenUp(c) {
		v = v.previous
	}
	return v
}

// countGuards takes the lanes that guards have disabled out of the counts, as far as the interpreter would have come.
func (v *version) countGuards(c *exec.Context) {
	for i := range v.Guards {
		if guard := &v.Guards[i]; c.Fault == nil || guard.PC <= c.Fault.PC {
			c.Profile.Add(guard.PC, guard.PC+1, 0, -guard.Disabled(c))
		}
	}
}

// finish interprets the lanes that the code has given up on, and those after them.
func (s *segment) finish(c *exec.Context, v *version, done int) {
	all := c.WarpSet
	c.N = copy(c.Members[:], all.Active()[done:])
	c.Members[0].Mask = codegen.LanesLeft(c)
	if s.isInDebt(c) {
		s.compile(c, v)
	}
	lost, known := stepsOfGivingUp+c.N*len(s.steps), s.knownBytes(c)
	s.interpret(c, v, done)
	v.countGuards(c)
	if c.Fault != nil {
		return
	}
	c.WarpSet = all
	if s.knownBytes(c) <= known { // or else the code will get further the next time
		s.debt.Add(int64(lost * debtOfStep))
	}
}

// isInDebt pays off what the context has earned since the segment last gave up in it.
func (s *segment) isInDebt(c *exec.Context) bool {
	w, now := &c.Workspace, c.Profile.Total.Warps
	for len(w.GaveUpAt) <= s.number {
		w.GaveUpAt = append(w.GaveUpAt, 0)
	}
	debt := max(s.debt.Load()-(now-w.GaveUpAt[s.number]), 0)
	w.GaveUpAt[s.number] = now
	tooMuch := debt > s.compiler.mostDebt()
	if tooMuch {
		debt = 0
	}
	s.debt.Store(debt) // another thread's may be lost, which does no harm
	return tooMuch
}

// knownBytes sums the sizes of the segment's known ranges.
func (s *segment) knownBytes(c *exec.Context) (bytes int) {
	for i := range s.steps {
		if step := &s.steps[i]; step.Meaning.Access != nil {
			bytes += len(c.KnownRanges[step.Range].Bytes)
		}
	}
	return bytes
}

// interpret commits each store of the lanes that the code has done just before that of the rest, so that memory sees
// everything in the interpreter's order.
func (s *segment) interpret(c *exec.Context, v *version, done int) {
	next := 0
	for i := range v.Stores {
		store := &v.Stores[i]
		c.RunSteps(s.steps[next:store.Step])
		if c.Fault != nil {
			return
		}
		store.Commit(c, done)
		next = store.Step
	}
	c.RunSteps(s.steps[next:])
}

// compile makes the first version, or one that assumes less than another, which fails for the context's warps.
func (s *segment) compile(c *exec.Context, failing *version) *version {
	j := s.compiler
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if current := s.current.Load(); current != failing { // another thread has done it
		return current
	}
	v := &version{previous: failing}
	if s.Compilable {
		graph := dataflow.Build(j.program, s.Segment, j.constants())
		v.Guesses = dataflow.Observe(graph, &c.WarpSet)
		v.WholeWarps = !slices.ContainsFunc(c.Active(), func(m lanes.Member) bool { return m.Mask != lanes.AllLanes })
		if failing != nil {
			v.assumeLessThan(failing)
		}
		if v.Caution < dataflow.Interpreted {
			// Where the system denies executable memory, the interpreter serves.
			function, err := codegen.Compile(graph, v.Assumptions)
			v.Function, v.compiled = function, err == nil
		}
	}
	s.current.Store(v)
	if s.linkable {
		j.link(s)
	}
	return v
}

// assumeLessThan drops the assumptions that have turned out wrong, or is more cautious if there are none.
func (v *version) assumeLessThan(failing *version) {
	for ref, shape := range v.Guesses {
		v.Guesses[ref] = shape.Meet(failing.Guesses[ref])
	}
	v.Caution = failing.Caution
	v.WholeWarps = v.WholeWarps && failing.WholeWarps
	if v.WholeWarps == failing.WholeWarps && (v.Caution >= dataflow.IgnoresStrides || maps.Equal(v.Guesses, failing.Guesses)) {
		v.Caution++
	}
}
