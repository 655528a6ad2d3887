package fatbin

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

func textFor(architecture uint32) string { return strings.Repeat("ptx ", int(architecture)) }

// container has PTX for three architectures, each stored in another way.
func container(tb testing.TB) []byte {
	tb.Helper()
	var body []byte
	for architecture, flags := range map[uint32]uint64{60: 0, 75: flagLZ4, 86: flagZstd} {
		plain := []byte(textFor(architecture) + "\x00")
		stored := plain
		switch flags {
		case flagLZ4:
			stored = make([]byte, lz4.CompressBlockBound(len(plain)))
			n, _ := lz4.CompressBlock(plain, stored, nil)
			stored = stored[:n]
		case flagZstd:
			stored = zstd.EncodeTo(nil, plain)
		}
		body, _ = binary.Append(body, binary.LittleEndian, entryHeader{
			Kind: kindPTX, HeaderSize: 72, PaddedSize: uint64(len(stored) + 3), CompressedSize: uint32(len(stored)),
			Architecture: architecture, Flags: flags, UncompressedSize: uint64(len(plain)),
		})
		body = append(append(append(body, make([]byte, 8)...), stored...), 0, 0, 0)
	}
	data, _ := binary.Append(nil, binary.LittleEndian, containerHeader{Magic: magic, HeaderSize: HeaderBytes, Size: uint64(len(body))})
	return append(data, body...)
}

func TestTheNewestPTXThatTheGPUCanRunIsChosen(t *testing.T) {
	for capability, want := range map[int]uint32{50: 60, 70: 60, 75: 75, 80: 75, 90: 86} {
		if code, err := Select(container(t), capability); err != nil || string(code.PTX) != textFor(want) {
			t.Errorf("sm_%d gets %+v, %v; want the PTX for sm_%d", capability, code, err, want)
		}
	}
}

func FuzzSelect(f *testing.F) {
	f.Add(container(f), 80)
	f.Fuzz(func(t *testing.T, data []byte, capability int) {
		if code, err := Select(data, capability); (code == nil) == (err == nil) {
			t.Errorf("got %v and %v", code, err)
		}
	})
}
