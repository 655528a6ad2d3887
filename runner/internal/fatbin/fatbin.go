// Package fatbin reads the containers in which nvcc embeds PTX and machine code,
// and finds how many registers a kernel uses.
package fatbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// HeaderBytes is how much of a container Size needs.
const HeaderBytes = 16

const (
	magic    = 0xba55ed50
	maxBytes = 2 << 30

	kindPTX, kindCubin = 1, 2
	flagLZ4, flagZstd  = 0x2000, 0x8000
	// flagsSpecific mark code for one architecture or one family, such as sm_90a or sm_120f.
	flagsSpecific = 0x300000
)

var errDamaged = errors.New("its fat binary is damaged")

type containerHeader struct {
	Magic               uint32
	Version, HeaderSize uint16
	Size                uint64
}

type entryHeader struct {
	Kind, Version                  uint16
	HeaderSize                     uint32
	PaddedSize                     uint64
	CompressedSize, _              uint32
	Minor, Major                   uint16
	Architecture, NameAt, NameSize uint32
	Flags, _, UncompressedSize     uint64
}

type entry struct {
	entryHeader
	payload []byte
}

func readHeader(data []byte) (h containerHeader, err error) {
	if _, err := binary.Decode(data, binary.LittleEndian, &h); err != nil || h.Magic != magic || h.HeaderSize < HeaderBytes || h.Size > maxBytes {
		return h, errDamaged
	}
	return h, nil
}

// Size returns the size of the container that starts with a header.
func Size(header []byte) (uint64, error) {
	h, err := readHeader(header)
	return uint64(h.HeaderSize) + h.Size, err
}

func entries(data []byte) ([]entry, error) {
	h, err := readHeader(data)
	if err != nil || uint64(len(data)) < uint64(h.HeaderSize)+h.Size {
		return nil, errDamaged
	}
	var list []entry
	for rest := data[h.HeaderSize:][:h.Size]; len(rest) > 0; {
		var e entry
		n, err := binary.Decode(rest, binary.LittleEndian, &e.entryHeader)
		if err != nil || int(e.HeaderSize) < n || int(e.HeaderSize) > len(rest) || e.PaddedSize > uint64(len(rest)-int(e.HeaderSize)) {
			return nil, errDamaged
		}
		rest = rest[e.HeaderSize:]
		e.payload, rest = rest[:e.PaddedSize], rest[e.PaddedSize:]
		list = append(list, e)
	}
	return list, nil
}

func (e *entry) contents() ([]byte, error) {
	const greatestLZ4Ratio = 255
	if e.Flags&(flagLZ4|flagZstd) == 0 {
		return e.payload, nil
	}
	if int(e.CompressedSize) > len(e.payload) || e.UncompressedSize > maxBytes {
		return nil, errDamaged
	}
	compressed := e.payload[:e.CompressedSize]
	if e.Flags&flagLZ4 != 0 {
		plain := make([]byte, min(e.UncompressedSize, greatestLZ4Ratio*uint64(len(compressed))))
		n, err := lz4.UncompressBlock(compressed, plain)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
		return plain[:n], nil
	}
	decoder, err := zstd.NewReader(bytes.NewReader(compressed), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	plain, err := io.ReadAll(io.LimitReader(decoder, int64(e.UncompressedSize)))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return plain, nil
}

// best returns the newest entry of a kind that a GPU can run, or else the oldest; nil if there is none.
func best(list []entry, kind uint16, capability int) (chosen *entry) {
	rank := func(e *entry) int {
		if int(e.Architecture) > capability {
			return -int(e.Architecture)
		}
		// A GPU prefers the code that is specific to it, and cannot run that of another.
		switch specific := e.Flags&flagsSpecific != 0; {
		case specific && int(e.Architecture)/10 == capability/10:
			return 2*int(e.Architecture) + 1
		case specific:
			return 0
		}
		return 2 * int(e.Architecture)
	}
	for i := range list {
		if e := &list[i]; e.Kind == kind && (chosen == nil || rank(e) > rank(chosen)) {
			chosen = e
		}
	}
	return chosen
}

// Select takes from a container what suits a GPU of a compute capability.
func Select(container []byte, capability int) (*Code, error) {
	list, err := entries(container)
	if err != nil {
		return nil, err
	}
	chosen := best(list, kindPTX, capability)
	if chosen == nil {
		return fromBestCubin(list, capability)
	}
	text, err := chosen.contents()
	if err != nil {
		return nil, err
	}
	code := &Code{PTX: bytes.TrimRight(text, "\x00"), Architecture: int(chosen.Architecture)}
	code.HasAlternatives = slices.ContainsFunc(list, func(e entry) bool { return e.Kind == kindPTX && e.Architecture != chosen.Architecture })
	if err := code.UseCubinOf(container, capability); err != nil {
		return nil, err
	}
	return code, nil
}

// fromBestCubin is for a container that has only machine code.
func fromBestCubin(list []entry, capability int) (*Code, error) {
	errNone := errors.New("its kernels have no PTX, which is what warpsim runs; " +
		"build with -arch=sm_XX, or add -gencode arch=compute_XX,code=compute_XX, and without -dlto")
	chosen := best(list, kindCubin, capability)
	if chosen == nil {
		return nil, errNone
	}
	cubin, err := chosen.contents()
	if err != nil {
		return nil, err
	}
	code, err := FromCubin(cubin)
	if err != nil {
		return nil, errNone
	}
	code.HasAlternatives = len(list) > 1
	return code, nil
}

// UseCubinOf takes the register counts from a container's machine code, if it has any.
func (c *Code) UseCubinOf(container []byte, capability int) error {
	list, err := entries(container)
	if cubin := best(list, kindCubin, capability); cubin != nil {
		var image []byte
		image, err = cubin.contents()
		c.Counts, c.Frames, c.CountsFrom = attributeOf(image, registerCount), attributeOf(image, frameSize), "cubin"
	}
	return err
}

// IsContainer reports whether data starts as a fat binary does.
func IsContainer(data []byte) bool {
	return len(data) >= 4 && binary.LittleEndian.Uint32(data) == magic
}
