package memory

import (
	"encoding/binary"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/sim"
)

// AppendMask makes a Patch write only the bytes that differ from what they were.
func AppendMask(data, old []byte) []byte {
	data = append(data, make([]byte, (len(old)+7)/8)...)
	for i := range old {
		if data[i] != old[i] {
			data[len(old)+i/8] |= 1 << (i % 8)
		}
	}
	return data
}

// WriteChanges copies only the bytes that differ from what they were.
func WriteChanges(to, fresh, old []byte) {
	word := binary.LittleEndian.Uint64
	for i := 0; i < len(fresh); i += 8 {
		switch whole := i+8 <= len(fresh); {
		case whole && word(fresh[i:]) == word(old[i:]):
		case whole && word(to[i:]) == word(old[i:]):
			binary.LittleEndian.PutUint64(to[i:], word(fresh[i:]))
		default:
			for j := i; j < min(i+8, len(fresh)); j++ {
				if fresh[j] != old[j] {
					to[j] = fresh[j]
				}
			}
		}
	}
}

// Refresh reads the chunks of some device memory that are not as they are known, and brings that up to date.
// The scratch buffer must have room for command.MaxTransfer.
func Refresh(gpu *api.GPU, address, size uint64, known []checkpoint.Data, scratch []byte, changed func(offset uint64, fresh []byte) error) error {
	for done := uint64(0); done < size; done += command.MaxTransfer {
		count := min(size-done, command.MaxTransfer)
		c := &command.Command{Op: command.Refresh, Address: address + done, Size: count, Bytes: scratch[:count], Known: known[done/sim.ChunkSize:]}
		reply, err := gpu.Give(c)
		if err != nil {
			return err
		}
		for i, part := range reply.Parts {
			if c.Knows(i, &part) {
				continue
			}
			c.Known[i] = part
			if err := changed(done+uint64(i)*sim.ChunkSize, c.Bytes[i*sim.ChunkSize:][:part.Size]); err != nil {
				return err
			}
		}
	}
	return nil
}
