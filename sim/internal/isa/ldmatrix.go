package isa

import (
	"slices"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
)

// halfTile is a register of 8 by 8 halves, whose bytes are those of its rows in order.
type halfTile [tileRows][tileRows]uint16

func (c *Context) halfTile(r *lanes.Ref, m lanes.Member) *halfTile {
	return (*halfTile)(unsafe.Pointer(c.Words(r, m)))
}

func (t *halfTile) transpose() {
	for i := range t {
		for j := range i {
			t[i][j], t[j][i] = t[j][i], t[i][j]
		}
	}
}

// loadMatrices is ldmatrix: each eight lanes give the addresses of the rows of a tile.
func (d *decoder) loadMatrices() {
	d.wholeWarp()
	d.need("m8n8")
	d.takeType(ptx.B16)
	count, transposed := int(d.need("x1", "x2", "x4")[1]-'0'), d.has("trans")
	a, address := d.access(Load, 1, widestAccess)
	d.inst.Composite = true
	tiles := d.temporaries(lanes.Word, count)
	d.emit(slices.Clone(tiles), []value{address}, func(s *Step, c *Context) {
		for _, m := range c.Active() {
			c.Addresses(a, m, &c.row)
			for lane, address := range c.row[:count*tileRows] {
				row := c.reach(a, s.site(m, lane), address)
				if row == nil {
					return
				}
				c.halfTile(&s.Dst[lane/tileRows], m)[lane%tileRows] = *(*[tileRows]uint16)(unsafe.Pointer(&row[0]))
				c.record(lane/tileRows, a.Space, a.Size, lane, address)
			}
			for i := 0; transposed && i < count; i++ {
				c.halfTile(&s.Dst[i], m).transpose()
			}
		}
	})
	d.writeAll(d.elements(0, count), ptx.B32, tiles)
}

// transposeMatrix is movmatrix.
func (d *decoder) transposeMatrix() {
	d.wholeWarp()
	d.need("m8n8")
	d.need("trans")
	d.takeType(ptx.B16)
	d.inst.Class = Shuffle
	tile := d.temporary(lanes.Word)
	d.emit([]value{tile}, []value{d.source(1, ptx.B32)}, func(s *Step, c *Context) {
		for _, m := range c.Active() {
			*c.Words(&s.D, m) = *c.Words(&s.A, m)
			c.halfTile(&s.D, m).transpose()
		}
	})
	d.result(ptx.B32, tile)
}
