package tensor

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/float"
)

// wholeProduct is a faster equal of accumulate's steps, for the common types. It is one step, in which a warp's
// widened elements stay in the host's cache, and the sums of a tile in its registers.
type wholeProduct struct {
	*product
	widenA, widenB lanes.Widener
	multiply       lanes.TileMultiplier
	down, across   int // in tiles
	depth          int // in registers
	perRegister    int // elements in a lane
}

// wholeProductOf takes the number of A's registers.
func wholeProductOf(routines *lanes.Set, p *product, registersA int) (w wholeProduct, supported bool) {
	byType := map[ptx.Type]lanes.Multiplicand{
		ptx.F16: routines.F16, ptx.BF16: routines.BF16, ptx.TF32: routines.TF32, ptx.S8: routines.S8, ptx.U8: routines.U8,
	}
	w = wholeProduct{
		product: p, widenA: byType[p.a].WidenA, widenB: byType[p.b].WidenB, multiply: routines.MultiplySingles,
		down: p.m / tileRows, across: p.n / tileRows, depth: registersA / (p.m / tileRows), perRegister: 32 / p.a.Bits(),
	}
	if p.d == ptx.S32 {
		w.multiply = routines.MultiplyIntegers
	}
	return w, w.widenA != nil && w.widenB != nil && p.scaleA == nil && !p.saturate && p.rounding == fp.Nearest
}

func (w *wholeProduct) emit(d *decode.Decoder, a, b []ir.Value) {
	elements := w.m * w.n
	var sums []ir.Value
	for _, register := range d.ReadAll(3, registersFor(elements, w.c), ptx.B32) {
		if w.c == ptx.F16 {
			sums = append(sums, float.WidenHalf(d, register, w.c), float.WidenHalf(d, d.UpperHalf(register), w.c))
		} else {
			sums = append(sums, register)
		}
	}
	results := d.Temporaries(lanes.Word, len(sums))
	byRows := make([]ir.Value, len(a))
	for i, register := range a {
		byRows[i%w.down*w.depth+i/w.down] = register
	}
	d.Emit(slices.Clone(results), slices.Concat(byRows, b, sums), w.run)
	if w.d == ptx.F16 {
		narrowed := func(v ir.Value) ir.Value {
			return float.NarrowToHalf(d, float.HalfForm{Format: fp.Binary16}, v, ptx.F32)
		}
		for i := range len(results) / 2 {
			results[i] = d.PackHalves(narrowed(results[2*i]), narrowed(results[2*i+1]))
		}
	}
	// A tile is written before the next is read, so only one whose C is the same may go straight to a register of C.
	registers := d.Elements(0, registersFor(elements, w.d))
	for i := range registers {
		if registers[i].Kind == ptx.RegisterOperand && slices.Contains(sums[i+1:], d.Register(&registers[i], ptx.B32, &d.Inst.Writes)) {
			results[i] = d.CopyOf(results[i])
		}
	}
	d.WriteAll(registers, ptx.B32, results)
}

// run takes the registers of A, row by row, and those of B and C as its sources.
func (w *wholeProduct) run(s *exec.Step, c *exec.Context) {
	registersA, registersB := w.down*w.depth, w.across*w.depth
	a, b, sums := s.Src[:registersA], s.Src[registersA:][:registersB], s.Src[registersA+registersB:]
	rows := w.depth * w.perRegister
	perTile := rows * lanes.WarpSize
	for _, m := range c.Active() {
		// A warp's consecutive products mostly have the same A, and neighbouring warps the same B.
		left := c.Widened.A[m.Warp%lanes.MaxWarps].Of(c, m, a, w.a, w.widenA)
		right := c.Widened.B.Of(c, m, b, w.b, w.widenB)
		for column := range w.across {
			for row := range w.down {
				even := 2 * (column*w.down + row)
				w.multiply(c.Words(&s.Dst[even], m), c.Words(&s.Dst[even+1], m), c.Words(&sums[even], m), c.Words(&sums[even+1], m),
					&left[row*perTile], &right[column*perTile], rows)
			}
		}
	}
}
