package ir

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Value is an operand of a step: an index into Kernel.Values.
type Value int32

// ValueKind says where a value comes from.
type ValueKind uint8

// The kinds of value.
const (
	RegisterValue  ValueKind = iota
	TemporaryValue           // lives within one instruction
	ConstantValue
	SpecialValue // a special register that follows from a thread's position
)

// ValueInfo is what is known of a value.
type ValueInfo struct {
	Kind  ValueKind
	Width lanes.Width
	Scope exec.Scope
	Bits  uint64                      // of a constant
	Read  func(*exec.Position) uint64 // of a special register

	// Ref is its storage, once it is Placed.
	Ref    lanes.Ref
	Placed bool
}

type constantKey struct {
	width lanes.Width
	bits  uint64
}

// WidthOf is how values of a type are stored.
func WidthOf(t ptx.Type) lanes.Width {
	switch {
	case t == ptx.Pred:
		return lanes.Bit
	case t.Bits() > 32:
		return lanes.Double
	default:
		return lanes.Word
	}
}

func (k *Kernel) newValue(info ValueInfo) Value {
	k.Values = append(k.Values, info)
	return Value(len(k.Values) - 1)
}

// Width is how a value is stored.
func (k *Kernel) Width(v Value) lanes.Width { return k.Values[v].Width }

// Temporary returns a new value for use within one instruction.
func (k *Kernel) Temporary(width lanes.Width) Value {
	return k.newValue(ValueInfo{Kind: TemporaryValue, Width: width, Scope: exec.Changing})
}

// Temporaries returns so many.
func (k *Kernel) Temporaries(width lanes.Width, count int) []Value {
	list := make([]Value, count)
	for i := range list {
		list[i] = k.Temporary(width)
	}
	return list
}

// Constant returns the one value that has some bits in every lane.
func (k *Kernel) Constant(width lanes.Width, bits uint64) Value {
	key := constantKey{width, bits}
	if _, known := k.constants[key]; !known {
		k.constants[key] = k.newValue(ValueInfo{Kind: ConstantValue, Width: width, Scope: exec.PerLaunch, Bits: bits})
	}
	return k.constants[key]
}

// Word returns a 32-bit constant.
func (k *Kernel) Word(bits uint64) Value { return k.Constant(lanes.Word, bits) }

// FindWord returns a 32-bit constant only if the kernel already uses it.
func (k *Kernel) FindWord(bits uint64) (Value, bool) {
	v, known := k.constants[constantKey{lanes.Word, bits}]
	return v, known
}

// Special returns the one value of a special register that follows from a thread's position.
func (k *Kernel) Special(name string, width lanes.Width, scope exec.Scope, read func(*exec.Position) uint64) Value {
	if _, known := k.specials[name]; !known {
		k.specials[name] = k.newValue(ValueInfo{Kind: SpecialValue, Width: width, Scope: scope, Read: read})
	}
	return k.specials[name]
}
