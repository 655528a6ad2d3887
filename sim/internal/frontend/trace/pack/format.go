// Package pack is the compact, indexed form of one kernel's trace. It is the only form that is replayed: text is packed first.
//
// A file is its magic, then frames, and then where the last of those starts. docs/traces.md has the layout.
// The instructions are listed once, and a warp's stream names them in runs. It is cut into pages that each stand alone,
// so that they can be made on any thread, and a warp needs only one in memory.
package pack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
)

// Version is that of the format. Every later release reads it.
const Version = 1

const magic = "\x89WSTRACE"

// IsPacked reports whether a file that starts with some bytes is a packed trace.
func IsPacked(start []byte) bool { return bytes.HasPrefix(start, []byte(magic)) }

// Contents is a file's last frame: all that is known of the kernel without a look at its blocks.
type Contents struct {
	Version int         `cbor:"version"`
	Header  sass.Header `cbor:"header"`
	// Source is the name of the text's file, without its directory. Digest is a hash of that, so it is the same for every form of one trace.
	Source string   `cbor:"source"`
	Digest [16]byte `cbor:"digest"`
	// Entries is indexed by ID.
	Entries []Entry `cbor:"entries"`
	// Local bounds the offsets in a thread's local memory that are used.
	Local Range `cbor:"local"`
	// Clustered says that the blocks were launched in clusters.
	Clustered bool `cbor:"clustered,omitempty"`
	// Index has the offset of a frame for each blocksPerIndex blocks.
	Index []int64 `cbor:"index"`
}

// ID is an instruction's place in Contents.Entries. Instructions that follow each other mostly have IDs that do.
type ID = int32

// MostInstructions bounds the different instructions of a kernel.
const MostInstructions = 1 << 20

// Entry is an instruction, and what the whole trace shows of it.
type Entry struct {
	sass.Instruction
	Executed Count `cbor:"executed"`
	// Next is the instruction that always comes after it, or Various.
	Next ID `cbor:"next"`
	// Line is where the text first has it.
	Line int64 `cbor:"line"`
}

// Various is the Entry.Next of an instruction that is followed by more than one, or that ends a warp.
const Various ID = -1

// Count is a number of warp instructions, and of the thread instructions in them.
type Count struct {
	_              struct{} `cbor:",toarray"`
	Warps, Threads int64
}

// Add accumulates another count.
func (c *Count) Add(other Count) {
	c.Warps += other.Warps
	c.Threads += other.Threads
}

// Range is the offsets from Low up to High. It is empty if High is 0.
type Range struct {
	_         struct{} `cbor:",toarray"`
	Low, High uint64
}

// Cover widens the range to hold another.
func (r *Range) Cover(other Range) {
	switch {
	case other.High == 0:
	case r.High == 0:
		*r = other
	default:
		r.Low, r.High = min(r.Low, other.Low), max(r.High, other.High)
	}
}

// blocksPerIndex keeps what is in memory of the index small, however many blocks there are.
const blocksPerIndex = 1024

// A frame is a word with its length, whose top bit says that zstd has compressed it, a word with its CRC-32C, and its bytes.
const (
	frameHeaderBytes = 8
	compressedFlag   = 1 << 31
	mostFrameBytes   = 1 << 28
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum includes the length, so that a frame of zeros is not a valid one.
func checksum(header, data []byte) uint32 {
	return crc32.Update(crc32.Checksum(header[:4], castagnoli), castagnoli, data)
}

// These fail only for bad options.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<17))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(mostFrameBytes), zstd.WithDecoderConcurrency(0))
		return decoder
	})
)

var errMalformed = errors.New("its contents are malformed")

// fields is what is left to decode of a frame. Once anything is missing, all reads give zero.
type fields struct {
	data      []byte
	malformed bool
}

func (f *fields) unsigned() uint64 {
	if len(f.data) > 0 && f.data[0] < 0x80 {
		value := f.data[0]
		f.data = f.data[1:]
		return uint64(value)
	}
	value, length := binary.Uvarint(f.data)
	if length <= 0 {
		*f = fields{malformed: true}
		return 0
	}
	f.data = f.data[length:]
	return value
}

func (f *fields) signed() uint64 { return unfold(f.unsigned()) }

// unfold gives a number back the sign that binary.AppendVarint has put in its lowest bit. It wraps as addresses do.
func unfold(folded uint64) uint64 { return folded>>1 ^ -(folded & 1) }

// sized reads a length, and then so many bytes.
func (f *fields) sized() []byte {
	length := f.unsigned()
	if length > uint64(len(f.data)) {
		*f = fields{malformed: true}
		return nil
	}
	taken := f.data[:length]
	f.data = f.data[length:]
	return taken
}

func appendSized(to, data []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(data))), data...)
}
