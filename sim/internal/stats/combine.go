package stats

// Combine returns counters in which each count is a function of the same count in some others. The function may keep no slice.
// It is how an estimate reaches every counter without naming any.
func Combine(parts []*Counters, of func(counts []int64) int64) *Counters {
	combined, counts := &Counters{}, make([]int64, len(parts))
	// Adding them all gives the result every entry that any of them has.
	for _, part := range parts {
		CountersLayout.Add(combined, part)
	}
	gather := func(count func(part *Counters) int64) int64 {
		for i, part := range parts {
			counts[i] = count(part)
		}
		return of(counts)
	}
	for _, offset := range CountersLayout.numbers {
		*fieldAt[int64](combined, offset) = gather(func(part *Counters) int64 { return *fieldAt[int64](part, offset) })
	}
	for _, offset := range CountersLayout.histograms {
		histogram := *fieldAt[Histogram](combined, offset)
		for n := range histogram {
			histogram[n] = gather(func(part *Counters) int64 { return fieldAt[Histogram](part, offset).at(n) })
		}
	}
	for _, offset := range CountersLayout.tables {
		table := *fieldAt[map[string]int64](combined, offset)
		for name := range table {
			table[name] = gather(func(part *Counters) int64 { return (*fieldAt[map[string]int64](part, offset))[name] })
		}
	}
	combined.trimHistograms()
	return combined
}

func (h *Histogram) at(n int) int64 {
	if n >= len(*h) {
		return 0
	}
	return (*h)[n]
}
