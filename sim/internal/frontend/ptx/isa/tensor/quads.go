package tensor

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// quadProducts is Volta's mma.m8n8k4 for halves: four separate products, each by
// a quad of lanes and the one sixteen further on, which holds rows or columns 4 to 7.
func quadProducts(d *decode.Decoder, p *product, rowMajorA, rowMajorB bool) {
	const products, perLane = 4, 8
	d.Inst.Work *= products
	var sources []ir.Value
	for _, register := range slices.Concat(d.ReadAll(1, 2, ptx.B32), d.ReadAll(2, 2, ptx.B32)) {
		sources = append(sources, widenMultiplicand(d, ptx.F16, register)...)
	}
	sources = append(sources, widenAccumulator(d, p.c, perLane*lanes.WarpSize)...)
	results := d.Temporaries(lanes.Double, perLane)
	d.Emit(slices.Clone(results), sources, func(s *exec.Step, c *exec.Context) {
		for _, m := range c.Active() {
			// element finds (i, k) of A, or of B transposed, whose lanes hold either a row or a column each.
			element := func(rows []lanes.Ref, alongK bool, quad, i, k int) float64 {
				if alongK {
					return scalar.Double(c.Doubles(&rows[k], m)[quad+i/4*16+i%4])
				}
				return scalar.Double(c.Doubles(&rows[i%4], m)[quad+i/4*16+k])
			}
			var sums [products][8][8]float64
			for i := range perLane * lanes.WarpSize {
				lane := i % lanes.WarpSize
				row, column := quadAccumulator(p.c, lane, i/lanes.WarpSize)
				sum := scalar.Double(c.Doubles(&s.Src[8+i/lanes.WarpSize], m)[lane])
				var x, y [4]float64
				for k := range x {
					x[k], y[k] = element(s.Src, rowMajorA, lane&12, row, k), element(s.Src[4:], !rowMajorB, lane&12, column, k)
				}
				sums[lane>>2&3][row][column] = p.addFour(sum, &x, &y)
			}
			for i := range perLane * lanes.WarpSize {
				lane := i % lanes.WarpSize
				row, column := quadAccumulator(p.d, lane, i/lanes.WarpSize)
				c.Doubles(&s.Dst[i/lanes.WarpSize], m)[lane] = math.Float64bits(sums[lane>>2&3][row][column])
			}
		}
	})
	writeAccumulator(d, p, results)
}

func (p *product) addFour(sum float64, x, y *[4]float64) float64 {
	if p.adder != nil {
		return p.adder.dot(sum, x[:], y[:])
	}
	for k := range x {
		sum = math.FMA(x[k], y[k], sum)
	}
	return sum
}

// quadAccumulator is where a lane's element i lies in C or D.
func quadAccumulator(t ptx.Type, lane, i int) (row, column int) {
	if t == ptx.F16 {
		return lane/16*4 + lane%4, i
	}
	return lane/16*4 + lane&1 + i&2, i&4 + lane&2 + i&1
}
