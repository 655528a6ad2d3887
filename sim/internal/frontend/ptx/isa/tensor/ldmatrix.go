package tensor

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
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
		*upper ^= differ << shift
		*lower ^= differ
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
	if !d.Take("m8n8") {
		loadByteMatrices(d)
		return
	}
	d.TakeType(ptx.B16)
	count := int(d.Need("x1", "x2", "x4")[1] - '0')
	transposed := d.Take("trans")
	a, address := loadstore.DecodeAccess(d, exec.Load, 1, exec.WidestAccess)
	d.Inst.Composite = true
	tiles := d.Temporaries(lanes.Word, count)
	d.Emit(slices.Clone(tiles), []ir.Value{address}, func(s *exec.Step, c *exec.Context) {
		overwritesAddress := slices.Contains(s.Dst, a.Address)
		for _, m := range c.Active() {
			loaded := !overwritesAddress && loadSharedTiles(s, c, m, a)
			if !loaded {
				loadTiles(s, c, m, a)
			}
			for i := 0; transposed && i < count; i++ {
				transposeTile(c, &s.Dst[i], m)
			}
		}
	})
	d.WriteAll(d.Elements(0, count), ptx.B32, tiles)
}

// loadTiles fills a step's destinations with the rows at a warp's addresses, unless one faults.
func loadTiles(s *exec.Step, c *exec.Context, m lanes.Member, a *exec.Access) {
	c.Addresses(a, m, &c.Row)
	for lane, address := range c.Row[:len(s.Dst)*tileRows] {
		row := c.Reach(a, s.Site(m, lane), address)
		if row == nil {
			return
		}
		*(*matrixRow)(unsafe.Pointer(&halfTileOf(c, &s.Dst[lane/tileRows], m)[lane%tileRows])) = matrixRow(row)
		c.Record(lane/tileRows, a.Space, a.Size, lane, address)
	}
}

// loadSharedTiles is a faster loadTiles for valid 32-bit addresses in the block's own shared memory. It reports whether they are.
func loadSharedTiles(s *exec.Step, c *exec.Context, m lanes.Member, a *exec.Access) bool {
	load := c.Launch.Program.Routines.LoadTile
	if load == nil || a.Address.Width != lanes.Word || a.Space != ptx.Shared || len(c.Shared) == 0 {
		return false
	}
	addresses := c.Words(&a.Address, m)
	for i := range s.Dst {
		valid := load(c.Words(&s.Dst[i], m), &addresses[i*tileRows], &c.Shared[0], a.Offset, uint64(len(c.Shared)-exec.WidestAccess))
		if !valid {
			return false
		}
	}
	for lane := 0; c.Recording && lane < len(s.Dst)*tileRows; lane++ {
		c.Record(lane/tileRows, a.Space, a.Size, lane, c.AddressOf(a, m, lane))
	}
	return true
}

func transposeTile(c *exec.Context, r *lanes.Ref, m lanes.Member) {
	if vector := c.Launch.Program.Routines.TransposeHalves; vector != nil {
		vector(c.Words(r, m))
	} else {
		halfTileOf(c, r, m).transpose()
	}
}

// matrixRow is the 16 bytes at the address that one lane gives.
type matrixRow [exec.WidestAccess]byte

// unpacked gives a byte to each of the sixteen elements that are packed at the start of a row.
func (r *matrixRow) unpacked(bits int) (wide matrixRow) {
	for i := range wide {
		wide[i] = byte(scalar.NumberIn(r[i*bits/8:]) >> (i * bits % 8) & scalar.Ones(bits))
	}
	return wide
}

// loadByteMatrices is ldmatrix for elements of 8 bits or fewer. Of an m16n16, which is transposed, a lane gets four
// neighbours in each of two columns.
func loadByteMatrices(d *decode.Decoder) {
	tiles := int(d.Need("x1", "x2", "x4")[1] - '0')
	transposed := d.Need("m8n16", "m16n16") == "m16n16"
	if transposed {
		d.Need("trans")
		tiles *= 2
	}
	bits := 8
	if d.Need("b8x16", "b8") == "b8x16" {
		bits = int(d.Need("b6x16_p32", "b4x16_p64")[1] - '0')
	}
	if tiles*tileRows > lanes.WarpSize {
		d.Fail("there are at most two matrices of that shape")
	}
	a, address := loadstore.DecodeAccess(d, exec.Load, 1, exec.WidestAccess)
	d.Inst.Composite = true
	registers := d.Temporaries(lanes.Word, tiles)
	d.Emit(slices.Clone(registers), []ir.Value{address}, func(s *exec.Step, c *exec.Context) {
		for _, m := range c.Active() {
			var rows [lanes.WarpSize]matrixRow
			eachRow(s, c, m, a, tiles, func(lane int, row *matrixRow) { rows[lane] = row.unpacked(bits) })
			for tile := range tiles {
				for lane := range lanes.WarpSize {
					line, first := lane/tileLanes, lane%tileLanes*4
					word := [4]byte(rows[tile*tileRows+line][first:])
					for i := 0; transposed && i < len(word); i++ {
						word[i] = rows[tile/2*2*tileRows+first+i][tile%2*tileRows+line]
					}
					c.Words(&s.Dst[tile], m)[lane] = binary.LittleEndian.Uint32(word[:])
				}
			}
		}
	})
	d.WriteAll(d.Elements(0, tiles), ptx.B32, registers)
}

// eachRow visits the rows of so many tiles in memory, unless one faults.
func eachRow(s *exec.Step, c *exec.Context, m lanes.Member, a *exec.Access, tiles int, visit func(lane int, row *matrixRow)) {
	for lane := range tiles * tileRows {
		address := c.AddressOf(a, m, lane)
		if space, _ := exec.ResolveGeneric(address); a.Space != ptx.Shared && space != ptx.Shared {
			c.Fail(exec.ErrIllegalAddress, s.Site(m, lane), "%#x is not an address in shared memory", address)
			return
		}
		row := c.Reach(a, s.Site(m, lane), address)
		if row == nil {
			return
		}
		c.Record(lane/tileRows, a.Space, a.Size, lane, address)
		visit(lane, (*matrixRow)(row))
	}
}

// storeMatrices is stmatrix.
func storeMatrices(d *decode.Decoder) {
	d.WholeWarp()
	count := int(d.Need("x1", "x2", "x4")[1] - '0')
	ofBytes := d.Need("m8n8", "m16n8") == "m16n8"
	transposed := d.Take("trans")
	if t := d.TakeType(ptx.B16, ptx.B8); ofBytes != (t == ptx.B8) || ofBytes && !transposed {
		d.Fail("that shape, type and layout do not go together")
	}
	a, _ := loadstore.DecodeAccess(d, exec.Store, 0, exec.WidestAccess)
	d.Inst.Composite = true
	d.Emit(nil, d.ReadAll(1, count, ptx.B32), func(s *exec.Step, c *exec.Context) {
		for _, m := range c.Active() {
			var tiles [4]halfTile
			for i := range count {
				tiles[i] = *halfTileOf(c, &s.Src[i], m)
				if transposed && !ofBytes {
					tiles[i].transpose()
				}
			}
			eachRow(s, c, m, a, count, func(lane int, row *matrixRow) {
				line := lane % tileRows
				if !ofBytes {
					*row = *(*matrixRow)(unsafe.Pointer(&tiles[lane/tileRows][line]))
					return
				}
				// A lane's bytes are neighbours in one column, and then in the column eight further on.
				words := c.Words(&s.Src[lane/tileRows], m)
				for column := range row {
					row[column] = byte(words[column%tileRows*tileLanes+line/2] >> (8 * (column/tileRows*2 + line%2)))
				}
			})
		}
	})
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
			transposeTile(c, &s.D, m)
		}
	})
	d.WriteResult(ptx.B32, tile)
}
