package timing

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// wave gathers what a GPU's worth of blocks ask of L2 while it is warmed.
//
// Functional execution runs blocks one after another, and timing runs them side by side. Where their data overflows L2,
// that order decides what is left in it. So the requests are served as if the blocks had taken turns, an access each.
type wave struct {
	Requests []waveRequest
	// Blocks counts those that have begun. The latest has the index Block, and has had so many Turns.
	Blocks int
	Block  int64
	Turns  uint32

	order []uint64 // room for sorting
}

type waveRequest struct {
	_       struct{} `cbor:",toarray"`
	Turn    uint32
	Request wire.Request
}

// continues reports whether a block is the one that was running, as it is after a pause.
func (w *wave) continues(block int64) bool { return w.Blocks > 0 && w.Block == block }

func (w *wave) begin(block int64) {
	w.Blocks++
	w.Block, w.Turns = block, 0
}

func (w *wave) add(r *wire.Request) {
	w.Requests = append(w.Requests, waveRequest{Turn: w.Turns, Request: *r})
}

// drain passes on the requests in their turns, and starts another wave.
func (w *wave) drain(serve func(*wire.Request)) {
	const indexBits = 32
	w.order = w.order[:0]
	for i := range w.Requests {
		w.order = append(w.order, uint64(w.Requests[i].Turn)<<indexBits|uint64(i))
	}
	slices.Sort(w.order)
	for _, key := range w.order {
		serve(&w.Requests[uint32(key)].Request)
	}
	w.clear()
}

func (w *wave) clear() { w.Requests, w.Blocks = w.Requests[:0], 0 }
