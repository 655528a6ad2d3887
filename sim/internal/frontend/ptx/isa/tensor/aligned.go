package tensor

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// mostAlignedDepth is the largest k of a dense product of floats.
const mostAlignedDepth = 32

// chooseAdder gives a product of floats the hardware's adder, if the config asks for that, and refuses one whose adder is not known.
// Integers and doubles are summed alike everywhere.
func chooseAdder(d *decode.Decoder, p *product) {
	if d.TensorSums == config.DoubleSums || p.d != ptx.F32 && p.d != ptx.F16 {
		return
	}
	p.adder = adderOf(d.TensorSums, p.a, p.b, p.d, d.Inst.Async.Kind == exec.Product)
	if p.adder == nil || p.scaleA != nil || p.sparse {
		d.Fail("its sums have not been measured for tensor_sums = %q; run it with --set tensor_sums=double", d.TensorSums)
	}
}

// alignedProduct is accumulate with the hardware's adder, which needs each row and column in the order of k.
func alignedProduct(d *decode.Decoder, p *product, a, b []ir.Value) {
	down, perRegister := p.m/tileRows, 32/p.a.Bits()
	depth := len(a) / down
	sums := widenAccumulator(d, p.c, p.m*p.n)
	left := slices.Concat(widenAll(d, p.a, a, nil)...)
	right := slices.Concat(widenAll(d, p.b, b, nil)...)
	results := d.Temporaries(lanes.Double, len(sums))
	d.Emit(slices.Clone(results), slices.Concat(left, right, sums), func(s *exec.Step, c *exec.Context) {
		inA, inB, inC := s.Src, s.Src[len(left):], s.Src[len(left)+len(right):]
		for _, m := range c.Active() {
			// gather reads the lines of a tile whose registers lie a stride apart.
			gather := func(elements []lanes.Ref, stride int) (lines [tileRows][mostAlignedDepth]float64) {
				for i := range depth * perRegister {
					register, place := i/perRegister, i%perRegister
					for lane, bits := range c.Doubles(&elements[register*stride*perRegister+place], m) {
						lines[lane/tileLanes][(register*tileLanes+lane%tileLanes)*perRegister+place] = scalar.Double(bits)
					}
				}
				return lines
			}
			for tile := range len(s.Dst) / 2 {
				rows, columns := gather(inA[tile%down*perRegister:], down), gather(inB[tile/down*depth*perRegister:], 1)
				for odd := range 2 {
					out := c.Doubles(&s.Dst[2*tile+odd], m)
					for lane, sum := range c.Doubles(&inC[2*tile+odd], m) {
						out[lane] = math.Float64bits(p.adder.dot(scalar.Double(sum), rows[lane/tileLanes][:p.k], columns[lane%tileLanes*2+odd][:p.k]))
					}
				}
			}
		}
	})
	writeAccumulator(d, p, results)
}

// multiplyAligned is multiply with the hardware's adder.
func (w *warpgroupProduct) multiplyAligned(a, b, sums []float64) {
	var rows [warpRows][mostAlignedDepth]float64
	for i, x := range a {
		rows[i%warpRows][i/warpRows] = x
	}
	for j := range w.n {
		var column [mostAlignedDepth]float64
		for k := range w.k {
			column[k] = b[k*w.n+j]
		}
		for i := range rows {
			sums[i*w.n+j] = w.adder.dot(sums[i*w.n+j], rows[i][:w.k], column[:w.k])
		}
	}
}
