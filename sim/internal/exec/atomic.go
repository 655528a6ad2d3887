package exec

import (
	"math/bits"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/memory"
)

// Update is what an atomic does: the new value as a function of the old one and the operands.
type Update struct {
	InShared, InGlobal scalar.Func
	// OfWords is what both are, if that is among the commonest operations.
	OfWords WordUpdate
}

// WordUpdate is an atomic operation on 32-bit integers, which has faster paths.
type WordUpdate uint8

// The operations.
const (
	OtherUpdate WordUpdate = iota
	AddWord
	AndWord
	OrWord
	XorWord
	MinS32
	MinU32
	MaxS32
	MaxU32
	ExchangeWord
	CompareAndSwapWord
)

// Operands counts the words that each lane gives it.
func (u WordUpdate) Operands() int {
	if u == CompareAndSwapWord {
		return 2
	}
	return 1
}

// SetUpdate makes the access an atomic one. Its step's destination gets the old values.
func (a *Access) SetUpdate(routines *lanes.Set, u Update) {
	a.update = u.InGlobal
	a.WordUpdate = u.OfWords
	shared := a.updating(u.InShared, u.OfWords == AddWord, nil)
	global := a.updating(u.InGlobal, u.OfWords == AddWord, routines.Prefetch)
	switch a.Space {
	case ptx.Shared:
		a.transfer = shared
	case ptx.Generic:
		a.transfer = func(s *Step, c *Context, low unsafe.Pointer) {
			if c.isShared(low) {
				shared(s, c, low)
			} else {
				global(s, c, low)
			}
		}
	default:
		a.transfer = global
	}
}

func (a *Access) updating(update scalar.Func, isSum bool, prefetch lanes.Mover) transfer {
	var apply transfer
	switch {
	case isSum:
		apply = addWords
	case a.Size == 2:
		apply = atomicTransfer[uint16](update, (*lanes.WarpSet).Words)
	case a.Size == 4:
		apply = atomicTransfer[uint32](update, (*lanes.WarpSet).Words)
	default:
		apply = atomicTransfer[uint64](update, (*lanes.WarpSet).Doubles)
	}
	if prefetch == nil {
		return apply
	}
	return func(s *Step, c *Context, low unsafe.Pointer) {
		if c.spread.High-c.spread.Low > memory.ChunkSize {
			prefetch(&s.D, &c.WarpSet, &c.spread, low)
		}
		apply(s, c, low)
	}
}

// atomicTransfer has no branch that depends on memory, so that the host's cache misses overlap.
func atomicTransfer[Cell uint16 | uint32 | uint64, L uint32 | uint64](update scalar.Func, row func(*lanes.WarpSet, *lanes.Ref, lanes.Member) *[lanes.WarpSize]L) transfer {
	return func(s *Step, c *Context, low unsafe.Pointer) {
		for i, m := range c.Active() {
			result := row(&c.WarpSet, &s.D, m)
			first := row(&c.WarpSet, &s.A, m)
			second := row(&c.WarpSet, &s.B, m)
			offsets := &c.spread.Offsets[i]
			lowest := c.spread.Low
			changes := Cell(0)
			for rest := m.Mask; rest != 0; rest &= rest - 1 {
				lane := bits.TrailingZeros32(rest) & 31
				cell := (*Cell)(unsafe.Add(low, offsets[lane]-lowest))
				old := *cell
				updated := Cell(update(uint64(old), uint64(Cell(first[lane])), uint64(second[lane])))
				*cell = updated
				result[lane] = L(old)
				changes |= old ^ updated
			}
			c.Changed |= uint32(scalar.Truth(changes != 0)) << (m.Warp & 31)
		}
	}
}

// addWords is atomicTransfer for the commonest operation, without a call for each lane.
func addWords(s *Step, c *Context, low unsafe.Pointer) {
	for i, m := range c.Active() {
		changes := addLanes(m.Mask, c.Words(&s.D, m), c.Words(&s.A, m), &c.spread.Offsets[i], low, c.spread.Low)
		c.Changed |= uint32(scalar.Truth(changes != 0)) << (m.Warp & 31)
	}
}

// addLanes stands apart so that its loop has the registers to itself.
//
//go:noinline
func addLanes(mask uint32, result, addends, offsets *[lanes.WarpSize]uint32, low unsafe.Pointer, lowest uint32) (changes uint32) {
	if mask == lanes.AllLanes {
		for lane, addend := range addends {
			cell := (*uint32)(unsafe.Add(low, offsets[lane]-lowest))
			old := *cell
			*cell = old + addend
			result[lane] = old
			changes |= addend
		}
		return changes
	}
	for ; mask != 0; mask &= mask - 1 {
		lane := bits.TrailingZeros32(mask) & 31
		cell := (*uint32)(unsafe.Add(low, offsets[lane]-lowest))
		addend := addends[lane]
		old := *cell
		*cell = old + addend
		result[lane] = old
		changes |= addend
	}
	return changes
}
