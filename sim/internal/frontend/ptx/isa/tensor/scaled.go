package tensor

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/float"
)

// takeMultiplicand takes the type of A or B for an mma of a .kind, or of none.
func takeMultiplicand(d *decode.Decoder, kind string) ptx.Type {
	switch kind {
	case "":
		return d.TakeType(multiplicandTypes()...)
	case "kind::mxf4", "kind::mxf4nvf4":
		return d.TakeType(ptx.E2M1)
	}
	t := d.TakeType(ptx.E4M3, ptx.E5M2, ptx.E2M3, ptx.E3M2, ptx.E2M1)
	if t == ptx.E2M1 {
		return ptx.E2M1InByte
	}
	return t
}

// blockScale multiplies the elements of A or B. Each row of A, and each column of B, is cut along k into equal blocks,
// and one lane of the four that hold it has a byte with the factor of each.
type blockScale struct {
	t      ptx.Type
	blocks int
	// tilesDown is 2 for A, whose lower tile has its factors in the next lane, and 1 for B.
	tilesDown int
	// The operands: the factors, the first byte of them, and which lane or pair of lanes has them.
	factors, firstByte, holder ir.Value
}

func takeBlockScales(d *decode.Decoder, p *product, kind string) {
	d.Need("block_scale")
	blocks := 2
	switch kind {
	case "kind::mxf8f6f4":
		d.Take("scale_vec::1X")
		blocks = 1
	case "kind::mxf4":
		d.Take("scale_vec::2X")
	default:
		if d.Need("scale_vec::2X", "scale_vec::4X") == "scale_vec::4X" {
			blocks = 4
		}
	}
	if p.m != 2*tileRows || p.k*p.a.Bits() < 256 {
		d.Fail("that shape has no block scaling")
	}
	t := d.TakeType(ptx.UE8M0, ptx.UE4M3)
	first := 4
	if p.sparse {
		first += 2
	}
	take := func(i, tilesDown int) *blockScale {
		selectors := d.ReadAll(i+1, 2, ptx.U16)
		return &blockScale{t: t, blocks: blocks, tilesDown: tilesDown, factors: d.Source(i, ptx.B32), firstByte: selectors[0], holder: selectors[1]}
	}
	p.scaleA = take(first, 2)
	p.scaleB = take(first+2, 1)
}

// factorsOf returns each lane's factor for one of so many registers. All the elements of a lane's register are in one block.
func (b *blockScale) factorsOf(d *decode.Decoder, register, registers int) ir.Value {
	values := byteValues(b.t)
	tile := register % b.tilesDown
	along := register / b.tilesDown
	depth := registers / b.tilesDown
	result := d.Temporary(lanes.Double)
	d.Emit([]ir.Value{result}, []ir.Value{b.factors, b.firstByte, b.holder}, exec.PerLane(func(s *exec.Step, c *exec.Context, m lanes.Member, lane int) {
		holder := lane&^(tileLanes-1) + (int(c.Get(&s.C, m, lane))*b.tilesDown+tile)%tileLanes
		block := (along*tileLanes + lane%tileLanes) * b.blocks / (depth * tileLanes)
		place := (int(c.Get(&s.B, m, lane)) + block) % 4
		c.Put(&s.D, m, lane, math.Float64bits(values[uint8(c.Get(&s.A, m, holder)>>(8*place))]))
	}))
	return result
}

// widenAll returns the rows of doubles of each register of A or B, scaled unless scale is nil. The products are exact.
func widenAll(d *decode.Decoder, t ptx.Type, registers []ir.Value, scale *blockScale) [][]ir.Value {
	all := make([][]ir.Value, len(registers))
	for i, register := range registers {
		all[i] = widenMultiplicand(d, t, register)
		if scale == nil {
			continue
		}
		factors := scale.factorsOf(d, i, len(registers))
		for element, row := range all[i] {
			all[i][element] = float.Form{Decoder: d, T: ptx.F64}.Times(row, factors)
		}
	}
	return all
}
