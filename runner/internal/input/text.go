package input

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on the size of text files.
const (
	MaxSettings = 16 << 20
	MaxPTX      = 1 << 30
)

// Open opens a file that the user named.
func Open(path string) (*os.File, error) {
	f, err := os.Open(path)
	return f, fileError(path, err)
}

func fileError(path string, err error) error {
	if pathError := (*fs.PathError)(nil); errors.As(err, &pathError) {
		err = pathError.Err
	}
	if err == nil {
		return nil
	}
	return Errorf("cannot read %s: %w", path, err)
}

// ReadText reads a text file of at most limit bytes, as its byte-order mark says if it has one.
func ReadText(path string, limit int64) (string, error) {
	f, err := Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }() // it was only read
	var text strings.Builder
	var size int64
	if info, err := f.Stat(); err == nil {
		size = info.Size()
	}
	if size <= limit {
		text.Grow(int(size))
		size, err = io.Copy(&text, transform.NewReader(io.LimitReader(f, limit+1), unicode.BOMOverride(transform.Nop)))
	}
	if size > limit {
		return "", Errorf("%s is larger than the limit of %d MiB for this kind of file", path, limit>>20)
	}
	if !strings.Contains(text.String(), "\n") && strings.Count(text.String(), "\r") > 1 {
		return "", Errorf("the lines of %s end in carriage returns alone; save it with LF or CRLF", path)
	}
	return text.String(), fileError(path, err)
}

// Beside resolves a path that is written in a file.
func Beside(file, path string) string { return Within(filepath.Dir(file), path) }

// Within resolves a path that is relative to a directory.
func Within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
