package exec

import (
	"math/bits"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/memory"
)

// atomic applies its operation lane by lane, lowest warp and lane first.
func (d *decoder) atomic(returns bool) {
	operation := d.need("add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas")
	t := d.takeType(ptx.B32, ptx.B64, ptx.U32, ptx.U64, ptx.S32, ptx.S64, ptx.F32, ptx.F64, ptx.B16, ptx.F16, ptx.F16x2, ptx.BF16, ptx.BF16x2)
	if t.Float() && operation != "add" || t == ptx.B16 && operation != "cas" {
		d.fail("there is no atomic .%s of .%s", operation, t)
	}
	if isHalf(t) {
		d.need("noftz")
	}
	first := int(truth(returns))
	a, _ := d.access(Atomic, first, t.Bytes())
	operands := []value{d.source(first+1, t)}
	if operation == "cas" {
		operands = append(operands, d.source(first+2, t))
	}
	a.transfer = d.updating(operation, t, a.Space)
	a.update = atomicUpdate(operation, t, ptx.Global)
	old := d.temporary(widthOf(t))
	d.emit([]value{old}, operands, a.run)
	if returns {
		d.result(t, old)
	}
}

// updating returns the transfer of an atomic in a space.
func (d *decoder) updating(operation string, t ptx.Type, space ptx.Space) transfer {
	if space == ptx.Generic {
		shared, global := d.updating(operation, t, ptx.Shared), d.updating(operation, t, ptx.Global)
		return func(s *Step, c *Context, low unsafe.Pointer) {
			if uintptr(low)-uintptr(unsafe.Pointer(unsafe.SliceData(c.Shared))) < uintptr(len(c.Shared)) {
				shared(s, c, low)
			} else {
				global(s, c, low)
			}
		}
	}
	var apply transfer
	switch update := atomicUpdate(operation, t, space); {
	case operation == "add" && (t == ptx.U32 || t == ptx.S32):
		apply = addWords
	case t.Bits() == 16:
		apply = atomicTransfer[uint16](update, (*lanes.WarpSet).Words)
	case t.Bits() == 32:
		apply = atomicTransfer[uint32](update, (*lanes.WarpSet).Words)
	default:
		apply = atomicTransfer[uint64](update, (*lanes.WarpSet).Doubles)
	}
	prefetch := d.vector.Prefetch
	return func(s *Step, c *Context, low unsafe.Pointer) {
		if prefetch != nil && c.spread.High-c.spread.Low > memory.ChunkSize {
			prefetch(&s.D, &c.WarpSet, &c.spread, low)
		}
		apply(s, c, low)
	}
}

// atomicTransfer has no branch that depends on memory, so that the host's cache misses overlap.
func atomicTransfer[Cell uint16 | uint32 | uint64, L uint32 | uint64](update scalar, row func(*lanes.WarpSet, *lanes.Ref, lanes.Member) *[lanes.WarpSize]L) transfer {
	return func(s *Step, c *Context, low unsafe.Pointer) {
		for i, m := range c.Active() {
			result, first, second := row(&c.WarpSet, &s.D, m), row(&c.WarpSet, &s.A, m), row(&c.WarpSet, &s.B, m)
			offsets, lowest, changes := &c.spread.Offsets[i], c.spread.Low, Cell(0)
			for rest := m.Mask; rest != 0; rest &= rest - 1 {
				lane := bits.TrailingZeros32(rest) & 31
				cell := (*Cell)(unsafe.Add(low, offsets[lane]-lowest))
				old := *cell
				updated := Cell(update(uint64(old), uint64(Cell(first[lane])), uint64(second[lane])))
				*cell, result[lane], changes = updated, L(old), changes|(old^updated)
			}
			c.Changed |= uint32(truth(changes != 0)) << (m.Warp & 31)
		}
	}
}

// addWords is atomicTransfer for the commonest operation, without a call for each lane.
func addWords(s *Step, c *Context, low unsafe.Pointer) {
	for i, m := range c.Active() {
		c.Changed |= uint32(truth(addLanes(m.Mask, c.Words(&s.D, m), c.Words(&s.A, m), &c.spread.Offsets[i], low, c.spread.Low) != 0)) << (m.Warp & 31)
	}
}

// addLanes stands apart so that its loop has the registers to itself.
//
//go:noinline
func addLanes(mask uint32, result, addends, offsets *[lanes.WarpSize]uint32, low unsafe.Pointer, lowest uint32) (changes uint32) {
	if mask == lanes.AllLanes {
		for lane, addend := range addends {
			cell := (*uint32)(unsafe.Add(low, offsets[lane]-lowest))
			*cell, result[lane], changes = *cell+addend, *cell, changes|addend
		}
		return changes
	}
	for ; mask != 0; mask &= mask - 1 {
		lane := bits.TrailingZeros32(mask) & 31
		cell, addend := (*uint32)(unsafe.Add(low, offsets[lane]-lowest)), addends[lane]
		*cell, result[lane], changes = *cell+addend, *cell, changes|addend
	}
	return changes
}

// atomicUpdate returns the new value as a function of the old one and the operands.
func atomicUpdate(operation string, t ptx.Type, space ptx.Space) scalar {
	switch {
	case isHalf(t):
		return halfForm{format: formatOf(t)}.lanewise(t, halfSum)
	case t == ptx.F64:
		return func(old, b, _ uint64) uint64 { return fp.Bits64(double(old)+double(b), old, b, b) }
	case t == ptx.F32 && space == ptx.Shared:
		return func(old, b, _ uint64) uint64 { return singleBits(single(old) + single(b)) }
	case t == ptx.F32: // the manual: in global memory, subnormals are flushed
		flush := func(x uint64) uint64 { return uint64(fp.Flush32(uint32(x))) }
		return func(old, b, _ uint64) uint64 { return flush(singleBits(single(flush(old)) + single(flush(b)))) }
	case operation == "inc":
		return func(old, b, _ uint64) uint64 { return (old + 1) * truth(old < b) }
	case operation == "dec":
		return func(old, b, _ uint64) uint64 { return min(old-1, b) }
	case operation == "exch":
		return func(_, b, _ uint64) uint64 { return b }
	case operation == "cas":
		return func(old, expected, replacement uint64) uint64 { return old ^ (old^replacement)&-truth(old == expected) }
	}
	return reduction(operation, t)
}

// reduction returns one of the integer operations that atom and redux share.
func reduction(operation string, t ptx.Type) scalar {
	switch operation {
	case "add":
		return func(a, b, _ uint64) uint64 { return a + b }
	case "and":
		return func(a, b, _ uint64) uint64 { return a & b }
	case "or":
		return func(a, b, _ uint64) uint64 { return a | b }
	case "xor":
		return func(a, b, _ uint64) uint64 { return a ^ b }
	default:
		return extremeOf(t, operation == "max")
	}
}
