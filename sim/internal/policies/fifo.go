package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterReplacement("fifo", func(_ model.Setup, shape model.CacheShape) model.Replacement {
		return &fifo{*newLRU(shape)}
	})
}

// fifo evicts the line that came in first: it is lru that takes no notice of hits.
type fifo struct{ lru }

func (*fifo) Touched(int, int, *model.Access) {}
