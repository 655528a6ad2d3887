package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// has takes a modifier if it is there.
func (d *decoder) has(name string) bool { return d.oneOf(name) != "" }

// mentions reports whether any of some modifiers is there, without taking it.
func (d *decoder) mentions(names ...string) bool {
	return slices.ContainsFunc(d.modifiers, func(m string) bool { return slices.Contains(names, m) })
}

// oneOf takes the first modifier that is among names, and returns it or "".
func (d *decoder) oneOf(names ...string) string {
	for i, m := range d.modifiers {
		if slices.Contains(names, m) {
			d.modifiers = slices.Delete(d.modifiers, i, i+1)
			return m
		}
	}
	return ""
}

// need is oneOf for a modifier that must be there.
func (d *decoder) need(names ...string) string {
	found := d.oneOf(names...)
	if found == "" {
		d.fail("without one of the modifiers %v it is not supported", names)
		return names[0]
	}
	return found
}

// nextType returns the first type among the modifiers, without taking it.
func (d *decoder) nextType() ptx.Type {
	for _, m := range d.modifiers {
		if t, ok := ptx.TypeNamed(m); ok {
			return t
		}
	}
	return ptx.NoType
}

// takeType takes the first type among the modifiers, which must be one that is allowed.
func (d *decoder) takeType(allowed ...ptx.Type) ptx.Type {
	t := d.nextType()
	switch {
	case t == ptx.NoType:
		d.fail("the type is missing, or is not supported")
	case !slices.Contains(allowed, t):
		d.fail("the type .%s is not supported here", t)
	default:
		d.has(t.String())
		return t
	}
	return allowed[0]
}

func (d *decoder) takeSpace() ptx.Space {
	for _, m := range d.modifiers {
		if space, ok := ptx.SpaceNamed(m); ok && space <= ptx.Param {
			d.has(m)
			return space
		}
	}
	return ptx.Generic
}

func integerTypes() []ptx.Type {
	return []ptx.Type{ptx.U16, ptx.U32, ptx.U64, ptx.S16, ptx.S32, ptx.S64}
}

func bitTypes() []ptx.Type { return []ptx.Type{ptx.B16, ptx.B32, ptx.B64} }

// registerTypes are those that can be moved, selected and compared.
func registerTypes() []ptx.Type {
	return slices.Concat(integerTypes(), bitTypes(), []ptx.Type{ptx.F32, ptx.F64})
}
