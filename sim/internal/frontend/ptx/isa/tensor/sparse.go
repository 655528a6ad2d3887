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

// The only shapes of mma.sp are 16 by 8, and their k is at most this.
const sparseRows, sparseColumns, maxSparseDepth = 16, 8, 128

// sparsity says where the stored half of a sparse A belongs. A row is made of chunks of four units, of
// which two are stored, each with an index of two bits. A unit is 16 bits of wide elements or 8 of narrow
// ones, so a tf32 has two indices, and two nibbles share one.
type sparsity struct {
	bits, unitBits int
	firstLane      int // of those in each four that hold the indices
}

// column returns where in a row its stored element e lies.
func (s sparsity) column(metadata *[lanes.WarpSize]uint32, row, e int) int {
	unit := e * s.bits / s.unitBits
	lower := row / tileRows
	// A lane has eight indices of both of its rows; or, for narrow elements, sixteen of one.
	lane, place := unit/8, lower*8+unit%8
	if s.unitBits == 8 {
		lane, place = unit/16*2+lower, unit%16
	}
	index := int(metadata[row%tileRows*tileLanes+s.firstLane+lane] >> (2 * place) & 3)
	return ((unit/2*4+index)*s.unitBits + e*s.bits%s.unitBits) / s.bits
}

// sparseProduct is mma.sp. What is stored of A is laid out as a dense matrix of half the depth. The rows of B
// that its indices pass over take no part, so an infinity there does not make a NaN.
func sparseProduct(d *decode.Decoder, p *product) {
	depth := registersFor(tileRows*p.k/2, p.a)
	if p.m != sparseRows || p.n != sparseColumns || p.a == ptx.F64 || p.a == ptx.B1 || depth < 1 || depth > 2 || p.k*p.a.Bits() != depth*256 {
		d.Fail("that shape is not supported for sparse .%s", p.a)
		return
	}
	d.Inst.Work /= 2
	layout := sparsity{bits: p.a.Bits(), unitBits: min(max(p.a.Bits(), 8), 16)}
	holders := depth * 16 / layout.unitBits
	layout.firstLane = holders * int(d.Immediate(5, uint64(tileLanes/holders-1)))

	a := slices.Concat(widenAll(d, p.a, d.ReadAll(1, 2*depth, ptx.B32), p.scaleA)...)
	b := slices.Concat(widenAll(d, p.b, d.ReadAll(2, 2*depth, ptx.B32), p.scaleB)...)
	sums := widenAccumulator(d, p.c, p.m*p.n)
	results := d.Temporaries(lanes.Double, len(sums))
	perRegister := 32 / layout.bits
	d.Emit(slices.Clone(results), slices.Concat([]ir.Value{d.Source(4, ptx.B32)}, a, b, sums), func(s *exec.Step, c *exec.Context) {
		left := s.Src[1:]
		right := s.Src[1+len(a):]
		addends := s.Src[1+len(a)+len(b):]
		for _, m := range c.Active() {
			// element finds number e along a row of a tile, or of those that follow it at a stride.
			element := func(rows []lanes.Ref, stride, row, e int) float64 {
				register := e / (tileLanes * perRegister) * stride
				return scalar.Double(c.Doubles(&rows[register*perRegister+e%perRegister], m)[row*tileLanes+e/perRegister%tileLanes])
			}
			var dense [maxSparseDepth][sparseColumns]float64
			for i := range p.k * sparseColumns {
				dense[i/sparseColumns][i%sparseColumns] = element(right, 1, i%sparseColumns, i/sparseColumns)
			}
			for row := range sparseRows {
				var totals [sparseColumns]float64
				lower, line := row/tileRows, row%tileRows
				for column := range totals {
					totals[column] = scalar.Double(c.Doubles(&addends[2*lower+column%2], m)[line*tileLanes+column/2])
				}
				for e := range p.k / 2 {
					x := element(left[lower*perRegister:], 2, line, e)
					for column, y := range &dense[layout.column(c.Words(&s.Src[0], m), row, e)] {
						totals[column] = math.FMA(x, y, totals[column])
					}
				}
				for column, total := range totals {
					c.Doubles(&s.Dst[2*lower+column%2], m)[line*tileLanes+column/2] = math.Float64bits(total)
				}
			}
		}
	})
	writeAccumulator(d, p, results)
}
