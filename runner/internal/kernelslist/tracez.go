package kernelslist

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// A .tracez file is the header's text up to a zero byte, a dictionary for zstd, each warp's lines in frames of zstd, an index of
// the blocks and their warps, and where that index starts. Numbers are little-endian.

// textOfTracez returns the text that a .tracez file was made from.
func textOfTracez(file *io.SectionReader) io.ReadCloser {
	text, writer := io.Pipe()
	go func() {
		out := bufio.NewWriterSize(writer, partBytes)
		err := (&tracez{file: file, out: out}).write()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		writer.CloseWithError(errors.Join(out.Flush(), err))
	}()
	return text
}

type tracez struct {
	file    *io.SectionReader
	out     *bufio.Writer
	decoder *zstd.Decoder
	lines   []byte
}

// mostFrameBytes is far more than a header, a dictionary or the lines of one frame take.
const mostFrameBytes = 256 << 20

func readNumbers[T any](from io.Reader) (numbers T, err error) {
	err = binary.Read(from, binary.LittleEndian, &numbers)
	return numbers, err
}

func (t *tracez) from(offset uint64) io.Reader {
	start := int64(min(offset, uint64(t.file.Size())))
	return io.NewSectionReader(t.file, start, t.file.Size()-start)
}

func readBytes(from io.Reader, count uint32) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, int64(min(count, mostFrameBytes))))
	if err == nil && len(data) < int(count) {
		err = io.ErrUnexpectedEOF
	}
	return data, err
}

func (t *tracez) write() error {
	start := bufio.NewReader(io.LimitReader(t.from(0), mostFrameBytes))
	header, err := start.ReadBytes(0)
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "%s\n", header[:len(header)-1])
	if err := t.readDictionary(start); err != nil {
		return err
	}
	defer t.decoder.Close()

	const footerBytes = 8
	indexAt, err := readNumbers[uint64](t.from(uint64(t.file.Size() - footerBytes)))
	if err != nil {
		return err
	}
	index := bufio.NewReader(t.from(indexAt))
	blocks, err := readNumbers[uint32](index)
	for ; blocks > 0 && err == nil; blocks-- {
		err = t.writeBlock(index)
	}
	return err
}

func (t *tracez) readDictionary(from io.Reader) error {
	sizes, err := readNumbers[struct{ Dictionary, _ uint32 }](from)
	if err != nil {
		return err
	}
	dictionary, err := readBytes(from, sizes.Dictionary)
	if err != nil {
		return err
	}
	options := []zstd.DOption{zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(mostFrameBytes)}
	if len(dictionary) > 0 {
		options = append(options, zstd.WithDecoderDicts(dictionary))
	}
	t.decoder, err = zstd.NewReader(nil, options...)
	return err
}

func (t *tracez) writeBlock(index *bufio.Reader) error {
	block, err := readNumbers[struct {
		Index, Cluster, InCluster [3]uint32
		Rank, Warps               uint32
	}](index)
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "#BEGIN_TB\nthread block = %d,%d,%d\ncluster rank = %d\n", block.Index[0], block.Index[1], block.Index[2], block.Rank)
	for number := range block.Warps {
		warp, err := readNumbers[struct {
			Instructions, Frames uint32
			Offset               uint64
		}](index)
		if err != nil {
			return err
		}
		fmt.Fprintf(t.out, "warp = %d\ninsts = %d\n", number, warp.Instructions)
		// The index goes on with the instructions in each frame, and the warp's data begins with its two counts again.
		_, err = index.Discard(4 * int(warp.Frames))
		frames := t.from(warp.Offset + 8)
		for left := warp.Frames; left > 0 && err == nil; left-- {
			err = t.writeFrame(frames)
		}
		if err != nil {
			return err
		}
	}
	_, err = t.out.WriteString("#END_TB\n")
	return err
}

func (t *tracez) writeFrame(frames io.Reader) error {
	size, err := readNumbers[uint32](frames)
	if err != nil {
		return err
	}
	compressed, err := readBytes(frames, size)
	if err != nil {
		return err
	}
	t.lines, err = t.decoder.DecodeAll(compressed, t.lines[:0])
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(t.out, "%s\n", bytes.TrimSuffix(t.lines, []byte("\n")))
	return err
}
