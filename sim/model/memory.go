package model

import "github.com/warpsim/warpsim/sim/internal/mechanism/registry"

// Line is a cache line. A mechanism must not change it.
type Line struct {
	_ struct{}
	// Address is the device address of its first byte.
	Address uint64
	// Valid sectors can be read. Of Partial ones only some bytes have been written, and Fetching ones are on their way.
	Valid, Partial, Fetching, Dirty Sectors
}

// Evictable reports whether no fill is on its way to the line.
func (l *Line) Evictable() bool { return l.Fetching == 0 }

// Level names a cache.
type Level uint8

// The caches. Each SM has one of each but L2, of which each memory partition has some slices.
const (
	L1 Level = iota
	ConstantCache
	TextureCache
	L2
)

// String is the cache's table in a GPU's config.
func (l Level) String() string { return [...]string{"l1", "constant_cache", "texture_cache", "l2"}[l] }

// CacheShape describes the cache that a mechanism is built for.
type CacheShape struct {
	_     struct{}
	Level Level
	// Ways is the most that it will have. L1 has fewer while shared memory takes a part of it.
	Sets, Ways             int
	LineBytes, SectorBytes int
}

// Replacement decides what a cache keeps. The key replacement of each cache names it.
// A set's ways come into use in order, from 0.
type Replacement interface {
	// Admit says whether a missing line is to be cached or bypassed.
	// An access that is blocked asks again, any number of times.
	Admit(set int, access *Access) bool
	// Victim picks an Evictable way of a full set, or returns None to block the access for now.
	Victim(set int, lines []Line) int
	// Inserted says that a way has been given a new line, and Touched that its line has been used again.
	Inserted(set, way int, access *Access)
	Touched(set, way int, access *Access)
	// Cleared says that a set is empty again.
	Cleared(set int)
}

// RegisterReplacement adds a replacement policy.
func RegisterReplacement(name string, build func(Setup, CacheShape) Replacement) {
	registry.Add(name, build)
}

// Hash spreads addresses over channels, slices, sets or banks. The keys that end in hash name it.
//
// Consecutive units of address are dealt out in rows of one for each bucket, and a hash says where in the
// circle of buckets each row starts. So no hash can map two addresses to one place, for any number of buckets.
type Hash interface {
	// Rotation must depend on the row alone.
	Rotation(row uint64) uint32
}

// RegisterHash adds a hash. Its constructor is told the number of buckets.
func RegisterHash(name string, build func(s Setup, buckets int) Hash) { registry.Add(name, build) }

// DRAMRequest is a transfer of some sectors of one row.
type DRAMRequest struct {
	_   struct{} `cbor:",toarray"`
	Row int64
	// Order counts the requests that reached the controller before it.
	Order int64
	// Tag belongs to the controller.
	Tag uint64
	// SM is that of the access that caused it.
	SM      uint16
	Sectors uint8
	Write   bool
}

// NoRow is the open row of a bank that is closed.
const NoRow = -1

// DRAMScheduler orders each bank's requests; among banks, the command that can issue first does.
// The key dram.scheduler names it.
type DRAMScheduler interface {
	// Pick returns the index of the request that a bank serves next. The queue is oldest first, and not empty.
	Pick(bank int, openRow int64, queue []DRAMRequest) int
}

// RegisterDRAMScheduler adds a DRAM scheduler. Its constructor is told the number of banks.
func RegisterDRAMScheduler(name string, build func(s Setup, banks int) DRAMScheduler) {
	registry.Add(name, build)
}
