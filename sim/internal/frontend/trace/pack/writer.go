package pack

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/warpsim/warpsim/sim/codec"
)

// Writer writes a file, block by block and warp by warp. It holds only the first page of each of one block's warps.
// A failure of the output is kept until Close.
type Writer struct {
	out        *bufio.Writer
	offset     int64
	compresses bool
	compressed []byte

	// block is the frame of the block so far, and blockCount its instructions.
	block      []byte
	blockCount Count
	// hasHead says that the present warp has had its first page.
	hasHead bool

	// index is the frame of the last few blocks' places, and indexes has the offsets of the earlier such frames.
	index   []byte
	indexes []int64
	blocks  int64
}

// NewWriter starts a file. Compression makes it several times smaller, and a little slower to replay.
func NewWriter(out io.Writer, compresses bool) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), compresses: compresses}
	w.write([]byte(magic))
	return w
}

func (w *Writer) write(data []byte) {
	_, _ = w.out.Write(data) // its failure is kept
	w.offset += int64(len(data))
}

// Err returns the failure of the output, if there has been one.
func (w *Writer) Err() error {
	_, err := w.out.Write(nil)
	return err
}

// writeFrame returns the frame's offset.
func (w *Writer) writeFrame(data []byte) int64 {
	flag := uint32(0)
	if w.compresses {
		w.compressed = compressor().EncodeAll(data, w.compressed[:0])
		if len(w.compressed) < len(data) {
			data, flag = w.compressed, compressedFlag
		}
	}
	start := w.offset
	header := binary.LittleEndian.AppendUint32(make([]byte, 0, frameHeaderBytes), uint32(len(data))|flag)
	w.write(binary.LittleEndian.AppendUint32(header, checksum(header, data)))
	w.write(data)
	return start
}

// BeginWarp starts a warp of the present block, which has so many instructions. Its pages follow.
//
// A block's frame has, for each warp, its number and that count. Unless the count is 0, the warp's first page follows,
// and then the offset of its second, unless it has only one. The others come straight after the second.
func (w *Writer) BeginWarp(warp int, instructions int64) {
	w.block = binary.AppendUvarint(binary.AppendUvarint(w.block, uint64(warp)), uint64(instructions))
	w.hasHead = false
}

// AddPage takes the warp's next page, and is told whether that is its last.
func (w *Writer) AddPage(p *Page, isLast bool) {
	w.blockCount.Add(p.Count)
	if w.hasHead {
		w.writeFrame(p.Bytes)
		return
	}
	w.hasHead = true
	w.block = appendSized(w.block, p.Bytes)
	if !isLast {
		w.block = binary.AppendUvarint(w.block, uint64(w.offset))
	}
}

// EndBlock follows the block's last warp. An index has each block's offset and length, and its Count.
func (w *Writer) EndBlock() {
	start := w.writeFrame(w.block)
	for _, field := range [...]int64{start, w.offset - start, w.blockCount.Warps, w.blockCount.Threads} {
		w.index = binary.AppendUvarint(w.index, uint64(field))
	}
	w.block, w.blockCount = w.block[:0], Count{}
	w.blocks++
	if w.blocks%blocksPerIndex == 0 {
		w.writeIndex()
	}
}

func (w *Writer) writeIndex() {
	w.indexes = append(w.indexes, w.writeFrame(w.index))
	w.index = w.index[:0]
}

// Close ends the file with its contents, in which it fills in the version and the index.
func (w *Writer) Close(c *Contents) error {
	if len(w.index) > 0 {
		w.writeIndex()
	}
	c.Version, c.Index = Version, w.indexes
	encoded, err := codec.Marshal(c)
	if err != nil {
		return err
	}
	w.write(binary.LittleEndian.AppendUint64(nil, uint64(w.writeFrame(encoded))))
	return w.out.Flush()
}
