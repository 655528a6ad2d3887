package api

import (
	"encoding/binary"

	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// Function is one that the shim defines.
type Function struct {
	Name              string // without a suffix for per-thread streams
	Driver, PerThread bool
}

// Caller is the CUDA process, and the call that it is making.
type Caller struct {
	Link       *shim.Link `saved:"-"`
	Executable string

	// These are about the call in progress.
	Function Function
	Version  int    // of the runtime, or 0 for a function of the driver
	Thread   uint32 // counted from 1; registrations come from no thread
	Posted   bool   // the program has gone on, so its memory cannot be reached
	Params   []byte // of a posted launch
	Result   uint64 // if the call returns something other than a status

	// LaunchesChanged says that a launch which has succeeded might not do so again, so that it must not be posted.
	LaunchesChanged bool
	// Texts has the addresses at which the program has been given strings.
	Texts map[string]uint64
}

// Returned is what the function in progress returns for a status.
func (c *Caller) Returned(code Status) Status {
	if c.Function.Driver {
		return code.inDriver()
	}
	return code
}

func (c *Caller) statusName(code Status) string {
	name, _ := c.Returned(code).Words(c.Function.Driver)
	return name
}

// Giving is for a call whose first argument is where to put a number that is always the same.
func (c *Caller) Giving(value int) Handler {
	return func(a Args) error { return c.Put32(a[0], value) }
}

// ByVersion is for a function whose arguments changed in CUDA 13.
func (c *Caller) ByVersion(before, since Handler) Handler {
	return func(a Args) error {
		if c.Version < 13 {
			return before(a)
		}
		return since(a)
	}
}

// LongestList is far more than a program means to pass.
const LongestList = 1 << 24

// Read returns a value of fixed size from the program's memory. A struct must spell out its padding.
func Read[T any](c *Caller, pointer uint64) (value T, err error) {
	values, err := ReadList[T](c, pointer, 1)
	if err != nil {
		return value, err
	}
	return values[0], nil
}

// ReadList is Read for an array.
func ReadList[T any](c *Caller, pointer, count uint64) ([]T, error) {
	if count == 0 {
		return nil, nil
	}
	if pointer == 0 || count > LongestList {
		return nil, ErrInvalidValue
	}
	values := make([]T, count)
	raw := make([]byte, binary.Size(values))
	if err := c.Link.Read(pointer, raw); err != nil {
		return nil, err
	}
	_, err := binary.Decode(raw, binary.LittleEndian, values)
	return values, err
}

// Put gives a result of fixed size through a pointer, when the call returns.
func Put[T any](c *Caller, pointer uint64, value T) error {
	if pointer == 0 {
		return ErrInvalidValue
	}
	raw, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		return err
	}
	return c.Link.Put(pointer, raw)
}

// Offer is Put for a result that the program may decline with a null pointer.
func Offer[T any](c *Caller, pointer uint64, value T) error {
	if pointer == 0 {
		return nil
	}
	return Put(c, pointer, value)
}

// Put32 is Put for a C int.
func (c *Caller) Put32(pointer uint64, value int) error { return Put(c, pointer, int32(value)) }

// PutText fills a buffer of the program's, as far as it goes.
func (c *Caller) PutText(pointer uint64, size int32, text string) error {
	if size <= 0 {
		return ErrInvalidValue
	}
	fitting := text[:min(len(text), int(size)-1)]
	return Put(c, pointer, append([]byte(fitting), 0))
}

// Keep copies a string to the program's heap for good, and returns its address.
func (c *Caller) Keep(text string) (uint64, error) {
	if address := c.Texts[text]; address != 0 {
		return address, nil
	}
	address, err := c.Link.Allocate(uint64(len(text)) + 1)
	if err != nil {
		return 0, err
	}
	if address == 0 {
		return 0, ErrMemoryAllocation
	}
	if c.Texts == nil {
		c.Texts = map[string]uint64{}
	}
	c.Texts[text] = address
	return address, c.Link.Write(address, append([]byte(text), 0))
}

// PutKept gives the program the address of a copy of a string.
func (c *Caller) PutKept(pointer uint64, text string) error {
	address, err := c.Keep(text)
	if err != nil {
		return err
	}
	return Put(c, pointer, address)
}
