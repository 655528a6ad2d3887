package exec

import (
	"errors"
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// The kinds of fault.
var (
	ErrIllegalAddress     = errors.New("illegal address")
	ErrMisaligned         = errors.New("misaligned address")
	ErrAssertion          = errors.New("failed assertion")
	ErrTrap               = errors.New("trap")
	ErrStackOverflow      = errors.New("stack overflow")
	ErrIllegalInstruction = errors.New("illegal instruction")
	ErrDeadlock           = errors.New("deadlock")
	ErrBadPTX             = errors.New("PTX that cannot be run")
)

// Fault is something that a thread did wrong.
type Fault struct {
	Kind   error
	PC     PC
	Block  int64
	Thread int // index in the block
	Cause  string
}

// Site is a lane at an instruction.
type Site struct {
	PC         PC
	Warp, Lane int
}

// Thread is the lane's index in its block.
func (at Site) Thread() int { return at.Warp*lanes.WarpSize + at.Lane }

// Site is a lane of a member at the step's instruction.
func (s *Step) Site(m lanes.Member, lane int) Site { return Site{s.PC, int(m.Warp), lane} }

// Fail records a fault and leaves no warp active, so that the remaining steps do nothing.
func (c *Context) Fail(kind error, at Site, format string, args ...any) {
	if c.Fault == nil {
		c.Fault = &Fault{Kind: kind, PC: at.PC, Block: c.Block, Thread: at.Thread(), Cause: fmt.Sprintf(format, args...)}
	}
	c.N = 0
}
