// Package text reads a kernel's trace as Accel-Sim's tracer and its post-processing write it, and packs it.
//
// The text is cut into chunks of whole lines. A parser turns one into pages without knowing whose instructions they are,
// so several can work at once. An assembler then takes their results in order, checks the blocks and warps, and writes.
package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
)

// Error is a fault in a trace's text.
type Error struct {
	Name  string
	Line  int64
	Cause error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.Name, e.Line, e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

// quote shows a part of a damaged line, which may be long, and may not be text.
func quote(field []byte) string {
	const most = 40
	if len(field) > most {
		return strconv.Quote(string(field[:most])) + "..."
	}
	return strconv.Quote(string(field))
}

// A chunk usually fits in a processor's own cache. It grows for a line as long as those of large bulk copies.
const chunkBytes, mostLineBytes = 256 << 10, 16 << 20

var errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB", mostLineBytes>>20)

// Options are the choices in packing.
type Options struct {
	// Threads bounds the parsers. With 1, everything happens on the caller's.
	Threads    int
	Compresses bool
}

// Pack reads a kernel's text to its end, and writes it packed. Any error but the output's own is an Error.
func Pack(name string, text io.Reader, out io.Writer, o Options) error {
	digest := xxh3.New()
	buffered := bufio.NewReader(io.TeeReader(text, digest))
	h, err := readHeader(name, buffered)
	if err != nil {
		return err
	}
	instructions := &catalogue{ids: map[string]pack.ID{}}
	parsers := make([]*parser, max(o.Threads, 1))
	for i := range parsers {
		parsers[i] = newParser(&h, instructions)
	}
	a := newAssembler(name, &h, pack.NewWriter(out, o.Compresses))
	if err := parseAll(&chunker{text: buffered}, parsers, a); err != nil {
		return err
	}
	contents := &pack.Contents{Header: h.Header, Source: path.Base(name), Digest: digest.Sum128().Bytes(), Entries: instructions.entries}
	for _, p := range parsers {
		p.report(contents, &a.successors)
	}
	return a.finish(contents)
}

// chunk is some whole lines, and what a parser has made of them.
type chunk struct {
	text []byte
	// failure is why the text could not be read beyond them.
	failure error

	pieces []piece
	pages  []byte
	lines  int64
	parsed chan struct{}
}

var spareChunks = sync.Pool{New: func() any { return &chunk{parsed: make(chan struct{}, 1)} }}

// chunker cuts a text into chunks.
type chunker struct {
	text io.Reader
	// rest is the start of a line that the last chunk had no room for.
	rest  []byte
	ended bool
}

// next returns a chunk whose every line ends in a line feed.
func (r *chunker) next() *chunk {
	c, _ := spareChunks.Get().(*chunk)
	text, whole := c.text[:0], 0
	text = append(text, r.rest...)
	var err error
	for whole == 0 && err == nil {
		searched := len(text)
		text, err = r.readMore(text)
		if last := bytes.LastIndexByte(text[searched:], '\n'); last >= 0 {
			whole = searched + last + 1
		} else if len(text) > mostLineBytes {
			err = errLongLine
		}
	}
	c.text, c.failure, r.ended = text[:whole], err, err != nil
	r.rest = append(r.rest[:0], text[whole:]...)
	switch {
	case errors.Is(err, io.EOF):
		c.text, c.failure = text, nil
		if whole < len(text) {
			c.text = append(c.text, '\n')
		}
	case errors.Is(err, io.ErrUnexpectedEOF):
		c.failure = errors.New("the file is cut short")
	}
	return c
}

// readMore appends chunkBytes, unless the text ends or fails before that. Unlike io.ReadFull, it tells those two apart.
func (r *chunker) readMore(text []byte) (_ []byte, err error) {
	end := len(text) + chunkBytes
	text = slices.Grow(text, chunkBytes)
	for len(text) < end && err == nil {
		var more int
		more, err = r.text.Read(text[len(text):end])
		text = text[:len(text)+more]
	}
	return text, err
}

// parseAll gives the assembler all the chunks, up to the first that has a fault.
func parseAll(chunks *chunker, parsers []*parser, a *assembler) error {
	take := func(c *chunk) error {
		defer spareChunks.Put(c)
		return a.take(c)
	}
	// The first chunk is parsed alone, so that the instructions which most warps run get consecutive IDs.
	for first := true; !chunks.ended && (first || len(parsers) == 1); first = false {
		c := chunks.next()
		parsers[0].parse(c)
		if err := take(c); err != nil {
			return err
		}
	}
	if chunks.ended {
		return nil
	}

	unparsed := make(chan *chunk, 2*len(parsers))
	var working sync.WaitGroup
	defer working.Wait()
	defer close(unparsed)
	for _, p := range parsers {
		working.Go(func() {
			for c := range unparsed {
				p.parse(c)
				c.parsed <- struct{}{}
			}
		})
	}
	var inOrder []*chunk
	for !chunks.ended || len(inOrder) > 0 {
		if !chunks.ended && len(inOrder) < cap(unparsed) {
			c := chunks.next()
			inOrder = append(inOrder, c)
			unparsed <- c
			continue
		}
		<-inOrder[0].parsed
		if err := take(inOrder[0]); err != nil {
			return err
		}
		inOrder = inOrder[1:]
	}
	return nil
}
