package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterPrefetcher("stride", func(s model.Setup, _ model.CacheShape) model.Prefetcher {
		return &stride{
			table:      make([]strideEntry, s.Int("entries", 1024, 1, 1<<16)),
			degree:     s.Int("degree", 2, 1, 64),
			distance:   s.Int("distance", 1, 1, 1024),
			confidence: s.Int("confidence", 1, 0, 16),
		}
	})
}

// stride is a reference prediction table (Chen and Baer, 1995) with an entry for each load of each warp.
// Once a load has moved by the same stride a few times, it fetches where that load will be.
type stride struct {
	table []strideEntry
	// It fetches for degree iterations, from distance ahead, after the stride has been repeated confidence times.
	degree, distance, confidence int
}

type strideEntry struct {
	load    warpLoad
	last    uint64
	stride  int64
	repeats int
}

type warpLoad struct {
	launch, pc int32
	sm, warp   uint16
}

func (p *stride) Observe(access *model.Access, _ model.Outcome, cache model.Prefetches) {
	load, start := warpLoad{access.Launch, access.PC, access.SM, access.Warp}, access.Start()
	const mixer = 0x9e3779b97f4a7c15
	hash := (uint64(load.pc)<<32 | uint64(load.sm)<<16 | uint64(load.warp)) * mixer >> 32
	e := &p.table[hash%uint64(len(p.table))]
	// A load of several lines is tracked by its first, and the others are taken to move with that.
	if !cache.Follows() {
		e.train(load, start)
	}
	if e.load != load || e.stride == 0 || e.repeats < p.confidence {
		return
	}
	for ahead := p.distance; ahead < p.distance+p.degree; ahead++ {
		cache.Fetch(start+uint64(int64(ahead)*e.stride), int(access.End()-start))
	}
}

func (e *strideEntry) train(load warpLoad, address uint64) {
	switch step := int64(address - e.last); {
	case e.load != load:
		*e = strideEntry{load: load}
	case step == 0: // it is still in the same sector
	case step == e.stride:
		e.repeats++
	default:
		e.stride, e.repeats = step, 0
	}
	e.last = address
}
