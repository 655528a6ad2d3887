package tensor

import (
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/float"
)

// holder is the lane that has an element of a matrix, and the element's index among that lane's.
type holder struct{ lane, element int }

// byLane has a small number for each lane.
type byLane [lanes.WarpSize]uint8

func tabulate(f func(lane int) int) (table byLane) {
	for lane := range table {
		table[lane] = uint8(f(lane))
	}
	return table
}

// fetcher has the registers of a matrix of halves or singles, from which any lane can fetch any element.
// It adds no step twice.
type fetcher struct {
	*decode.Decoder
	t         ptx.Type
	registers []ir.Value
	permuted  map[permutation]ir.Value
	fetched   map[[2]byLane]ir.Value
}

type permutation struct {
	register int
	from     byLane
}

func newFetcher(d *decode.Decoder, t ptx.Type, registers []ir.Value) *fetcher {
	return &fetcher{Decoder: d, t: t, registers: registers, permuted: map[permutation]ir.Value{}, fetched: map[[2]byLane]ir.Value{}}
}

// fetch returns the element that each lane wants, as a double.
func (f *fetcher) fetch(wanted func(lane int) holder) ir.Value {
	from := tabulate(func(lane int) int { return wanted(lane).lane })
	elements := tabulate(func(lane int) int { return wanted(lane).element })
	if known, found := f.fetched[[2]byLane{from, elements}]; found {
		return known
	}
	perRegister := 32 / f.t.Bits()
	registers := tabulate(func(lane int) int { return int(elements[lane]) / perRegister })
	word := f.permute(permutation{int(registers[0]), from})
	for register := range f.registers {
		if register != int(registers[0]) && slices.Contains(registers[:], uint8(register)) {
			wantsIt := tabulate(func(lane int) int { return int(scalar.Truth(int(registers[lane]) == register)) })
			word = f.Select(f.table(lanes.Bit, wantsIt), f.permute(permutation{register, from}), word)
		}
	}
	if f.t == ptx.F16 {
		if shifts := tabulate(func(lane int) int { return int(elements[lane]) % 2 * 16 }); shifts != (byLane{}) {
			word = f.ShiftRight(word, f.table(lanes.Word, shifts), false)
		}
		word = float.WidenHalf(f.Decoder, word, f.t)
	}
	element := float.SingleToDouble(f.Decoder, word)
	f.fetched[[2]byLane{from, elements}] = element
	return element
}

func (f *fetcher) permute(p permutation) ir.Value {
	if p.from == tabulate(func(lane int) int { return lane }) {
		return f.registers[p.register]
	}
	if _, found := f.permuted[p]; !found {
		f.permuted[p] = f.Permute(f.registers[p.register], f.table(lanes.Word, p.from))
	}
	return f.permuted[p]
}

// table returns a value that is the same in every warp.
func (f *fetcher) table(width lanes.Width, values byLane) ir.Value {
	return f.Special(fmt.Sprint(width, values), width, exec.PerThread, func(p *exec.Position) uint64 { return uint64(values[p.Lane()]) })
}
