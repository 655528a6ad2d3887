package standin

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
)

// Record is a call as the shim passes it on. It has more arguments than any function takes; the rest are garbage.
type Record struct {
	Name     [64]byte
	Reals    [2]uint64
	Integers [24]uint64
}

// Call is a call in progress. Its methods take the arguments in order, so a handler reads like the function's signature.
type Call struct {
	Host
	// Name lacks the suffixes for versions and for 64-bit sizes. Called is the name in full.
	Name, Called string
	// Wide says that sizes have 64 bits.
	Wide bool
	// Result is what the function returns if it succeeds.
	Result uint64

	integers, reals []uint64
	err             error
}

// NewCall begins a call.
func NewCall(host Host, r *Record) *Call {
	called, _, _ := bytes.Cut(r.Name[:], []byte{0})
	c := &Call{Host: host, Called: string(called), integers: r.Integers[:], reals: r.Reals[:]}
	c.Name, c.Wide = strings.CutSuffix(c.Called, "_64")
	c.Name = strings.TrimSuffix(c.Name, "_v2")
	return c
}

// Pointer takes an address, or any other argument of 64 bits.
func (c *Call) Pointer() uint64 {
	next := c.integers[0]
	c.integers = c.integers[1:]
	return next
}

// Prepend gives the call one more argument, in front of those that are left.
func (c *Call) Prepend(argument uint64) { c.integers = append([]uint64{argument}, c.integers...) }

// Long takes a signed argument of 64 bits.
func (c *Call) Long() int { return int(c.Pointer()) }

// Enum takes an argument of 32 bits.
func (c *Call) Enum() int { return int(int32(c.Pointer())) }

// Int takes a size. Kernels count in 32 bits, so a wider one makes the call fail.
func (c *Call) Int() int {
	if !c.Wide {
		return c.Enum()
	}
	size := c.Long()
	if size != int(int32(size)) {
		c.Fail(Unsupported("with a size of more than 31 bits"))
	}
	return size
}

// Real takes a float or a double.
func (c *Call) Real(double bool) float64 {
	next := c.reals[0]
	c.reals = c.reals[1:]
	if double {
		return math.Float64frombits(next)
	}
	return float64(math.Float32frombits(uint32(next)))
}

// Fail notes an error, if it is the call's first. A handler takes all its arguments, and then asks Err once.
func (c *Call) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Require notes an invalid argument unless a condition holds.
func (c *Call) Require(holds bool, format string, args ...any) {
	if !holds {
		c.Fail(Invalid(format, args...))
	}
}

// Err is the first error that has been noted.
func (c *Call) Err() error { return c.err }

// Get reads a value of fixed size, or a slice of such, from the program. It notes any failure.
func Get[T any](c *Call, address uint64, into T) {
	c.Require(address != 0, "a pointer is null")
	if c.err != nil {
		return
	}
	data := make([]byte, binary.Size(into))
	c.Fail(c.Read(address, data))
	_, err := binary.Decode(data, binary.LittleEndian, into)
	c.Fail(err)
}

// Put writes a value of fixed size to the program, unless the call has failed. It returns the call's error.
func Put[T any](c *Call, address uint64, value T) error {
	c.Require(address != 0, "a pointer is null")
	if c.err != nil {
		return c.err
	}
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		return err
	}
	return c.Write(address, data)
}

// Create puts an object on the program's heap, and its address where a pointer says.
func Create[T any](c *Call, result uint64, object T) error {
	address, err := c.New(binary.Size(object))
	c.Fail(err)
	c.Fail(Put(c, address, object))
	return Put(c, result, address)
}

// ReturnText makes the function return a string.
func (c *Call) ReturnText(text string) (err error) {
	c.Result, err = c.Keep(text)
	return err
}

// Version is that of a library.
type Version struct{ Major, Minor int }

// PutProperty is a library's GetProperty function.
func (v Version) PutProperty(c *Call) error {
	parts := []int{v.Major, v.Minor, 0}
	which, result := c.Enum(), c.Pointer()
	if which < 0 || which >= len(parts) {
		return Invalid("there is no property %d", which)
	}
	return Put(c, result, int32(parts[which]))
}

// Toolkit is the version of CUDA that the program was built with.
func (c *Call) Toolkit() Version {
	version, err := c.ToolkitVersion()
	c.Fail(err)
	return Version{version / 1000, version % 1000 / 10}
}
