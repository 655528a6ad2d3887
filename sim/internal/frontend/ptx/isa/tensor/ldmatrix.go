package tensor

import (
	"slices"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/loadstore"
)

// halfTile is a register of 8 by 8 halves, whose bytes are those of its rows in order.
type halfTile [tileRows][tileRows]uint16

func halfTileOf(c *exec.Context, r *lanes.Ref, m lanes.Member) *halfTile {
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
func loadMatrices(d *decode.Decoder) {
	d.WholeWarp()
	d.Need("m8n8")
	d.TakeType(ptx.B16)
	count := int(d.Need("x1", "x2", "x4")[1] - '0')
	transposed := d.Take("trans")
	a, address := loadstore.DecodeAccess(d, exec.Load, 1, exec.WidestAccess)
	d.Inst.Composite = true
	tiles := d.Temporaries(lanes.Word, count)
	d.Emit(slices.Clone(tiles), []ir.Value{address}, func(s *exec.Step, c *exec.Context) {
		for _, m := range c.Active() {
			c.Addresses(a, m, &c.Row)
			for lane, address := range c.Row[:count*tileRows] {
				row := exec.Within(c.Shared, address, exec.WidestAccess)
				if row == nil || a.Space != ptx.Shared || address%exec.WidestAccess != 0 {
					row = unsafe.Pointer(unsafe.SliceData(c.Reach(a, s.Site(m, lane), address)))
					if row == nil {
						return
					}
				}
				*(*exec.Wide)(unsafe.Pointer(&halfTileOf(c, &s.Dst[lane/tileRows], m)[lane%tileRows])) = *(*exec.Wide)(row)
				c.Record(lane/tileRows, a.Space, a.Size, lane, address)
			}
			for i := 0; transposed && i < count; i++ {
				halfTileOf(c, &s.Dst[i], m).transpose()
			}
		}
	})
	d.WriteAll(d.Elements(0, count), ptx.B32, tiles)
}

// transposeMatrix is movmatrix.
func transposeMatrix(d *decode.Decoder) {
	d.WholeWarp()
	d.Need("m8n8")
	d.Need("trans")
	d.TakeType(ptx.B16)
	d.Inst.Class = exec.Shuffle
	tile := d.Temporary(lanes.Word)
	d.Emit([]ir.Value{tile}, []ir.Value{d.Source(1, ptx.B32)}, func(s *exec.Step, c *exec.Context) {
		for _, m := range c.Active() {
			*c.Words(&s.D, m) = *c.Words(&s.A, m)
			halfTileOf(c, &s.D, m).transpose()
		}
	})
	d.WriteResult(ptx.B32, tile)
}
