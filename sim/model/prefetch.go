package model

import "github.com/warpsim/warpsim/sim/internal/mechanism/registry"

// Prefetcher fetches into a cache what it expects to be needed. The key prefetcher of each cache names it.
// The cache counts how well it does: see "prefetch" in stats.json.
type Prefetcher interface {
	// Observe is told of each load that its cache accepts, during warming too, but not of the cache's own prefetches.
	Observe(access *Access, outcome Outcome, cache Prefetches)
}

// Prefetches takes a prefetcher's requests. They go down the same path as misses, and take the same MSHRs and bandwidth.
type Prefetches interface {
	// Fetch asks for the sectors that hold some bytes. Those that are present or on their way are skipped.
	// One for which there is no room now is dropped, and so is one that belongs to another slice of L2.
	Fetch(address uint64, bytes int)
	// Follows reports whether the observed access is not the first of its instruction. A slice of L2 cannot tell, and says no.
	Follows() bool

	registry.Sealed
}

// RegisterPrefetcher adds a prefetcher. Each SM's cache and each slice of L2 gets an instance.
func RegisterPrefetcher(name string, build func(Setup, CacheShape) Prefetcher) {
	registry.Add(name, build)
}
