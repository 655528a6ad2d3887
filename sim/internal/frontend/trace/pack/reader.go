package pack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"sync"

	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
)

// File is a packed trace that is open. Its blocks may be read on several threads at once.
type File struct {
	Contents
	name string
	data io.ReaderAt
	size int64
	// withoutOperands counts, for each ID, the instructions from there on that have none.
	withoutOperands []int32
}

// Open reads a file's contents. The name stands for it in errors.
func Open(name string, data io.ReaderAt, size int64) (*File, error) {
	f := &File{name: name, data: data, size: size}
	var last [8]byte
	lastAt := size - int64(len(last))
	if lastAt < int64(len(magic)) {
		return nil, f.damaged(size, errors.New("it is cut short"))
	}
	if _, err := data.ReadAt(last[:], lastAt); err != nil {
		return nil, f.damaged(lastAt, err)
	}
	offset := int64(binary.LittleEndian.Uint64(last[:]))
	if offset < int64(len(magic)) || offset >= lastAt {
		return nil, f.damaged(lastAt, errors.New("it is cut short, or does not end as a packed trace does"))
	}
	encoded, _, err := f.readFrame(offset, 0, nil)
	if err != nil {
		return nil, err
	}
	// A later format may have changed any of the other fields.
	var version struct {
		Version int `cbor:"version"`
	}
	if codec.Unmarshal(encoded, &version) == nil && version.Version > Version {
		return nil, fmt.Errorf("%s has format %d, and this warpsim reads up to %d; use a newer one", name, version.Version, Version)
	}
	if err := errors.Join(codec.Unmarshal(encoded, &f.Contents), f.Header.Check()); err != nil {
		return nil, f.damaged(offset, err)
	}
	if !f.wellFormed() {
		return nil, f.damaged(offset, errMalformed)
	}
	f.withoutOperands = make([]int32, len(f.Entries)+1)
	for id := range slices.Backward(f.Entries) {
		if !f.Entries[id].HasOperands() {
			f.withoutOperands[id] = 1 + f.withoutOperands[id+1]
		}
	}
	return f, nil
}

func (c *Contents) wellFormed() bool {
	isBad := func(e Entry) bool {
		registers := slices.Concat(e.Reads, e.Writes, []sass.Register{0})
		return e.Opcode == "" || e.Next < Various || int(e.Next) >= len(c.Entries) || slices.Max(registers) >= sass.RegisterLimit ||
			e.Barrier >= sass.Barriers
	}
	indexes := (c.Header.Blocks() + blocksPerIndex - 1) / blocksPerIndex
	localFits := c.Local.Low <= c.Local.High && c.Local.High <= 2*sass.WindowBytes
	return int64(len(c.Index)) == indexes && localFits && len(c.Entries) <= MostInstructions && !slices.ContainsFunc(c.Entries, isBad)
}

// Name is the one that the file was opened under.
func (f *File) Name() string { return f.name }

// Locate names a line of the text, which the file may have been converted from.
func (f *File) Locate(line int64) string {
	if path.Base(f.name) == f.Source {
		return fmt.Sprintf("%s:%d", f.name, line)
	}
	return fmt.Sprintf("%s, from %s:%d", f.name, f.Source, line)
}

func (f *File) damaged(offset int64, cause error) error {
	return fmt.Errorf("%s is damaged at byte %d: %w; convert its text again", f.name, offset, cause)
}

// compressedFrames lends buffers for what is about to be decompressed.
var compressedFrames = sync.Pool{New: func() any { return new([]byte) }}

// readFrame reads the frame at an offset into a buffer, in one call if it has at most so many bytes. It also returns where the frame ends.
func (f *File) readFrame(offset, likelyBytes int64, buffer []byte) (data []byte, end int64, err error) {
	buffer, err = f.read(offset, min(max(likelyBytes, frameHeaderBytes), f.size-offset), buffer)
	if err != nil {
		return nil, 0, err
	}
	word := binary.LittleEndian.Uint32(buffer)
	length := frameHeaderBytes + int64(word&^compressedFlag)
	if length > int64(len(buffer)) {
		buffer, err = f.read(offset, length, buffer)
		if err != nil {
			return nil, 0, err
		}
	}
	data = buffer[frameHeaderBytes:length]
	if checksum(buffer, data) != binary.LittleEndian.Uint32(buffer[4:]) {
		return nil, 0, f.damaged(offset, errors.New("its checksum is wrong"))
	}
	if word&compressedFlag == 0 {
		return append(buffer[:0], data...), offset + length, nil
	}
	compressed, _ := compressedFrames.Get().(*[]byte)
	defer compressedFrames.Put(compressed)
	*compressed = append((*compressed)[:0], data...)
	data, err = decompressor().DecodeAll(*compressed, buffer[:0])
	if err != nil {
		return nil, 0, f.damaged(offset, err)
	}
	return data, offset + length, nil
}

func (f *File) read(offset, length int64, buffer []byte) ([]byte, error) {
	if offset < 0 || length < frameHeaderBytes || length > min(f.size-offset, mostFrameBytes) {
		return nil, f.damaged(offset, errors.New("a frame reaches beyond the file's end"))
	}
	if int64(cap(buffer)) < length {
		// The next frame is likely to be about as long. Growing by append's rule would double what every resident block holds.
		buffer = make([]byte, length, length+length/8)
	}
	buffer = buffer[:length]
	if _, err := f.data.ReadAt(buffer, offset); err != nil {
		return nil, fmt.Errorf("cannot read %s at byte %d: %w", f.name, offset, err)
	}
	return buffer, nil
}

// Place is where a block lies in its file, and how much work it is.
type Place struct {
	offset, length int64
	Count          Count
}

// Index finds the blocks of a file. It keeps the part that it last read, so only one thread may use it.
type Index struct {
	File   *File
	first  int64
	places []Place
}

// Find returns the place of a block, counted in the order of the trace.
func (x *Index) Find(block int64) (Place, error) {
	first := block / blocksPerIndex * blocksPerIndex
	if x.first != first || len(x.places) == 0 {
		x.places = x.places[:0]
		offset := x.File.Index[block/blocksPerIndex]
		data, _, err := x.File.readFrame(offset, 0, nil)
		if err != nil {
			return Place{}, err
		}
		f, places := fields{data: data}, x.places
		for range min(x.File.Header.Blocks()-first, blocksPerIndex) {
			places = append(places, Place{int64(f.unsigned()), int64(f.unsigned()), Count{Warps: int64(f.unsigned()), Threads: int64(f.unsigned())}})
		}
		if f.malformed {
			return Place{}, x.File.damaged(offset, errMalformed)
		}
		x.first, x.places = first, places
	}
	return x.places[block-first], nil
}

// Block is the streams of a block's warps. Its buffers serve one block after another.
type Block struct {
	Warps []Stream
	Frame []byte
}

// Load puts each warp at its first instruction.
func (b *Block) Load(f *File, place Place) (err error) {
	warps := f.Header.Warps()
	b.Warps = slices.Grow(b.Warps[:0], warps)[:warps]
	for i := range b.Warps {
		b.Warps[i] = Stream{file: f, buffer: b.Warps[i].buffer, pageAt: place.offset}
	}
	b.Frame, _, err = f.readFrame(place.offset, place.length, b.Frame)
	if err != nil {
		return err
	}
	for frame := (fields{data: b.Frame}); len(frame.data) > 0; {
		warp := frame.unsigned()
		if warp >= uint64(warps) {
			return f.damaged(place.offset, errMalformed)
		}
		if err := b.Warps[warp].begin(&frame); err != nil {
			return err
		}
	}
	return nil
}
