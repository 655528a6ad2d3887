package exec

import (
	"slices"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// halfTile is a register of 8 by 8 halves, whose bytes are those of its rows in order.
type halfTile [tileRows][tileRows]uint16

// wide is the widest access, in a form that the compiler moves without a call.
type wide struct{ low, high uint64 }

func (c *Context) halfTile(r *lanes.Ref, m lanes.Member) *halfTile {
	return (*halfTile)(unsafe.Pointer(c.Words(r, m)))
}

func (t *halfTile) transpose() {
	// Swap the corners of blocks of 2 by 2, then of 4 by 4, and then of the whole. A word is half a row.
	w := (*[2 * tileRows]uint64)(unsafe.Pointer(t))
	swap := func(upper, lower *uint64, shift int, mask uint64) {
		differ := (*upper>>shift ^ *lower) & mask
		*upper, *lower = *upper^differ<<shift, *lower^differ
	}
	for _, first := range [...]int{0, 1, 8, 9} {
		a, b, c, d := w[first], w[first+2], w[first+4], w[first+6]
		swap(&a, &b, 16, 0x0000ffff0000ffff)
		swap(&c, &d, 16, 0x0000ffff0000ffff)
		swap(&a, &c, 32, 0xffffffff)
		swap(&b, &d, 32, 0xffffffff)
		w[first], w[first+2], w[first+4], w[first+6] = a, b, c, d
	}
	for i := 0; i < tileRows; i += 2 {
		w[i+1], w[i+tileRows] = w[i+tileRows], w[i+1]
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
				row := within(c.Shared, address, widestAccess)
				if row == nil || a.Space != ptx.Shared || address%widestAccess != 0 {
					if row = unsafe.Pointer(unsafe.SliceData(c.reach(a, s.site(m, lane), address))); row == nil {
						return
					}
				}
				*(*wide)(unsafe.Pointer(&c.halfTile(&s.Dst[lane/tileRows], m)[lane%tileRows])) = *(*wide)(row)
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
