package fatbin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"regexp"
	"strconv"
)

// CubinHeaderBytes is how much of a cubin CubinSize needs.
const CubinHeaderBytes = 64

// ErrNoPTX says that a cubin has only machine code.
var ErrNoPTX = errors.New("it has no PTX")

// IsCubin reports whether data starts as a cubin does.
func IsCubin(data []byte) bool { return bytes.HasPrefix(data, []byte(elf.ELFMAG)) }

// CubinSize returns the size of the cubin that starts with a header. Its two tables of headers follow all its sections.
func CubinSize(header []byte) (uint64, error) {
	var h elf.Header64
	if _, err := binary.Decode(header, binary.LittleEndian, &h); err != nil || max(h.Shoff, h.Phoff) > maxBytes {
		return 0, errors.New("its cubin is damaged")
	}
	return max(h.Shoff+uint64(h.Shnum)*uint64(h.Shentsize), h.Phoff+uint64(h.Phnum)*uint64(h.Phentsize)), nil
}

func openCubin(cubin []byte) (*elf.File, error) {
	// CUDA 12 keeps its own version in e_version, which package elf will not have.
	const versionOffset = 20
	cubin = bytes.Clone(cubin)
	if len(cubin) >= versionOffset+4 {
		binary.LittleEndian.PutUint32(cubin[versionOffset:], uint32(elf.EV_CURRENT))
	}
	return elf.NewFile(bytes.NewReader(cubin))
}

// FromCubin returns the PTX that ptxas keeps for debuggers in a cubin with line information, as all of Triton's have.
func FromCubin(cubin []byte) (*Code, error) {
	file, err := openCubin(cubin)
	if err != nil || file.Section(".nv_debug_ptx_txt") == nil {
		return nil, ErrNoPTX
	}
	lines, _ := file.Section(".nv_debug_ptx_txt").Data() // What cannot be read has no target.
	code := FromText(bytes.ReplaceAll(lines, []byte{0}, []byte{'\n'}))
	if code == nil {
		return nil, ErrNoPTX
	}
	code.Counts, code.Frames, code.CountsFrom = attributeOf(cubin, registerCount), attributeOf(cubin, frameSize), "cubin"
	return code, nil
}

var target = regexp.MustCompile(`(?m)^\s*\.target\s+sm_(\d+)`)

// FromText returns nil if the text is not PTX.
func FromText(text []byte) *Code {
	found := target.FindSubmatch(text)
	if found == nil {
		return nil
	}
	architecture, _ := strconv.Atoi(string(found[1])) // The parser refuses an absurd one.
	return &Code{PTX: bytes.TrimRight(text, "\x00"), Architecture: architecture}
}
