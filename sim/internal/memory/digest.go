package memory

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/blake3"
)

// Digest is a running hash over the contents of allocations.
type Digest [32]byte

// Fold extends a digest by an allocation's size and bytes. Pieces that are all zero
// are left out, so it does not matter whether they were ever written.
func (a *Arena) Fold(d Digest, al Allocation) Digest {
	hasher := blake3.New()
	write := func(data []byte) { _, _ = hasher.Write(data) } // a hash cannot fail
	write(binary.LittleEndian.AppendUint64(d[:], al.Size))
	for offset := uint64(0); offset < al.Size; offset += ChunkSize {
		size := min(ChunkSize, al.Size-offset)
		if piece := a.Bytes(al.Address+offset, size); !a.untouched(al.Address+offset, size) && !allZero(piece) {
			sum := blake3.Sum256(piece)
			write(binary.LittleEndian.AppendUint64(sum[:], offset))
		}
	}
	return Digest(hasher.Sum(nil))
}

func allZero(data []byte) bool { return data[0] == 0 && bytes.Equal(data[1:], data[:len(data)-1]) }
