package kernelslist

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/ulikunitz/xz"
	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// A fingerprint is a hash of all of a small file, and of some evenly spaced parts of a larger one, with both its ends.
// That takes no time however large a set of traces is. The trace of a launch in flight is hashed whole as well.
const (
	parts      = 16
	partBytes  = 64 << 10
	wholeBytes = parts * partBytes
)

// traceFile is a kernel's file that is open.
type traceFile struct {
	*os.File
	sim.SASSFile
	modified int64
	isPacked bool
}

func openFile(path string) (*traceFile, error) {
	// Opening a pipe would wait for its writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, input.Errorf("%s is not a regular file", path)
	}
	file, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	f := &traceFile{File: file, SASSFile: sim.SASSFile{Path: path}}
	if err := f.identify(); err != nil {
		return nil, errors.Join(input.Errorf("cannot read %s: %w", path, err), file.Close())
	}
	return f, nil
}

func (f *traceFile) identify() error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	f.Size, f.modified = info.Size(), info.ModTime().UnixNano()
	hash, buffer := xxh3.New(), make([]byte, min(f.Size, partBytes))
	for part := range min((f.Size+partBytes-1)/partBytes, parts) {
		offset := max(part*partBytes, (f.Size-partBytes)*part/(parts-1))
		if _, err := f.ReadAt(buffer, min(offset, f.Size-int64(len(buffer)))); err != nil {
			return err
		}
		f.isPacked = f.isPacked || part == 0 && sim.IsPackedSASS(buffer)
		_, _ = hash.Write(buffer) // which cannot fail
	}
	f.Fingerprint = hash.Sum64()
	return nil
}

// close is for a file that has only been read, whose closing cannot lose anything.
func (f *traceFile) close() { _ = f.Close() }

func describe(path string) (file sim.SASSFile, modified int64, err error) {
	f, err := openFile(path)
	if err != nil {
		return file, 0, err
	}
	defer f.close()
	return f.SASSFile, f.modified, nil
}

// reopen opens a file that must still be as it was.
func reopen(was *sim.SASSFile) (*traceFile, error) {
	f, err := openFile(was.Path)
	if err == nil && f.SASSFile != *was {
		f.close()
		return nil, errChanged(was.Path)
	}
	return f, err
}

// readText gives read the text of a file that is not packed, by the end of its name.
func (f *traceFile) readText(read func(text io.Reader) error) (err error) {
	text := io.Reader(io.NewSectionReader(f, 0, f.Size))
	switch name := strings.ToLower(f.Path); {
	case strings.HasSuffix(name, ".xz"):
		text, err = xz.NewReader(bufio.NewReaderSize(text, partBytes))
		if err != nil {
			return input.Errorf("%s:1: it does not begin as a file of xz does: %w", f.Path, err)
		}
	case strings.HasSuffix(name, ".tracez"):
		unpacked := textOfTracez(io.NewSectionReader(f, 0, f.Size))
		defer func() { _ = unpacked.Close() }() // which only ends its writer
		text = unpacked
	}
	return read(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
}

// header reads what a file says of its launch.
func (f *traceFile) header() (h sim.SASSHeader, err error) {
	if !f.isPacked {
		err = f.readText(func(text io.Reader) error {
			h, err = sim.ReadSASSHeader(f.Path, text)
			return err
		})
		return h, err
	}
	packed, err := sim.OpenPackedSASS(f.Path, f, f.Size)
	if err != nil {
		return h, err
	}
	return packed.Header(), nil
}
