package api

import (
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// Dialect is the version of the rules by which calls become commands. A run keeps the one that it began with, since a
// program that is started again must repeat the commands in its journal.
type Dialect int

// The dialects.
const (
	// InstantCopies has copies that take no time, and launches without hints.
	InstantCopies Dialect = iota
	// QueuedCopies puts copies in the device's queue, and gives launches their hints.
	QueuedCopies

	// LatestDialect is that of new runs.
	LatestDialect = QueuedCopies
)

// inDialect takes out of a command what the run's dialect does not say.
func (g *GPU) inDialect(c *command.Command) {
	if c.Launch != nil && g.Dialect < QueuedCopies {
		c.Launch.InGraph, c.Launch.Hints = false, sim.Hints{}
	}
}
