package sm

import (
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// productQueue is the asynchronous products that wait for a sub-core's tensor core. They take their turns in order.
type productQueue struct {
	Waiting wire.Queue[product]
	FreeAt  wire.Time
}

type product struct {
	_       struct{} `cbor:",toarray"`
	ReadyAt int64
	// Interval is how long it holds the tensor core, unless shared memory is slower to give it SharedBytes.
	Interval    wire.Time
	SharedBytes int
	Warp        uint16
}

func (s *SM) queueProduct(w *warp, o *opRest, now int64) {
	q := &s.Async.Products[w.subCore.index]
	*q.Waiting.Push() = product{ReadyAt: now + 1, Interval: o.productInterval, SharedBytes: o.Async.SharedBytes, Warp: w.index}
	w.startAsync(asyncWork{Queue: program.Products, EndAt: wire.Never}, now)
	s.Residents.Blocks[w.Block].Pending++
	s.Async.runBy(now + 1)
}

// runProducts starts those whose turn has come, and returns when the next may.
func (s *SM) runProducts(q *productQueue, now int64) (next int64) {
	for ; q.Waiting.Len() > 0; q.Waiting.Pop() {
		p := q.Waiting.Front()
		start := max(q.FreeAt, wire.At(p.ReadyAt))
		if start.Cycle() > now {
			return start.Cycle()
		}
		q.FreeAt = max(start+p.Interval, s.useBanks(p.SharedBytes, start))
		end := q.FreeAt.Cycle() + 1 + int64(s.gpu.Warpgroup.Latency)
		w := &s.Warps[p.Warp]
		w.endAsync(program.Products, 0, end, now)
		s.endPending(&s.Residents.Blocks[w.Block], end)
	}
	return wire.Never
}

// queuedProducts counts those of a warp that have not had their turn.
func (w *warp) queuedProducts() (count int) {
	for _, work := range w.Async {
		if work.Queue == program.Products && work.EndAt == wire.Never {
			count++
		}
	}
	return count
}
