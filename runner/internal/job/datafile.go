package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
)

const npyMagic = "\x93NUMPY"

// dataFile is an open .npy or raw file, positioned at its data.
type dataFile struct {
	*os.File
	bytes     int64
	element   Element // zero for a raw file
	shape     []int64
	bigEndian bool
	fortran   bool // the first index varies fastest
}

func openData(path string) (*dataFile, error) {
	file, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	f := &dataFile{File: file}
	if err := f.readHeader(); err != nil {
		return nil, errors.Join(input.Errorf("%s: %w", path, err), file.Close())
	}
	return f, nil
}

func (f *dataFile) readHeader() error {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return errors.Join(errors.New("it is not a regular file"), err)
	}
	f.bytes = info.Size()
	var magic [len(npyMagic)]byte
	_, _ = f.ReadAt(magic[:], 0) // a raw file may be shorter
	if string(magic[:]) != npyMagic {
		if strings.EqualFold(filepath.Ext(f.Name()), ".npy") {
			return errors.New("it does not start as a .npy file does; save it with numpy.save")
		}
		return nil
	}
	header, err := readNPYHeader(f.File)
	if err != nil {
		return fmt.Errorf("its header is not valid: %w", err)
	}
	f.bytes -= header.bytes
	return f.describe(header)
}

func (f *dataFile) describe(header npyFields) error {
	var known bool
	f.element, known = npyElement(header.descr)
	if !known {
		return fmt.Errorf("its type %q is not supported; convert it with astype to a plain integer or float", header.descr)
	}
	f.bigEndian = strings.HasPrefix(header.descr, ">")
	f.shape = header.shape
	long := 0
	for _, n := range f.shape {
		if n > 1 {
			long++
		}
	}
	f.fortran = header.fortran && long > 1
	size := int64(f.element.Size)
	if count := volume(f.shape); count < 0 || count != f.bytes/size || f.bytes%size != 0 {
		return fmt.Errorf("it has %d bytes of data, which is not what its shape %v of %v needs; is it cut off?", f.bytes, f.shape, f.element)
	}
	return nil
}

// volume is the product of a shape, or -1 if that is absurd.
func volume(shape []int64) int64 {
	count := int64(1)
	for _, n := range shape {
		if n < 0 || n > 0 && count > math.MaxInt64/16/n {
			return -1
		}
		count *= n
	}
	return count
}

// store copies the file into a run directory, little-endian, so that the run no longer needs it.
func (c *Contents) store(size int64, store *checkpoint.Store) (err error) {
	if c.File == "" {
		return nil
	}
	f, err := openData(c.File)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	data, err := f.inCOrder()
	if err != nil {
		return fmt.Errorf("reading %s: %w", c.File, err)
	}
	buffer := make([]byte, min(size, command.MaxTransfer))
	for ; size > 0; size -= command.MaxTransfer {
		piece := buffer[:min(size, command.MaxTransfer)]
		if _, err := io.ReadFull(data, piece); err != nil {
			return fmt.Errorf("reading %s: %w", c.File, err)
		}
		for i := 0; f.bigEndian && i < len(piece); i += f.element.Size {
			slices.Reverse(piece[i : i+f.element.Size])
		}
		stored, err := store.Put(piece)
		if err != nil {
			return err
		}
		c.Stored = append(c.Stored, stored)
	}
	return nil
}

// inCOrder reads the data. Only a file in Fortran order has to be held in memory for that.
func (f *dataFile) inCOrder() (io.Reader, error) {
	if !f.fortran {
		return f, nil
	}
	from, to := make([]byte, f.bytes), make([]byte, 0, f.bytes)
	if _, err := io.ReadFull(f, from); err != nil {
		return nil, err
	}
	var gather func(shape []int64, at, stride int64)
	gather = func(shape []int64, at, stride int64) {
		if len(shape) == 0 {
			to = append(to, from[at:at+int64(f.element.Size)]...)
			return
		}
		for i := range shape[0] {
			gather(shape[1:], at+i*stride, stride*shape[0])
		}
	}
	gather(f.shape, 0, int64(f.element.Size))
	return bytes.NewReader(to), nil
}
