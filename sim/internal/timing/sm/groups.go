package sm

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// asyncWork is a copy, a product or an arrival that its warp may yet wait for.
type asyncWork struct {
	_     struct{} `cbor:",toarray"`
	EndAt int64    // wire.Never while that is not known
	ID    accessID // of a copy, in its unit
	Queue program.Queue
	// Age counts the commits to its queue since it began.
	Age uint8
}

func (w *warp) startAsync(work asyncWork, now int64) {
	w.Async = slices.DeleteFunc(w.Async, func(earlier asyncWork) bool { return earlier.EndAt <= now })
	w.Async = append(w.Async, work)
}

// noteEnd says when the oldest work with an ID in a queue ends, and reports whether there was any.
func (w *warp) noteEnd(queue program.Queue, id accessID, end int64) (found bool) {
	for i := range w.Async {
		if work := &w.Async[i]; work.Queue == queue && work.ID == id && work.EndAt == wire.Never {
			work.EndAt = end
			return true
		}
	}
	return false
}

// endAsync is noteEnd, and then wakes the warp if that is all that it waited for.
func (w *warp) endAsync(queue program.Queue, id accessID, end, now int64) {
	found := w.noteEnd(queue, id, end)
	if found && w.AwaitsMemory {
		w.resume(now)
	}
}

// commit closes the open group of a queue.
func (w *warp) commit(queue program.Queue) {
	for i := range w.Async {
		if work := &w.Async[i]; work.Queue == queue || work.Queue == program.BulkReads && queue == program.BulkCopies {
			work.Age = min(work.Age, math.MaxUint8-1) + 1
		}
	}
}

// awaitGroups delays a warp until the work in a queue of at least some age has ended.
func (w *warp) awaitGroups(queue program.Queue, age uint8) {
	end := int64(0)
	for _, work := range w.Async {
		if work.Queue == queue && work.Age >= age {
			end = max(end, work.EndAt)
		}
	}
	// The queue decides which cause the stall is charged to, once its length is known.
	switch {
	case end != wire.Never && queue == program.Products:
		w.ComputedAt = max(w.ComputedAt, end)
	case queue == program.ClusterArrivals:
		w.BarrierAt = max(w.BarrierAt, end)
	default:
		w.LoadedAt = max(w.LoadedAt, end)
	}
}
