package wire

import "github.com/warpsim/warpsim/sim/internal/stats"

// Counters is what one SM, slice or channel has counted for each kernel, by the kernel's slot.
// Every part has its own, so that host threads share none.
type Counters struct {
	// BySlot grows as slots come into use. Its entries never move.
	BySlot []*SlotCounters
}

// SlotCounters are those of one kernel.
type SlotCounters struct {
	// Used spares a small launch from summing the counters of all the parts that it never reached.
	Used bool
	stats.Counters
}

// Of returns a kernel's counters, in order to count something.
func (c *Counters) Of(slot uint8) *stats.Counters {
	if int(slot) >= len(c.BySlot) {
		c.grow(slot)
	}
	counters := c.BySlot[slot]
	counters.Used = true
	return &counters.Counters
}

func (c *Counters) grow(slot uint8) {
	for int(slot) >= len(c.BySlot) {
		c.BySlot = append(c.BySlot, &SlotCounters{})
	}
}

// Counted returns a kernel's counters, or nil if nothing has been counted.
func (c *Counters) Counted(slot uint8) *stats.Counters {
	if int(slot) >= len(c.BySlot) || !c.BySlot[slot].Used {
		return nil
	}
	return &c.BySlot[slot].Counters
}

// AddTo adds a kernel's counters to a sum.
func (c *Counters) AddTo(sum *stats.Counters, slot uint8) {
	if int(slot) < len(c.BySlot) && c.BySlot[slot].Used {
		stats.CountersLayout.Add(sum, &c.BySlot[slot].Counters)
	}
}

// Clear starts a slot's counting again.
func (c *Counters) Clear(slot uint8) {
	if int(slot) < len(c.BySlot) && c.BySlot[slot].Used {
		c.BySlot[slot].Used = false
		stats.CountersLayout.Clear(&c.BySlot[slot].Counters)
	}
}
