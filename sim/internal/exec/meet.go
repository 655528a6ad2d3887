package exec

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// meeting is lanes of one warp that exchange values from different instructions of one kind.
type meeting struct {
	collecting bool
	present    uint32 // 0 unless they are meeting now
	values     [lanes.WarpSize]uint64
}

// Path is some lanes of a warp, at an instruction.
type Path struct {
	PC   PC
	Mask uint32
}

// Pairs reports whether lanes that wait at two .sync instructions can wait for each other.
func (in *Inst) Pairs(other *Inst) bool {
	return in == other || in.Class == Control && other.Class == Control ||
		in.Exchanges && in.Syntax.Opcode == other.Syntax.Opcode && slices.Equal(in.Syntax.Modifiers, other.Syntax.Modifiers)
}

// Meet executes instructions that pair as if they were one: once to collect what each lane offers, and again for the results.
func (c *Context) Meet(warp int, paths []Path) {
	active := c.WarpSet
	for _, collecting := range []bool{true, false} {
		c.meeting.collecting = collecting
		for _, p := range paths {
			m := c.Launch.Member(warp, p.Mask)
			m.Mask = c.Enabled(&c.Launch.Program.Code[p.PC], m)
			if collecting {
				c.Profile.Add(p.PC, p.PC+1, 1, bits.OnesCount32(m.Mask))
			}
			if m.Mask != 0 {
				c.RunOnly(m)
				c.Execute(p.PC, p.PC+1)
			}
		}
	}
	c.WarpSet = active
	c.meeting.present = 0
}

// IsMeeting reports whether lanes at different instructions are exchanging values.
func (c *Context) IsMeeting() bool { return c.meeting.present != 0 }

// Exchanging wraps a step whose first source goes from lane to lane, so that it can take part in Meet.
func Exchanging(run StepFunc) StepFunc {
	return func(s *Step, c *Context) {
		if !c.meeting.collecting {
			run(s, c)
			return
		}
		for lane := range lanes.Each(c.Members[0].Mask) {
			c.meeting.values[lane] = c.Get(&s.A, c.Members[0], lane)
		}
		c.meeting.present |= c.Members[0].Mask
		c.N = 0
	}
}

// Offered returns the first source of an exchange in the lanes that take part, and which those are.
func (c *Context) Offered(s *Step, m lanes.Member) (*[lanes.WarpSize]uint64, uint32) {
	if c.meeting.present != 0 {
		return &c.meeting.values, c.meeting.present
	}
	if s.A.Width == lanes.Word {
		for lane, word := range c.Words(&s.A, m) {
			c.Row[lane] = uint64(word)
		}
	} else {
		c.Row = *c.Doubles(&s.A, m)
	}
	return &c.Row, m.Mask
}

// Votes is offered for a predicate.
func (c *Context) Votes(s *Step, m lanes.Member) (yes, present uint32) {
	if c.meeting.present == 0 {
		return *c.Bits(&s.A, m), m.Mask
	}
	for lane := range lanes.Each(c.meeting.present) {
		yes |= uint32(c.meeting.values[lane]) << lane
	}
	return yes, c.meeting.present
}
