package isa

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/fp"
	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
)

// The product of an mma is this tall and this wide.
const mmaRows, mmaColumns, mmaDepth = 16, 8, 16

// matrixMultiply is mma.sync for 16-bit inputs. The manual leaves the order of the
// sums and their rounding open; these are done in double precision, and rounded once.
func (d *decoder) matrixMultiply() {
	d.inst.Class, d.impure = Tensor, true
	for _, required := range []string{"sync", "aligned", "row", "col"} {
		d.need(required)
	}
	depth := 8 << truth(d.need("m16n8k8", "m16n8k16") == "m16n8k16")
	out, in := d.takeType(ptx.F32, ptx.F16), d.takeType(ptx.F16, ptx.BF16)
	d.takeType(in)
	addend := d.takeType(ptx.F32, ptx.F16)

	var sources []value
	for i, registers := range []int{depth / 4, depth / 8, addend.Bytes()} {
		for _, o := range d.elements(1+i, registers) {
			sources = append(sources, d.read(&o, ptx.B32))
		}
	}
	results := make([]value, out.Bytes())
	for i := range results {
		results[i] = d.temporary(lanes.Word)
	}
	d.emit(slices.Clone(results), sources, func(s *Step, c *Context) {
		for _, m := range c.Active() {
			if m.Mask != lanes.AllLanes {
				c.Fail(ErrIllegalInstruction, s.site(m, 0), "mma needs every lane of its warp, and has only %#08x", m.Mask)
				return
			}
			var a, b, sums fragment
			a.load(c, m, s.Src[:depth/4], in, 2)
			b.load(c, m, s.Src[depth/4:][:depth/8], in, 1)
			sums.load(c, m, s.Src[depth/4+depth/8:], addend, 2)
			for i := range mmaRows * mmaColumns {
				for k := range depth {
					sums[i/mmaColumns][i%mmaColumns] += float64(a[i/mmaColumns][k] * b[i%mmaColumns][k])
				}
			}
			sums.store(c, m, s.Dst, out)
		}
	})
	for i, to := range d.elements(0, len(results)) {
		d.write(&to, ptx.B32, results[i])
	}
}

// fragment is a matrix that a warp holds in tiles of 8 by 8, listed down each column
// of tiles. In a tile, each four lanes hold a row, two elements each. B is held transposed.
type fragment [mmaRows][mmaDepth]float64

func (f *fragment) element(lane, index, tilesDown int) *float64 {
	tile := index / 2
	return &f[tile%tilesDown*8+lane/4][tile/tilesDown*8+lane%4*2+index%2]
}

func (f *fragment) load(c *Context, m lanes.Member, registers []lanes.Ref, t ptx.Type, tilesDown int) {
	for r := range registers {
		for lane, word := range c.Words(&registers[r], m) {
			if t == ptx.F32 {
				*f.element(lane, r, tilesDown) = float64(single(uint64(word)))
			} else {
				*f.element(lane, 2*r, tilesDown) = formatOf(t).Value(uint16(word))
				*f.element(lane, 2*r+1, tilesDown) = formatOf(t).Value(uint16(word >> 16))
			}
		}
	}
}

func (f *fragment) store(c *Context, m lanes.Member, registers []lanes.Ref, t ptx.Type) {
	for r := range registers {
		row := c.Words(&registers[r], m)
		for lane := range row {
			if t == ptx.F32 {
				row[lane] = fp.Bits32(float32(*f.element(lane, r, 2)))
			} else {
				row[lane] = uint32(fp.Binary16.Round(*f.element(lane, 2*r, 2), fp.Nearest)) | uint32(fp.Binary16.Round(*f.element(lane, 2*r+1, 2), fp.Nearest))<<16
			}
		}
	}
}
