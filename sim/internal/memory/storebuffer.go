package memory

import (
	"errors"
	"math/bits"

	"github.com/warpsim/warpsim/sim/codec"
)

// bufferLineBytes is the unit in which a StoreBuffer keeps bytes, and in which its publishing is shared out.
const bufferLineBytes = 128

// StoreBuffer holds the global stores of one SM until the end of an epoch. The SM's own loads see them at once,
// and no other SM does, so SMs can run on different host threads. It is a device of the simulator, not a part of the
// simulated GPU, and it takes no simulated time. The zero StoreBuffer is empty.
type StoreBuffer struct {
	addresses []uint64 // of the lines, in the order in which they were first written
	lines     []bufferedLine
	// table finds a line by its address, by open addressing. An entry is the line's index plus one.
	table []uint32
	// All the lines lie from low up to high.
	low, high uint64
}

type bufferedLine struct {
	written [bufferLineBytes / 64]uint64 // a bit for each byte
	data    [bufferLineBytes]byte
}

// Empty reports whether no store is waiting.
func (b *StoreBuffer) Empty() bool { return len(b.lines) == 0 }

// Overlaps reports whether a store is waiting in or near the bytes from one address up to another.
func (b *StoreBuffer) Overlaps(address, end uint64) bool {
	if address >= b.high || end <= b.low {
		return false
	}
	for line := address &^ (bufferLineBytes - 1); line < end; line += bufferLineBytes {
		if *b.entryFor(line) != 0 {
			return true
		}
	}
	return false
}

// Write adds a store.
func (b *StoreBuffer) Write(address uint64, data []byte) {
	for len(data) > 0 {
		offset := address % bufferLineBytes
		line := b.lineFor(address - offset)
		count := uint64(copy(line.data[offset:], data))
		line.written[0] |= lowBits(offset+count) &^ lowBits(offset)
		line.written[1] |= lowBits(max(offset+count, 64)-64) &^ lowBits(max(offset, 64)-64)
		address += count
		data = data[count:]
	}
}

// lowBits has its lowest n bits set, which is all of them from 64 on.
func lowBits(n uint64) uint64 { return 1<<n - 1 }

// Overlay brings bytes that have been read from memory up to date with the stores that are waiting.
func (b *StoreBuffer) Overlay(address uint64, data []byte) {
	if b.Empty() {
		return
	}
	for len(data) > 0 {
		offset := address % bufferLineBytes
		count := min(bufferLineBytes-offset, uint64(len(data)))
		if entry := *b.entryFor(address - offset); entry != 0 {
			b.lines[entry-1].copyWritten(data[:count], offset)
		}
		address += count
		data = data[count:]
	}
}

// copyWritten copies those of the line's bytes from an offset on that have been written.
func (l *bufferedLine) copyWritten(into []byte, offset uint64) {
	end := offset + uint64(len(into))
	for half, written := range l.written {
		for written != 0 {
			first := uint64(bits.TrailingZeros64(written))
			count := uint64(bits.TrailingZeros64(^(written >> first)))
			written &^= lowBits(first + count)
			from := max(uint64(half)*64+first, offset)
			to := min(uint64(half)*64+first+count, end)
			if from < to {
				copy(into[from-offset:], l.data[from:to])
			}
		}
	}
}

// ShareOf says which of some shares of the address space an address is in. No access of one lane lies in two.
func ShareOf(address uint64, shares int) int {
	return int(scatter(address/bufferLineBytes) * uint64(shares) >> 32)
}

// scatter is Fibonacci hashing, to 32 bits.
func scatter(n uint64) uint64 { return n * 0x9e3779b97f4a7c15 >> 32 }

// Publish writes one share of the stores to memory. Different shares may be published at the same time.
func (b *StoreBuffer) Publish(to *Arena, share, shares int) {
	for i, address := range b.addresses {
		if ShareOf(address, shares) != share {
			continue
		}
		to.Touch(address, bufferLineBytes)
		line, target := &b.lines[i], to.Bytes(address, bufferLineBytes)
		if line.written[0]&line.written[1] == ^uint64(0) {
			*(*[bufferLineBytes]byte)(target) = line.data
		} else {
			line.copyWritten(target, 0)
		}
	}
}

// Clear empties a buffer whose shares have all been published.
func (b *StoreBuffer) Clear() {
	if b.Empty() {
		return
	}
	clear(b.table)
	b.addresses, b.lines = b.addresses[:0], b.lines[:0]
	b.low, b.high = 0, 0
}

// entryFor returns the entry of the table that names a line, or the empty one where it would go.
func (b *StoreBuffer) entryFor(address uint64) *uint32 {
	mask := uint64(len(b.table) - 1)
	for at := scatter(address / bufferLineBytes); ; at++ {
		entry := &b.table[at&mask]
		if *entry == 0 || b.addresses[*entry-1] == address {
			return entry
		}
	}
}

// lineFor returns the line at an address, and adds it if it is new.
func (b *StoreBuffer) lineFor(address uint64) *bufferedLine {
	if 2*len(b.lines) >= len(b.table) {
		b.growTable()
	}
	entry := b.entryFor(address)
	if *entry == 0 {
		if b.Empty() {
			b.low = address
		}
		b.low, b.high = min(b.low, address), max(b.high, address+bufferLineBytes)
		b.addresses = append(b.addresses, address)
		b.lines = append(b.lines, bufferedLine{})
		*entry = uint32(len(b.lines))
	}
	return &b.lines[*entry-1]
}

func (b *StoreBuffer) growTable() {
	b.table = make([]uint32, max(2*len(b.table), 64))
	for i, address := range b.addresses {
		*b.entryFor(address) = uint32(i + 1)
	}
}

// Inside reports whether every store lies on a page of an arena that is in use.
func (b *StoreBuffer) Inside(a *Arena) bool {
	for _, address := range b.addresses {
		if !a.Mapped(address) {
			return false
		}
	}
	return true
}

// savedLine is a line of a StoreBuffer in a checkpoint.
type savedLine struct {
	_       struct{} `cbor:",toarray"`
	Address uint64
	Written [bufferLineBytes / 64]uint64
	Data    [bufferLineBytes]byte
}

// MarshalCBOR writes the lines as a list.
func (b *StoreBuffer) MarshalCBOR() ([]byte, error) {
	saved := make([]savedLine, len(b.lines))
	for i := range saved {
		saved[i] = savedLine{Address: b.addresses[i], Written: b.lines[i].written, Data: b.lines[i].data}
	}
	return codec.Marshal(saved)
}

// UnmarshalCBOR reads what MarshalCBOR wrote.
func (b *StoreBuffer) UnmarshalCBOR(data []byte) error {
	var saved []savedLine
	err := codec.Unmarshal(data, &saved)
	if err != nil {
		return err
	}
	*b = StoreBuffer{}
	for i := range saved {
		if saved[i].Address%bufferLineBytes != 0 {
			return errors.New("a buffered store is misaligned")
		}
		*b.lineFor(saved[i].Address) = bufferedLine{written: saved[i].Written, data: saved[i].Data}
	}
	return nil
}
