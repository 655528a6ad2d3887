package exec

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// stackSlack multiplies the limit on a thread's stack. Frames here also hold parameters and
// every live register, so they are larger than an assembler's, and what fits on hardware must fit.
const stackSlack = 4

// LocalMemory is that of a block: each thread's in turn. A thread's has the program's
// fixed variables and then its stack, which takes room only as it is used.
type LocalMemory struct {
	Bytes     []byte
	PerThread int
}

func (l *LocalMemory) of(thread int) []byte { return l.Bytes[thread*l.PerThread:][:l.PerThread] }

func (l *LocalMemory) grow(perThread int) {
	threads := len(l.Bytes) / l.PerThread
	bytes := make([]byte, threads*perThread)
	for thread := range threads {
		copy(bytes[thread*perThread:], l.of(thread))
	}
	l.Bytes, l.PerThread = bytes, perThread
}

// MostLocalBytes bounds a thread's local memory.
func (l *Launch) MostLocalBytes() int {
	if _, stacked := l.Program.threadWords[stackTopWord]; !stacked {
		return l.Program.LocalBytes
	}
	return int(min(uint64(l.Program.LocalBytes)+config.RoundUp(stackSlack*l.Driver.StackBytes, widestAccess), MaxLocalBytes))
}

// threadWord is state of a thread that has no register. It is kept in local memory, if the program needs it.
type threadWord uint8

const (
	stackTopWord threadWord = iota
	lastErrorWord
)

func (l *lowering) provide(w threadWord) {
	if _, known := l.program.threadWords[w]; !known {
		l.program.threadWords[w] = l.used[ptx.Local].take(4, 4)
	}
}

func (t lane) word(w threadWord) []byte { return t.local(t.Launch.Program.threadWords[w], 4) }

func (t lane) stackTop() uint64 {
	return max(numberIn(t.word(stackTopWord)), uint64(t.Launch.Program.LocalBytes))
}

// moveStackTop reports whether there is room.
func (t lane) moveStackTop(top uint64) bool {
	if top > uint64(t.Local.PerThread) {
		most := t.Launch.MostLocalBytes()
		if top > uint64(most) {
			t.fail(ErrStackOverflow, "stack overflow: the thread needs local memory up to address %#x, and its limit of %d bytes gives it %#x; cudaLimitStackSize raises that",
				top, t.Launch.Driver.StackBytes, most)
			return false
		}
		t.Local.grow(min(config.RoundUp(2*int(top), widestAccess), most))
	}
	putNumber(t.word(stackTopWord), top)
	return true
}

// stackOperation is alloca, stacksave and stackrestore.
func (d *decoder) stackOperation(opcode string) {
	d.provide(stackTopWord)
	d.impure = true
	t := d.takeType(ptx.U32, ptx.U64)
	if opcode == "stackrestore" {
		d.emit(nil, []value{d.source(0, t)}, perLane(func(s *Step, c *Context, m lanes.Member, index int) {
			c.laneAt(s.PC, m, index).moveStackTop(c.Get(&s.A, m, index))
		}))
		return
	}
	size, align, address := d.word(0), uint64(1), d.temporary(widthOf(t))
	if opcode == "alloca" {
		if size, align = d.source(1, t), widestAccess; len(d.syntax.Operands) > 2 {
			align = max(align, d.immediate(2, MaxLocalBytes))
		}
	}
	d.emit([]value{address}, []value{size}, perLane(func(s *Step, c *Context, m lanes.Member, index int) {
		thread := c.laneAt(s.PC, m, index)
		start := config.RoundUp(thread.stackTop(), align)
		thread.moveStackTop(start + min(thread.get(&s.A), windowSize))
		thread.put(&s.D, start)
	}))
	d.result(t, address)
}
