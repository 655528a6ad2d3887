package synthetic

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

const lanes = 32

// Warp writes the lines of one warp. An instruction is given like "FFMA R4 = R2 R3 R4", or "STS R2 R3" if it writes no register.
type Warp struct {
	// Block is the index of its block, and Index its own in that. First is its lane 0 among all the grid's threads.
	Block, Index, First int
	// Mask has the lanes that are active.
	Mask uint32

	format    Format
	spellings map[string]*spelling
	pc        uint64
	// skipping says that the warp branches round the code at hand, which therefore only takes up PCs.
	skipping bool
	lines    []byte
	count    Count
}

// spelling is an instruction's fields from its mask up to its width.
type spelling struct {
	text  string
	width int
}

func (w *Warp) begin(k *Kernel, block, warp int) {
	w.Block, w.Index, w.First = block, warp, block*k.Threads+warp*lanes
	w.Mask = uint32(uint64(1)<<min(k.Threads-warp*lanes, lanes) - 1)
	w.pc, w.lines, w.count = 0, w.lines[:0], Count{}
}

func spell(instruction string) *spelling {
	opcode, operands, _ := strings.Cut(instruction, " ")
	written, read, writes := strings.Cut(operands, "=")
	if !writes {
		written, read = "", operands
	}
	list := func(registers string) string {
		names := strings.Fields(registers)
		return strings.Join(append([]string{strconv.Itoa(len(names))}, names...), " ")
	}
	s := &spelling{text: list(written) + " " + opcode + " " + list(read), width: 4}
	for modifier, width := range map[string]int{".U8": 1, ".U16": 2, ".64": 8, ".128": 16} {
		if strings.Contains(opcode, modifier) {
			s.width = width
		}
	}
	return s
}

// start writes a line up to its width, unless the warp is skipping it.
func (w *Warp) start(instruction string) (s *spelling, written bool) {
	const instructionBytes = 16
	pc := w.pc
	w.pc += instructionBytes
	if w.skipping {
		return nil, false
	}
	s = w.spellings[instruction]
	if s == nil {
		s = spell(instruction)
		w.spellings[instruction] = s
	}
	if w.format.Version < 3 {
		w.lines = fmt.Appendf(w.lines, "%d 0 0 %d ", w.Block, w.Index)
	}
	if w.format.HasLines {
		w.lines = fmt.Appendf(w.lines, "%d ", 10+pc/64)
	}
	w.lines = fmt.Appendf(w.lines, "%04x %08x %s ", pc, w.Mask, s.text)
	w.count.Warps++
	w.count.Threads += int64(bits.OnesCount32(w.Mask))
	return s, true
}

func (w *Warp) end(immediate, second int) {
	switch {
	case w.format.Version >= 6:
		w.lines = fmt.Appendf(w.lines, "%d %d NoVal", immediate, second)
	case w.format.Version == 5:
		w.lines = append(strconv.AppendInt(w.lines, int64(immediate), 10), ' ')
	}
	w.lines = append(w.lines, '\n')
}

// Do writes instructions that have no addresses.
func (w *Warp) Do(instructions ...string) {
	for _, instruction := range instructions {
		w.With(instruction, 0, 0)
	}
}

// With writes one that has immediates.
func (w *Warp) With(instruction string, immediate, second int) {
	if _, written := w.start(instruction); written {
		w.lines = append(w.lines, "0 "...)
		w.end(immediate, second)
	}
}

// Strided writes an access whose lanes are a stride apart.
func (w *Warp) Strided(instruction string, first uint64, stride int) {
	w.Access(instruction, func(lane int) uint64 { return first + uint64(lane*stride) })
}

// Access writes an access, in the form that the tracer would choose.
func (w *Warp) Access(instruction string, address func(lane int) uint64) {
	s, written := w.start(instruction)
	if !written {
		return
	}
	var list []uint64
	for rest := w.Mask; rest != 0; rest &= rest - 1 {
		list = append(list, address(bits.TrailingZeros32(rest)))
	}
	unbroken := w.Mask >> bits.TrailingZeros32(w.Mask)
	strided := len(list) > 1 && unbroken&(unbroken+1) == 0
	for i := 2; i < len(list); i++ {
		strided = strided && list[i]-list[i-1] == list[1]-list[0]
	}
	switch {
	case w.format.ListsAddresses:
		w.lines = fmt.Appendf(w.lines, "%d 0 ", s.width)
		for _, a := range list {
			w.lines = fmt.Appendf(w.lines, "0x%016x ", a)
		}
	case len(list) == 0:
		w.lines = fmt.Appendf(w.lines, "%d 1 0x0 0 ", s.width)
	case strided:
		w.lines = fmt.Appendf(w.lines, "%d 1 0x%x %d ", s.width, list[0], int64(list[1]-list[0]))
	default:
		w.lines = fmt.Appendf(w.lines, "%d 2 0x%x ", s.width, list[0])
		for i, a := range list[1:] {
			w.lines = append(strconv.AppendInt(w.lines, int64(a-list[i]), 10), ' ')
		}
	}
	w.end(0, 0)
}

// Loop repeats a body, with the instructions that count its trips and branch back.
func (w *Warp) Loop(trips int, body func(trip int)) {
	top := w.pc
	for trip := range max(trips, 1) {
		w.pc = top
		body(trip)
		w.Do("IADD3 R1 = R1 R255", "ISETP.GE.AND R1", "BRA")
	}
}

// Predicated runs a body with only the active lanes that meet a condition, even if there are none.
func (w *Warp) Predicated(condition func(lane int) bool, body func()) {
	all := w.Mask
	for lane := range lanes {
		if !condition(lane) {
			w.Mask &^= 1 << lane
		}
	}
	body()
	w.Mask = all
}

// If is Predicated, except that a warp without any such lane branches round the body.
func (w *Warp) If(condition func(lane int) bool, body func()) {
	w.Do("BSSY", "BRA")
	w.Predicated(condition, func() {
		wasSkipping := w.skipping
		w.skipping = wasSkipping || w.Mask == 0
		body()
		w.skipping = wasSkipping
	})
	w.Do("BSYNC")
}
