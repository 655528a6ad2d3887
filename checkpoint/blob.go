package checkpoint

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/zeebo/blake3"

	"github.com/warpsim/warpsim/sim"
)

// maxBlob is the size at which data is cut into blobs.
const maxBlob = sim.ChunkSize

// hash is the BLAKE3 hash of a blob, and its name.
type hash = [32]byte

func hashOf(data []byte) hash { return blake3.Sum256(data) }

func short(h hash) string { return hex.EncodeToString(h[:8]) }

// compressor deflates blobs. Deflate, unlike zstd, is in every language's standard library.
type compressor struct {
	writer *flate.Writer
	out    bytes.Buffer
}

var compressors = sync.Pool{New: func() any {
	writer, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for a bad level
	return &compressor{writer: writer}
}}

func (c *compressor) deflate(data []byte) ([]byte, error) {
	c.out.Reset()
	c.writer.Reset(&c.out)
	_, err := c.writer.Write(data)
	err = errors.Join(err, c.writer.Close())
	return c.out.Bytes(), err
}

// A sample must shrink by one of these ratios for its blob to be worth compressing.
const usefulRatio, quickRatio = 2, 16

// shrink returns data deflated, or as it is if a sample does not shrink by a ratio.
// Most device memory is floats that barely compress, and trying would take longer than writing them.
func shrink(data []byte, ratio int) ([]byte, error) {
	c, _ := compressors.Get().(*compressor)
	defer compressors.Put(c)
	const sampleBytes = 2048
	sample := data[len(data)/2:][:min(sampleBytes, len(data)/2)]
	if trial, err := c.deflate(sample); err != nil || ratio*len(trial) > len(sample) {
		return data, err
	}
	small, err := c.deflate(data)
	if err != nil || len(small) >= len(data) {
		return data, err
	}
	return bytes.Clone(small), nil
}

func inflate(stored io.Reader, into []byte) error {
	reader := flate.NewReader(stored)
	_, err := io.ReadFull(reader, into)
	return errors.Join(err, reader.Close())
}
