package exec

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// A warp holds a matrix in tiles of eight rows. In a tile each four lanes hold a row: of A or of
// B transposed, one register each; of C or D, two elements each. A's and C's tiles are listed
// down each column of tiles, and B's along k. So every product is a series of 8 by 8 by 4 ones.
const tileRows, tileLanes = 8, 4

// product is a matrix multiply-accumulate.
type product struct {
	m, n, k    int
	d, a, b, c ptx.Type
	rounding   fp.Rounding // of doubles
	logic      string      // of single bits: xor or and
	saturate   bool        // integers
}

func (d *decoder) takeShape(p *product) {
	for _, name := range d.modifiers {
		if count, _ := fmt.Sscanf(name, "m%dn%dk%d", &p.m, &p.n, &p.k); count == 3 {
			d.has(name)
			return
		}
	}
	d.fail("the shape is missing")
}

// wholeWarp decodes .sync.aligned: the instruction waits for all of its warp, and fails without them.
func (d *decoder) wholeWarp() {
	d.need("sync")
	d.has("aligned")
	d.impure, d.inst.Members = true, d.bound(d.word(lanes.AllLanes))
	d.emit(nil, nil, func(s *Step, c *Context) {
		for _, m := range c.Active() {
			if m.Mask != lanes.AllLanes {
				c.Fail(ErrIllegalInstruction, s.site(m, bits.TrailingZeros32(m.Mask)), "the instruction needs every lane of its warp, and has only %#08x", m.Mask)
			}
		}
	})
}

func multiplicandTypes() []ptx.Type {
	return []ptx.Type{ptx.F16, ptx.BF16, ptx.TF32, ptx.F64, ptx.E4M3, ptx.E5M2, ptx.S8, ptx.U8, ptx.S4, ptx.U4, ptx.B1}
}

func accumulatorTypes() []ptx.Type { return []ptx.Type{ptx.F32, ptx.F16, ptx.F64, ptx.S32} }

// registerOf is the type of the registers that hold elements.
func registerOf(element ptx.Type) ptx.Type {
	if element == ptx.F64 {
		return ptx.B64
	}
	return ptx.B32
}

// registersFor is how many each lane needs for its share of a matrix.
func registersFor(elements int, t ptx.Type) int {
	return elements * t.Bits() / (lanes.WarpSize * registerOf(t).Bits())
}

// beginProduct takes the modifiers that mma and wmma.mma share, once the types are known, and reports whether they suit each other.
func (d *decoder) beginProduct(p *product) bool {
	p.rounding, _ = d.takeRounding("")
	if p.saturate = p.d == ptx.S32 && d.has("satfinite"); p.a == ptx.B1 {
		p.logic = d.need("xor", "and")
		d.need("popc")
	}
	// The class's timing is that of 16 by 16 by 16 halves. Tensor cores take time by the bit, except for doubles.
	weight := p.a.Bits() << (2 * truth(p.a == ptx.F64))
	d.inst.Class, d.inst.Work = Tensor, uint16(p.m*p.n*p.k*weight*UsualWork/(16*16*16*16))
	integer := func(t ptx.Type) bool { return t == ptx.S32 || t.Bits() <= 8 && t != ptx.E4M3 && t != ptx.E5M2 }
	for _, t := range []ptx.Type{p.b, p.c, p.d} {
		if integer(t) != integer(p.a) || (t == ptx.F64) != (p.a == ptx.F64) || p.a.Bits() != p.b.Bits() {
			d.fail("those types do not go together")
		}
	}
	return d.problem == ""
}

func (d *decoder) matrixMultiply() {
	var p product
	sparse := d.oneOf("sp", "sp::ordered_metadata") != ""
	d.wholeWarp()
	d.takeShape(&p)
	rowMajorA, rowMajorB := d.need("row", "col") == "row", d.need("row", "col") == "row"
	p.d, p.a, p.b, p.c = d.takeType(accumulatorTypes()...), d.takeType(multiplicandTypes()...), d.takeType(multiplicandTypes()...), d.takeType(accumulatorTypes()...)
	switch depth := registersFor(tileRows*p.k, p.a); {
	case !d.beginProduct(&p):
	case sparse && rowMajorA && !rowMajorB:
		d.sparseProduct(&p)
	case !sparse && p.a == ptx.F16 && p.m == 8 && p.n == 8 && p.k == 4:
		d.quadProducts(&p, rowMajorA, rowMajorB)
	case !rowMajorA || rowMajorB || p.m != 8 && p.m != 16 || p.n != 8 || depth < 1 || depth > 4 || registersFor(tileRows*(p.k-1), p.a) == depth:
		d.fail("that shape or layout is not supported for .%s", p.a)
	default:
		d.accumulate(&p, d.readAll(1, depth*p.m/tileRows, registerOf(p.a)), d.readAll(2, depth, registerOf(p.b)))
	}
}

// accumulate reads C, adds A times B, and writes D. The manual leaves the order of the sums and
// their rounding open. These are done in double precision, in which each product is exact.
func (d *decoder) accumulate(p *product, a, b []value) {
	down, across := p.m/tileRows, p.n/tileRows
	depth := len(a) / down
	sums := d.widenAccumulator(p.c, p.m*p.n)
	left, right := make([][]value, len(a)), make([][]value, len(b))
	for i := range a {
		left[i] = d.widenMultiplicand(p.a, a[i])
	}
	for i := range b {
		right[i] = d.widenMultiplicand(p.b, b[i])
	}
	results := d.temporaries(lanes.Double, len(sums))
	for tile := range down * across {
		for k := range depth {
			for i, x := range left[k*down+tile%down] {
				for column := range 2 {
					at := 2*tile + column
					d.tileProduct(p, column, results[at], x, right[tile/down*depth+k][i], sums[at])
					sums[at] = results[at]
				}
			}
		}
	}
	d.writeAccumulator(p, results)
}

// tileProduct adds a step for the even or the odd columns of a tile.
func (d *decoder) tileProduct(p *product, column int, sum, a, b, c value) {
	vector, multiplyAdd := [...]lanes.Routine{d.vector.EvenColumnsF64, d.vector.OddColumnsF64}[column], math.FMA
	plain := p.logic == "" && p.rounding == fp.Nearest
	if !plain {
		vector, multiplyAdd = nil, p.rounding.Fma64
	}
	if combine := reduction(p.logic, ptx.B64); p.logic != "" {
		multiplyAdd = func(a, b, c float64) float64 {
			return c + float64(bits.OnesCount64(combine(math.Float64bits(a), math.Float64bits(b), 0)))
		}
	}
	d.steps = append(d.steps, draftStep{vector: vector, dst: []value{sum}, src: []value{a, b, c}, run: func(s *Step, c *Context) {
		for _, m := range c.Active() {
			out, left, right := c.Doubles(&s.D, m), c.Doubles(&s.A, m), c.Doubles(&s.B, m)
			for lane, total := range c.Doubles(&s.C, m) {
				x, y := (*[tileLanes]uint64)(left[lane&^3:]), (*[tileLanes]uint64)(right[(lane&3*2+column)*tileLanes:])
				if quick := dot(x, y, double(total)); plain && !math.IsNaN(quick) {
					out[lane] = math.Float64bits(quick)
					continue
				}
				for k := range x {
					total = fp.Bits64(multiplyAdd(double(x[k]), double(y[k]), double(total)), x[k], y[k], total)
				}
				out[lane] = total
			}
		}
	}})
}

func dot(x, y *[tileLanes]uint64, sum float64) float64 {
	for k := range x {
		sum = math.FMA(double(x[k]), double(y[k]), sum)
	}
	return sum
}
