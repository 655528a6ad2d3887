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
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/float"
)

// quadDepth is k, and quadSums how many elements of C or D each lane has.
const quadDepth, quadSums = 4, 8

// quadProducts is Volta's mma.m8n8k4 for halves: four separate products, each by
// a quad of lanes and the one sixteen further on, which holds rows or columns 4 to 7.
// Each lane fetches what its own elements of D need, so the steps are ordinary ones, and can be compiled.
func quadProducts(d *decode.Decoder, p *product, rowMajorA, rowMajorB bool) {
	const products = 4
	d.Inst.Work *= products
	a := newFetcher(d, ptx.F16, d.ReadAll(1, 2, ptx.B32))
	b := newFetcher(d, ptx.F16, d.ReadAll(2, 2, ptx.B32))
	c := newFetcher(d, p.c, d.ReadAll(3, registersFor(quadSums*lanes.WarpSize, p.c), ptx.B32))
	results := make([]ir.Value, quadSums)
	for i := range results {
		var x, y [quadDepth]ir.Value
		for k := range quadDepth {
			x[k] = a.fetch(func(lane int) holder {
				row, _ := quadAccumulator(p.d, lane, i)
				return quadMultiplicand(rowMajorA, lane, row, k)
			})
			y[k] = b.fetch(func(lane int) holder {
				_, column := quadAccumulator(p.d, lane, i)
				return quadMultiplicand(!rowMajorB, lane, column, k)
			})
		}
		sum := c.fetch(func(lane int) holder {
			row, column := quadAccumulator(p.d, lane, i)
			return quadSum(p.c, lane, row, column)
		})
		results[i] = addFour(d, p, sum, x, y)
	}
	writeAccumulator(d, p, results)
}

func addFour(d *decode.Decoder, p *product, sum ir.Value, x, y [quadDepth]ir.Value) ir.Value {
	if p.adder == nil {
		for k := range x {
			sum = float.Form{Decoder: d, T: ptx.F64}.Fused(x[k], y[k], sum)
		}
		return sum
	}
	result := d.Temporary(lanes.Double)
	sources := slices.Concat([]ir.Value{sum}, x[:], y[:])
	d.Emit([]ir.Value{result}, sources, exec.PerLane(func(s *exec.Step, c *exec.Context, m lanes.Member, lane int) {
		var numbers [1 + 2*quadDepth]float64
		for i := range numbers {
			numbers[i] = scalar.Double(c.Doubles(&s.Src[i], m)[lane])
		}
		c.Doubles(&s.D, m)[lane] = math.Float64bits(p.adder.dot(numbers[0], numbers[1:][:quadDepth], numbers[1+quadDepth:]))
	}))
	return result
}

// quadOf is the first lane of those that share a lane's product, and hold its rows or columns from one with an index.
func quadOf(lane, index int) int { return lane&12 + index/4*16 }

// quadMultiplicand finds (i, k) of A, or of B transposed, whose lanes hold either a row or a column each.
func quadMultiplicand(alongK bool, lane, i, k int) holder {
	if alongK {
		return holder{quadOf(lane, i) + i%4, k}
	}
	return holder{quadOf(lane, i) + k, i % 4}
}

// quadAccumulator is where a lane's element i lies in C or D.
func quadAccumulator(t ptx.Type, lane, i int) (row, column int) {
	if t == ptx.F16 {
		return lane/16*4 + lane%4, i
	}
	return lane/16*4 + lane&1 + i&2, i&4 + lane&2 + i&1
}

// quadSum is the inverse of quadAccumulator, within a lane's product.
func quadSum(t ptx.Type, lane, row, column int) holder {
	if t == ptx.F16 {
		return holder{quadOf(lane, row) + row%4, column}
	}
	return holder{quadOf(lane, row) + row&1 + column&2, column&4 + row&2 + column&1}
}
