package standin

import (
	"github.com/x448/float16"

	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// Scalar is a factor such as alpha. The program gives it either in its own memory or in the device's.
type Scalar struct {
	Value complex128
	// OnDevice is its address there, or 0 if Value has it.
	OnDevice uint64
}

// Is reports whether the host knows it to have some value.
func (s Scalar) Is(value complex128) bool { return s.OnDevice == 0 && s.Value == value }

// ReadScalar follows a pointer to a scalar of some type.
func ReadScalar(c *Call, address uint64, d emit.Data, onDevice bool) Scalar {
	if onDevice {
		c.Require(address != 0, "a pointer to a scalar is null")
		return Scalar{OnDevice: address}
	}
	var parts [2]float64
	for i := range d.Parts() {
		parts[i] = readReal(c, address+uint64(i*d.Real().Bytes()), d.Real())
	}
	return Scalar{Value: complex(parts[0], parts[1])}
}

func readReal(c *Call, address uint64, d emit.Data) float64 {
	switch d {
	case emit.Double:
		return read[float64](c, address)
	case emit.Single:
		return float64(read[float32](c, address))
	case emit.Int32:
		return float64(read[int32](c, address))
	case emit.Half:
		return float64(float16.Frombits(read[uint16](c, address)).Float32())
	default:
		c.Fail(Unsupported("with a scalar of %s", d))
		return 0
	}
}

func read[T any](c *Call, address uint64) (value T) {
	Get(c, address, &value)
	return value
}

// Pass adds a scalar of some type to a launch's arguments.
func (s Scalar) Pass(args *emit.Args, name string, d emit.Data) {
	if s.OnDevice != 0 {
		args.Pointer(name+"_at", s.OnDevice)
		return
	}
	args.Real(name+"_re", d.Register(), real(s.Value))
	if d.IsComplex() {
		args.Real(name+"_im", d.Register(), imag(s.Value))
	}
}

// ScalarParam reads in a kernel what Pass has added.
func ScalarParam(b *emit.Builder, name string, d emit.Data) emit.Number {
	if b.Has(name + "_at") {
		return b.Param(name+"_at").At(0).Load(d, emit.Always)
	}
	n := emit.Number{Re: b.Param(name + "_re")}
	if b.Has(name + "_im") {
		n.Im = b.Param(name + "_im")
	}
	return n
}

// HasScalar reports whether a kernel has been passed one.
func HasScalar(b *emit.Builder, name string) bool { return b.Has(name+"_at") || b.Has(name+"_re") }
