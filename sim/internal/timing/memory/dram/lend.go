package dram

import "github.com/warpsim/warpsim/sim/internal/timing/wire"

// Busy reports whether the controller has any request.
func (c *Channel) Busy() bool { return c.Queued > 0 }

// LendBus keeps the channel's own reads and writes off its data bus for some core cycles, as soon as it is free.
func (c *Channel) LendBus(now int64, cycles float64) {
	span := wire.Time(cycles * float64(wire.At(1)))
	for _, kind := range [...]commandKind{reading, writing} {
		c.Bus.KindAt[kind] = max(c.Bus.KindAt[kind], wire.At(now)) + span
	}
	c.first.known = false
}
