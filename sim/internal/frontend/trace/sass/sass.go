// Package sass describes what a trace says of a kernel and of its machine instructions, and turns each of
// those into an operation for the timing model. It knows which unit an opcode needs, and never what it computes.
package sass

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/program"
)

// Header is the launch that a trace is of.
type Header struct {
	Symbol      string    `cbor:"symbol"`
	Grid        [3]uint32 `cbor:"grid"`
	Block       [3]uint32 `cbor:"block"`
	SharedBytes int       `cbor:"shared_bytes"`
	Registers   int       `cbor:"registers"`
	Stream      uint64    `cbor:"stream"`
	// SharedBase and LocalBase are where those spaces lie among generic addresses. Early tracers leave them zero.
	SharedBase uint64 `cbor:"shared_base"`
	LocalBase  uint64 `cbor:"local_base"`
}

// The largest launch that CUDA allows, and a generous bound on what a block may use.
const (
	mostThreads     = 1024
	mostRegisters   = 256
	mostSharedBytes = 1 << 24
)

// Check reports a header that no launch can have had.
func (h *Header) Check() error {
	within := func(size, most [3]uint32) bool {
		return min(size[0], size[1], size[2]) > 0 && size[0] <= most[0] && size[1] <= most[1] && size[2] <= most[2]
	}
	switch {
	case !within(h.Grid, [3]uint32{1<<31 - 1, 65535, 65535}):
		return fmt.Errorf("no launch has the grid %v", h.Grid)
	case !within(h.Block, [3]uint32{1024, 1024, 64}) || h.Threads() > mostThreads:
		return fmt.Errorf("no launch has the block %v", h.Block)
	case h.Registers < 0 || h.Registers > mostRegisters:
		return fmt.Errorf("no thread has %d registers", h.Registers)
	case h.SharedBytes < 0 || h.SharedBytes > mostSharedBytes:
		return fmt.Errorf("no block has %d bytes of shared memory", h.SharedBytes)
	}
	return nil
}

// Blocks counts those of the grid.
func (h *Header) Blocks() int64 { return int64(h.Grid[0]) * int64(h.Grid[1]) * int64(h.Grid[2]) }

// Threads counts those of a block.
func (h *Header) Threads() int { return int(h.Block[0] * h.Block[1] * h.Block[2]) }

// Warps counts those of a block.
func (h *Header) Warps() int { return (h.Threads() + program.WarpSize - 1) / program.WarpSize }

// WindowBytes is the size of the shared and of the local space among generic addresses. Each begins at a multiple of it.
const WindowBytes = 1 << 24

// SpaceOf resolves a generic address. Where the trace does not say where the spaces lie, it is shared, as in Accel-Sim.
func (h *Header) SpaceOf(address uint64) program.Space {
	switch {
	case h.SharedBase == 0 || h.LocalBase == 0 || address-h.SharedBase < WindowBytes:
		return program.Shared
	case address-h.LocalBase < WindowBytes:
		return program.Local
	default:
		return program.Global
	}
}

// Instruction is what stays the same each time that a machine instruction is executed.
type Instruction struct {
	// PC is its offset in its function, so those of two functions may have the same.
	PC uint64 `cbor:"pc"`
	// SourceLine is 0 unless the tracer was asked for lines.
	SourceLine uint64 `cbor:"source_line,omitempty"`
	// Opcode has its modifiers, as in LDG.E.64.
	Opcode string     `cbor:"opcode"`
	Writes []Register `cbor:"writes,omitempty"`
	Reads  []Register `cbor:"reads,omitempty"`
	// HasAddresses says that each execution comes with an address for each active lane.
	HasAddresses bool `cbor:"has_addresses,omitempty"`
	// HasValue says that it comes with a register's value too, and IsBulkCopy that it comes with all that a copy moves.
	HasValue   bool `cbor:"has_value,omitempty"`
	IsBulkCopy bool `cbor:"is_bulk_copy,omitempty"`
	// Count is how many groups a wait leaves in flight, or how many threads a barrier is for, where 0 means all.
	Count uint32 `cbor:"count,omitempty"`
	// Barrier is the number of a named barrier, if Named says that the trace gives it.
	Barrier uint8 `cbor:"barrier,omitempty"`
	Named   bool  `cbor:"named,omitempty"`
	// Commits says that a warpgroup's product closes its group.
	Commits bool `cbor:"commits,omitempty"`
}

// Barriers is how many named barriers a block has.
const Barriers = 16

// HasOperands reports whether the trace says anything of each execution, besides its active lanes.
func (in *Instruction) HasOperands() bool { return in.HasAddresses || in.HasValue || in.IsBulkCopy }

// Name is the opcode without its modifiers.
func (in *Instruction) Name() string {
	name, _, _ := strings.Cut(in.Opcode, ".")
	return name
}

// modifiers lists them in order.
func (in *Instruction) modifiers() []string { return strings.Split(in.Opcode, ".")[1:] }

// String is like a line of a disassembly, with the registers that the trace names.
func (in *Instruction) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "/*%04x*/ %s", in.PC, in.Opcode)
	separator := " "
	for _, list := range [...][]Register{in.Writes, in.Reads} {
		for _, r := range list {
			text.WriteString(separator + r.String())
			separator = ", "
		}
	}
	return text.String()
}

// Register is a number, below RegistersInFile, plus the first Register of its file.
type Register uint16

// RegistersInFile is more than the number of any register.
const RegistersInFile = 512

// The register files.
const (
	Vector Register = iota * RegistersInFile
	Uniform
	Predicate
	UniformPredicate
	// RegisterLimit is more than any Register.
	RegisterLimit
)

// files has the prefix of each file's names, and the number of its register that always holds zero, or true.
var files = [...]struct {
	prefix   string
	constant Register
}{{"R", 255}, {"UR", 63}, {"P", 7}, {"UP", 7}}

// FileOf returns the first register of the file whose names have a prefix.
func FileOf(prefix string) (first Register, known bool) {
	for i, file := range files {
		if file.prefix == prefix {
			return Register(i * RegistersInFile), true
		}
	}
	return 0, false
}

// isConstant reports whether it is RZ, URZ, PT or UPT, on which nothing waits.
func (r Register) isConstant() bool { return r%RegistersInFile == files[r/RegistersInFile].constant }

func (r Register) String() string {
	prefix := files[r/RegistersInFile].prefix
	switch {
	case !r.isConstant():
		return prefix + strconv.Itoa(int(r%RegistersInFile))
	case r >= Predicate:
		return prefix + "T"
	default:
		return prefix + "Z"
	}
}
