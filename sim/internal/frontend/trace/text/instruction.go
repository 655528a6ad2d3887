package text

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// An instruction's line is
//
//	[source line] PC mask n [n registers written] opcode n [n registers read] [commits] width [form addresses] [immediates] [NoVal | Val values]
//
// where a width of 0 says that there are no addresses, and only a warpgroup's product says whether it commits.

// mostRegisters is far more than any instruction reads or writes.
const mostRegisters = 64

// readPlace reads a line up to the end of its mask, and returns where in the text that begins.
func readPlace(f *fields, l layout, in *sass.Instruction) (mask uint32, maskAt int) {
	if l.hasLines {
		in.SourceLine = uint64(f.count("a source line", anyCount))
	}
	in.PC = f.hex("a PC", 64)
	f.peek()
	maskAt = f.at
	return uint32(f.hex("an active mask", program.WarpSize)), maskAt
}

// readOperation goes on to the end of the width, unless the instruction is a bulk copy.
func readOperation(f *fields, in *sass.Instruction) {
	in.Writes = readRegisters(f, "the number of registers written")
	start := f.at
	opcode := f.word()
	isOdd := func(c rune) bool { return c <= ' ' || c > '~' }
	if len(opcode) == 0 || opcode[0]-'A' > 'Z'-'A' || bytes.ContainsFunc(opcode, isOdd) {
		f.at = start
		f.fail("an opcode")
	}
	in.Opcode = string(opcode)
	in.Reads = readRegisters(f, "the number of registers read")
	if sass.IsWarpgroupProduct(in.Opcode) {
		in.Commits = f.count("0 or 1, for whether the product ends its group", 1) == 1
	}
	in.IsBulkCopy = sass.IsBulkCopy(in.Name())
	if !in.IsBulkCopy {
		in.HasAddresses = f.count("the width of an access, or 0", anyCount) > 0
		in.HasValue = in.HasAddresses && (in.Name() == "SYNCS" || in.Name() == "ARRIVES")
	}
}

func readRegisters(f *fields, expected string) (registers []sass.Register) {
	for range f.count(expected, mostRegisters) {
		start := f.at
		name := string(f.word())
		prefix := strings.TrimRight(name, "0123456789")
		file, known := sass.FileOf(prefix)
		number, err := strconv.Atoi(name[len(prefix):])
		if !known || err != nil || number >= sass.RegistersInFile {
			f.at = start
			f.fail("a register")
			return nil
		}
		registers = append(registers, file+sass.Register(number))
	}
	return registers
}

// tail is what follows a line's addresses, up to its values.
type tail struct {
	immediates [2]int64
	count      int
	hasValues  bool
}

// readTail stops before the values if there are any, and otherwise at the line's end.
// Tracers have written an immediate since some time in version 4, and two since version 6.
func readTail(f *fields, l layout) (t tail) {
	most := 1
	if l.version >= 6 {
		most = 2
	}
	for ; t.count < most && (isDigit(f.peek()) || f.peek() == '-'); t.count++ {
		t.immediates[t.count] = f.decimal("an immediate")
	}
	start := f.at
	switch word := string(f.word()); {
	case word == "Val" && l.version >= 6:
		t.hasValues = true
		return t
	case word != "NoVal" || l.version < 6:
		f.at = start
	}
	if !f.atEnd() {
		f.fail("the end of the line")
	}
	return t
}

// takeImmediates keeps those that matter for timing. It reports whether it has needed the values too.
func takeImmediates(f *fields, l layout, t tail, in *sass.Instruction) (readValues bool) {
	switch name := in.Name(); {
	case name == "DEPBAR" || name == "WARPGROUP":
		in.Count = uint32(t.immediates[0])
	case name == "BAR" && l.namesBarriers() && t.count == 2:
		number, threads := t.immediates[0], t.immediates[1]
		// The tracer takes a register that holds the barrier's number for one that is written.
		readValues = len(in.Writes) > 0 && t.hasValues && threads == 0
		if readValues {
			number, threads = readValue(f, 0, 0)%sass.Barriers, number
			in.Reads, in.Writes = append(in.Writes, in.Reads...), nil
		}
		if f.err == nil && (number < 0 || number >= sass.Barriers) {
			f.rest()
			f.err = fmt.Errorf("there is no barrier %d", number)
		}
		in.Named, in.Barrier, in.Count = true, uint8(number), uint32(threads)
	}
	return readValues
}
