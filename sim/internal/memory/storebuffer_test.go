package memory

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/warpsim/warpsim/sim/codec"
)

// A plain array of bytes says what the SM must see before the epoch's end, and everybody after it.
func TestBufferedStoresAreSeenByTheirOwnSMAndPublishedWhole(t *testing.T) {
	const size = 1 << 14
	arena, err := New(PageSize)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = arena.Close() })
	allocation, err := arena.Allocate(size, 1, "")
	if err != nil {
		t.Fatal(err)
	}
	base, memory := allocation.Address, arena.Bytes(allocation.Address, size)

	random := rand.New(rand.NewPCG(1, 2))
	want := make([]byte, size)
	buffer := &StoreBuffer{}
	for epoch := range 20 {
		before := bytes.Clone(memory)
		for range 10 * epoch {
			data := make([]byte, 1+random.IntN(1<<random.IntN(10)))
			for i := range data {
				data[i] = byte(random.Uint32())
			}
			at := random.IntN(size - len(data))
			copy(want[at:], data)
			buffer.Write(base+uint64(at), data)

			from := random.IntN(size - 300)
			seen := bytes.Clone(memory[from : from+random.IntN(300)])
			if buffer.Overlaps(base+uint64(from), base+uint64(from+len(seen))) {
				buffer.Overlay(base+uint64(from), seen)
			}
			if !bytes.Equal(seen, want[from:from+len(seen)]) {
				t.Fatalf("epoch %d: a load at %d does not see the SM's stores", epoch, from)
			}
		}
		if !bytes.Equal(memory, before) {
			t.Fatalf("epoch %d: memory changed before the end", epoch)
		}

		saved, err := codec.Marshal(buffer)
		if err != nil {
			t.Fatal(err)
		}
		restored := &StoreBuffer{}
		if err := codec.Unmarshal(saved, restored); err != nil {
			t.Fatal(err)
		}
		shares := 1 + epoch%5
		for share := range shares {
			restored.Publish(arena, share, shares)
		}
		buffer.Clear()
		if !bytes.Equal(memory, want) {
			t.Fatalf("epoch %d: memory is wrong after publishing", epoch)
		}
	}
}
