package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Widened remembers the doubles that were made of a multiplicand's registers, since comparing is quicker than widening.
type Widened struct {
	element     ptx.Type
	perRegister int // doubles
	registers   [][lanes.WarpSize]uint32
	rows        []float64
	latest      []*[lanes.WarpSize]uint32 // where the registers in hand are
}

// Of returns the rows of each of a member's registers in turn. The widener must follow from the type of element.
func (w *Widened) Of(c *Context, m lanes.Member, registers []lanes.Ref, element ptx.Type, widen lanes.Widener) []float64 {
	isNew := w.element != element || len(w.registers) != len(registers)
	if isNew {
		w.perRegister = lanes.WarpSize * 32 / element.Bits()
		doubles := len(registers) * w.perRegister
		w.element = element
		w.registers = slices.Grow(w.registers[:0], len(registers))[:len(registers)]
		w.latest = slices.Grow(w.latest[:0], len(registers))[:len(registers)]
		w.rows = slices.Grow(w.rows[:0], doubles)[:doubles]
	}
	latest := w.latest[:len(registers)]
	for i := range latest {
		latest[i] = c.Words(&registers[i], m)
	}
	changed := c.Launch.Program.Routines.CopyChanged(&w.registers[0], &latest[0], len(latest))
	if isNew {
		changed = 1<<len(latest) - 1
	}
	for i := range lanes.Each(changed) {
		widen(&w.rows[i*w.perRegister], latest[i])
	}
	return w.rows
}
