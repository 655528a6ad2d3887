package emit

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Args are the named arguments of a launch. They also declare the kernel's parameters, so the two cannot disagree.
type Args struct {
	params []param
	packed []byte
}

type param struct {
	name string
	kind Type
	// opaqueBytes is the size of one that is no number, and is known by its address.
	opaqueBytes int
}

func (a *Args) add(name string, t Type, value uint64) {
	for len(a.packed)%t.Bytes() != 0 {
		a.packed = append(a.packed, 0)
	}
	a.packed = append(a.packed, binary.LittleEndian.AppendUint64(nil, value)[:t.Bytes()]...)
	a.params = append(a.params, param{name: name, kind: t})
}

// opaqueAlignment is that of a tensor map.
const opaqueAlignment = 64

// Opaque adds some bytes, such as a tensor map. The kernel finds them with AddressOf.
func (a *Args) Opaque(name string, bytes []byte) {
	a.packed = append(a.packed, make([]byte, -len(a.packed)&(opaqueAlignment-1))...)
	a.packed = append(a.packed, bytes...)
	a.params = append(a.params, param{name: name, opaqueBytes: len(bytes)})
}

// AddressOf returns the generic address of a parameter.
func (b *Builder) AddressOf(name string) Value {
	return b.Result(S64, "cvta.param.u64", b.Result(S64, "mov.u64", Text(name)))
}

// Int adds an S32.
func (a *Args) Int(name string, value int) { a.add(name, S32, uint64(value)) }

// Long adds an S64.
func (a *Args) Long(name string, value int) { a.add(name, S64, uint64(value)) }

// Pointer adds a global address.
func (a *Args) Pointer(name string, address uint64) { a.add(name, S64, address) }

// Optional adds an address unless it is null. The kernel asks with Has.
func (a *Args) Optional(name string, address uint64) {
	if address != 0 {
		a.Pointer(name, address)
	}
}

// Real adds a number of any type.
func (a *Args) Real(name string, t Type, value float64) {
	switch t {
	case F32:
		a.add(name, t, uint64(math.Float32bits(float32(value))))
	case F64:
		a.add(name, t, math.Float64bits(value))
	default:
		a.add(name, t, uint64(int64(value)))
	}
}

// Bytes are the arguments as the kernel takes them.
func (a *Args) Bytes() []byte { return a.packed }

// Declaration is the kernel's list of parameters.
func (a *Args) Declaration() string {
	texts := make([]string, len(a.params))
	for i, p := range a.params {
		texts[i] = fmt.Sprintf(".param .%s %s", p.kind, p.name)
		if p.opaqueBytes > 0 {
			texts[i] = fmt.Sprintf(".param .align %d .b8 %s[%d]", opaqueAlignment, p.name, p.opaqueBytes)
		}
	}
	return strings.Join(texts, ", ")
}

func (a *Args) index(name string) int {
	return slices.IndexFunc(a.params, func(p param) bool { return p.name == name })
}

// Has reports whether the kernel has a parameter.
func (b *Builder) Has(name string) bool { return b.args.index(name) >= 0 }

// Param reads a parameter, which must exist.
func (b *Builder) Param(name string) Value {
	t := b.args.params[b.args.index(name)].kind
	return b.Result(t, "ld.param."+t.String(), Text("["+name+"]"))
}
