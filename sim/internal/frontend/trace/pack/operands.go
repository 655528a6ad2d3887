package pack

import (
	"encoding/binary"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// An instruction without active lanes has no operands. Those of any other come in the order of this file.
//
// Addresses are a form, the first lane's as a difference from the first of an earlier access, and then either one
// difference that holds from each active lane to the next, or one for each.
const (
	// listedForm says that the differences are listed.
	listedForm = 1 << iota
	// lowForm says that the address has 32 bits, and is told from the last such. That keeps shared and global ones apart.
	lowForm
)

// Pattern is how the addresses of an access lie beside its first. One can serve many accesses.
type Pattern struct {
	form    byte
	encoded []byte
}

// Set gives it the differences from each active lane to the next.
func (p *Pattern) Set(differences []int64) {
	stride, even := int64(0), true
	for _, difference := range differences {
		stride = differences[0]
		even = even && difference == stride
	}
	if even {
		p.SetStride(stride)
		return
	}
	encoded := p.encoded[:0]
	for _, difference := range differences {
		encoded = binary.AppendVarint(encoded, difference)
	}
	p.form, p.encoded = listedForm, encoded
}

// SetStride makes all those the same.
func (p *Pattern) SetStride(stride int64) {
	p.form, p.encoded = 0, binary.AppendVarint(p.encoded[:0], stride)
}

// AddAddresses gives the last instruction its addresses.
func (b *PageBuilder) AddAddresses(first uint64, p *Pattern) {
	form := p.form
	if first>>32 == 0 {
		form |= lowForm
	}
	base := &b.bases[form/lowForm]
	b.operands = append(binary.AppendVarint(append(b.operands, form), int64(first-*base)), p.encoded...)
	*base = first
}

// Addresses is where the active lanes of an instruction access memory.
type Addresses struct {
	// ByLane is valid only for the active lanes.
	ByLane [program.WarpSize]uint64
	// Follows and Repeats are those of program.Addresses.
	Follows, Repeats uint32
}

// ReadAddresses takes those of the instruction, for an access of so many bytes in each lane.
func (s *Stream) ReadAddresses(a *Addresses, size uint64) {
	form := s.operands.unsigned()
	base := &s.bases[form/lowForm%2]
	*base += s.operands.signed()
	if form&listedForm == 0 {
		a.spread(*base, s.operands.signed(), s.Mask, size)
	} else {
		a.readListed(&s.operands, *base, s.Mask, size)
	}
	neighbours := s.Mask & (s.Mask << 1)
	a.Follows &= neighbours
	a.Repeats &= neighbours
}

func (a *Addresses) spread(address, stride uint64, mask uint32, size uint64) {
	a.Follows, a.Repeats = allLanes*truth(stride == size), allLanes*truth(stride == 0)
	if mask == allLanes {
		for lane := range a.ByLane {
			a.ByLane[lane] = address
			address += stride
		}
		return
	}
	for rest := mask; rest != 0; rest &= rest - 1 {
		a.ByLane[bits.TrailingZeros32(rest)%program.WarpSize] = address
		address += stride
	}
}

func (a *Addresses) readListed(operands *fields, address uint64, mask uint32, size uint64) {
	var follows, repeats uint32
	data := operands.data
	a.ByLane[bits.TrailingZeros32(mask)%program.WarpSize] = address
	for rest := mask & (mask - 1); rest != 0; rest &= rest - 1 {
		folded, length := binary.Uvarint(data)
		if length <= 0 {
			*operands = fields{malformed: true}
			return
		}
		data = data[length:]
		difference, lane := unfold(folded), bits.TrailingZeros32(rest)%program.WarpSize
		address += difference
		a.ByLane[lane] = address
		follows |= truth(difference == size) << lane
		repeats |= truth(difference == 0) << lane
	}
	operands.data, a.Follows, a.Repeats = data, follows, repeats
}

func truth(condition bool) uint32 {
	if condition {
		return 1
	}
	return 0
}

// NoValue stands for the value of a register that the trace does not give.
const NoValue = -1

// AddValue gives the last instruction the value that its first active lane reads.
func (b *PageBuilder) AddValue(value int64) { b.operands = binary.AppendVarint(b.operands, value) }

// ReadValue takes that value.
func (s *Stream) ReadValue() int64 { return int64(s.operands.signed()) }

// BulkCopy is what one execution of a bulk copy moves.
type BulkCopy struct {
	// Mbarrier is the address of the one that a load tells of its Bytes.
	Mbarrier, Bytes uint64
	// Sectors has the addresses of those in global memory.
	Sectors []uint64
}

// AddBulkCopy gives the last instruction its copy: the first two fields, the number of sectors, and each as a difference in sectors.
func (b *PageBuilder) AddBulkCopy(c *BulkCopy) {
	for _, field := range [...]uint64{c.Mbarrier, c.Bytes, uint64(len(c.Sectors))} {
		b.operands = binary.AppendUvarint(b.operands, field)
	}
	last := uint64(0)
	for _, address := range c.Sectors {
		b.operands = binary.AppendVarint(b.operands, int64(address-last)/config.SectorBytes)
		last = address
	}
}

// ReadBulkCopy takes that of the instruction.
func (s *Stream) ReadBulkCopy(c *BulkCopy) {
	c.Mbarrier, c.Bytes, c.Sectors = s.operands.unsigned(), s.operands.unsigned(), c.Sectors[:0]
	address := uint64(0)
	for left := s.operands.unsigned(); left > 0 && !s.operands.malformed; left-- {
		address += s.operands.signed() * config.SectorBytes
		c.Sectors = append(c.Sectors, address)
	}
}

// skipOperands passes those of the instruction.
func (s *Stream) skipOperands() {
	in := &s.file.Entries[s.ID].Instruction
	if in.HasAddresses {
		s.ReadAddresses(&Addresses{}, 0)
	}
	if in.HasValue {
		s.ReadValue()
	}
	if in.IsBulkCopy {
		s.ReadBulkCopy(&BulkCopy{})
	}
}
