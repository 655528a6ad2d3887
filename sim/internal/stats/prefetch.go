package stats

import "encoding/json"

// Prefetch is how a cache's prefetcher did, in 32-byte sectors.
type Prefetch struct {
	// Issued sectors were fetched, and Dropped ones found no room.
	Issued  int64 `json:"issued"`
	Dropped int64 `json:"dropped"`
	// Useful ones were read before they were evicted, and Late ones of those before they had arrived.
	Useful int64 `json:"useful"`
	Late   int64 `json:"late"`
	// Uncovered counts those that reads missed all the same.
	Uncovered int64 `json:"uncovered"`
}

// Accuracy is the share of the prefetches that were useful. Some of those may be from before the measuring began.
func (p Prefetch) Accuracy() float64 { return min(ratio(p.Useful, p.Issued), 1) }

// Coverage is the share of the misses that prefetches took away.
func (p Prefetch) Coverage() float64 { return ratio(p.Useful, p.Useful+p.Uncovered) }

// Lateness is the share of the useful prefetches that were late.
func (p Prefetch) Lateness() float64 { return ratio(p.Late, p.Useful) }

// MarshalJSON adds those ratios.
func (p Prefetch) MarshalJSON() ([]byte, error) {
	type counts Prefetch
	return json.Marshal(struct {
		counts
		Accuracy float64 `json:"accuracy"`
		Coverage float64 `json:"coverage"`
		Lateness float64 `json:"lateness"`
	}{counts(p), p.Accuracy(), p.Coverage(), p.Lateness()})
}
