package decode

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Modifiers is those of an instruction that have not been taken yet. Every method named Take or Need removes what it finds.
type Modifiers struct {
	remaining []string
	problem   problem
}

// Mentions reports whether any of some modifiers is there, without taking it.
func (m *Modifiers) Mentions(names ...string) bool {
	return slices.ContainsFunc(m.remaining, func(name string) bool { return slices.Contains(names, name) })
}

// TakeFunc takes the first modifier that matches, and returns it or "".
func (m *Modifiers) TakeFunc(matches func(name string) bool) string {
	i := slices.IndexFunc(m.remaining, matches)
	if i < 0 {
		return ""
	}
	name := m.remaining[i]
	m.remaining = slices.Delete(m.remaining, i, i+1)
	return name
}

// TakeAll takes every modifier that matches.
func (m *Modifiers) TakeAll(matches func(name string) bool) {
	m.remaining = slices.DeleteFunc(m.remaining, matches)
}

// TakeOneOf takes the first modifier that is among names, and returns it or "".
func (m *Modifiers) TakeOneOf(names ...string) string {
	return m.TakeFunc(func(name string) bool { return slices.Contains(names, name) })
}

// Take takes a modifier, and reports whether it was there.
func (m *Modifiers) Take(name string) bool { return m.TakeOneOf(name) != "" }

// Need is TakeOneOf for a modifier that must be there.
func (m *Modifiers) Need(names ...string) string {
	found := m.TakeOneOf(names...)
	if found == "" {
		m.problem.note("without one of the modifiers %v it is not supported", names)
		return names[0]
	}
	return found
}

// NextType returns the first type among the modifiers, without taking it.
func (m *Modifiers) NextType() ptx.Type {
	for _, name := range m.remaining {
		if t, ok := ptx.TypeNamed(name); ok {
			return t
		}
	}
	return ptx.NoType
}

// TakeType takes the first type among the modifiers, which must be one that is allowed.
func (m *Modifiers) TakeType(allowed ...ptx.Type) ptx.Type {
	t := m.NextType()
	switch {
	case t == ptx.NoType:
		m.problem.note("the type is missing, or is not supported")
	case !slices.Contains(allowed, t):
		m.problem.note("the type .%s is not supported here", t)
	default:
		m.Take(t.String())
		return t
	}
	return allowed[0]
}

// TakeSpace takes the first state space among the modifiers. Without one, addresses are generic.
func (m *Modifiers) TakeSpace() ptx.Space {
	name := m.TakeFunc(func(name string) bool {
		space, ok := ptx.SpaceNamed(name)
		return ok && space <= ptx.Param
	})
	space, _ := ptx.SpaceNamed(name)
	return space
}

// TakeVectorLength takes .v2, .v4 or .v8. A scalar's length is 1.
func (m *Modifiers) TakeVectorLength() int {
	if name := m.TakeOneOf("v2", "v4", "v8"); name != "" {
		return int(name[1] - '0')
	}
	return 1
}

// TakeVector takes the type of what is moved, and how many of it. A 128-bit value is two of 64.
func (m *Modifiers) TakeVector(allowed ...ptx.Type) (int, ptx.Type) {
	if m.Take("b128") {
		return 2, ptx.B64
	}
	count := m.TakeVectorLength()
	t := m.TakeType(allowed...)
	if count*t.Bytes() > config.SectorBytes {
		m.problem.note("a vector has at most %d bytes", config.SectorBytes)
	}
	return count, t
}

// IntegerTypes are those that have arithmetic.
func IntegerTypes() []ptx.Type {
	return []ptx.Type{ptx.U16, ptx.U32, ptx.U64, ptx.S16, ptx.S32, ptx.S64}
}

// BitTypes are those that have logic.
func BitTypes() []ptx.Type { return []ptx.Type{ptx.B16, ptx.B32, ptx.B64} }

// RegisterTypes are those that can be moved, selected and compared.
func RegisterTypes() []ptx.Type {
	return slices.Concat(IntegerTypes(), BitTypes(), []ptx.Type{ptx.F32, ptx.F64})
}
