package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// value is an operand of a step: an index into lowering.values.
type value int32

type valueKind uint8

const (
	registerValue  valueKind = iota
	temporaryValue           // lives within one instruction
	constantValue
	specialValue
)

// scope says what a value depends on, and so how often it has to be computed.
// Scopes combine by OR.
type scope uint8

const (
	perLaunch scope = 0
	perThread scope = 1 // differs between a block's threads, but not between blocks
	perBlock  scope = 2
	changing        = perThread | perBlock
)

type valueInfo struct {
	kind  valueKind
	width lanes.Width
	scope scope
	bits  uint64              // of a constant
	read  func(*place) uint64 // of a special register

	ref    lanes.Ref
	placed bool
}

type constantKey struct {
	width lanes.Width
	bits  uint64
}

func widthOf(t ptx.Type) lanes.Width {
	switch {
	case t == ptx.Pred:
		return lanes.Bit
	case t.Bits() > 32:
		return lanes.Double
	default:
		return lanes.Word
	}
}

func (l *lowering) newValue(info valueInfo) value {
	l.values = append(l.values, info)
	return value(len(l.values) - 1)
}

func (l *lowering) temporary(width lanes.Width) value {
	return l.newValue(valueInfo{kind: temporaryValue, width: width, scope: changing})
}

func (l *lowering) temporaries(width lanes.Width, count int) []value {
	list := make([]value, count)
	for i := range list {
		list[i] = l.temporary(width)
	}
	return list
}

func (l *lowering) constant(width lanes.Width, bits uint64) value {
	key := constantKey{width, bits}
	if _, known := l.constants[key]; !known {
		l.constants[key] = l.newValue(valueInfo{kind: constantValue, width: width, scope: perLaunch, bits: bits})
	}
	return l.constants[key]
}

func (l *lowering) width(v value) lanes.Width { return l.values[v].width }
