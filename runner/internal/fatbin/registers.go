package fatbin

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// Code is a module's PTX, and what is known of its machine code.
type Code struct {
	PTX          []byte
	Architecture int // 70 for sm_70
	// HasAlternatives says that another GPU might have been given other PTX.
	HasAlternatives bool

	// Counts has the registers of kernels, as far as they are known, and CountsFrom says where they were found.
	Counts     map[string]int
	CountsFrom string
	// Frames has the bytes of their stack frames.
	Frames map[string]int
}

// Registers is a kernel's registers per thread, and where that figure comes from. It is zero if unknown.
type Registers struct {
	Count int
	From  string
	// StackBytes is its frame in local memory, where spilled registers go.
	StackBytes int
}

// Registers looks in the module's cubin or, without one, asks ptxas if that is on the path.
func (c *Code) Registers(kernel string) Registers {
	if c.CountsFrom == "" {
		c.Counts, c.CountsFrom = map[string]int{}, "ptxas"
	}
	if _, asked := c.Counts[kernel]; !asked && c.CountsFrom == "ptxas" {
		cubin := assemble(c.PTX, c.Architecture, kernel)
		c.Counts[kernel] = attributeOf(cubin, registerCount)[kernel]
		if c.Frames == nil {
			c.Frames = map[string]int{}
		}
		c.Frames[kernel] = attributeOf(cubin, frameSize)[kernel]
	}
	if count := c.Counts[kernel]; count > 0 {
		return Registers{count, c.CountsFrom, c.Frames[kernel]}
	}
	return Registers{}
}

var specificTarget = regexp.MustCompile(`(?m)^\s*\.target\s+(sm_\d+[af])\b`)

// assemble returns a kernel's cubin, or nil if ptxas is missing, is not of a version that takes this PTX, or would take too long.
func assemble(ptx []byte, architecture int, kernel string) []byte {
	const largest = 8 << 20
	ptxas, err := exec.LookPath("ptxas")
	if err != nil || len(ptx) == 0 || len(ptx) > largest {
		return nil
	}
	dir, err := os.MkdirTemp("", "warpsim-ptxas-")
	if err != nil {
		return nil
	}
	defer func() { _ = os.RemoveAll(dir) }() // it is only scratch
	source, output := filepath.Join(dir, "module.ptx"), filepath.Join(dir, "module.cubin")
	target := fmt.Sprintf("sm_%d", architecture)
	if specific := specificTarget.FindSubmatch(ptx); specific != nil {
		target = string(specific[1])
	}
	if os.WriteFile(source, ptx, 0o600) != nil || exec.Command(ptxas, "-arch="+target, "--entry="+kernel, source, "-o", output).Run() != nil {
		return nil
	}
	cubin, _ := os.ReadFile(output)
	return cubin
}

// attribute is a figure that a cubin's .nv.info gives for each function.
type attribute byte

const (
	frameSize     attribute = 0x11
	registerCount attribute = 0x2f
)

// attributeOf reads one, by function. What it cannot read it leaves out.
func attributeOf(cubin []byte, wanted attribute) map[string]int {
	const sizedFormat = 4
	file, err := openCubin(cubin)
	if err != nil || file.Section(".nv.info") == nil {
		return nil
	}
	info, _ := file.Section(".nv.info").Data()
	symbols, _ := file.Symbols()
	counts := map[string]int{}
	for len(info) >= 4 {
		format, found, size := info[0], attribute(info[1]), int(binary.LittleEndian.Uint16(info[2:]))
		info = info[4:]
		if format != sizedFormat {
			continue
		}
		if size > len(info) {
			break
		}
		if found == wanted && size == 8 {
			// Package elf leaves out symbol 0.
			if index := binary.LittleEndian.Uint32(info) - 1; uint64(index) < uint64(len(symbols)) {
				counts[symbols[index].Name] = int(binary.LittleEndian.Uint32(info[4:]))
			}
		}
		info = info[size:]
	}
	return counts
}
