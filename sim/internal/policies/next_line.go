package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterPrefetcher("next_line", func(s model.Setup, shape model.CacheShape) model.Prefetcher {
		return &nextLine{
			lineBytes: shape.LineBytes,
			degree:    s.Int("degree", 1, 1, 64),
			onHits:    s.Bool("on_hits", true),
		}
	})
}

// nextLine fetches the lines that follow the one that a load has used.
type nextLine struct {
	lineBytes, degree int
	// onHits keeps it ahead of a stream. Without it, only every other line of one is prefetched.
	onHits bool
}

func (p *nextLine) Observe(access *model.Access, outcome model.Outcome, cache model.Prefetches) {
	if outcome != model.Miss && !p.onHits {
		return
	}
	line := access.Start() &^ uint64(p.lineBytes-1)
	cache.Fetch(line+uint64(p.lineBytes), p.degree*p.lineBytes)
}
