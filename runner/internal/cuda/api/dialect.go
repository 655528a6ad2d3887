package api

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
