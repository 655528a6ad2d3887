// Package standin has what warpsim's replacements for NVIDIA's closed libraries share. Each library, in a package
// below this one, turns calls into launches of kernels that it generates, and reaches the program through a Host.
package standin

import (
	"errors"
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// Stream is a handle of the program's.
type Stream uint64

// GPU is what kernels are chosen by.
type GPU struct {
	Capability, SMs, SharedPerBlock int
}

// Host is the CUDA runtime of the calling process. A Status as an error goes to the program, and any other ends the run.
type Host interface {
	// Read and Write reach the program's own memory.
	Read(address uint64, into []byte) error
	Write(address uint64, data []byte) error
	// New and Delete use the program's heap. Handles point there, so they are saved with the process.
	New(size int) (uint64, error)
	Delete(address uint64) error
	// Keep returns the address of a lasting copy of a string.
	Keep(text string) (uint64, error)

	// Warn shows the user a message, once.
	Warn(message string)

	// GPU tells less than Describe, so that a recording depends on less.
	GPU() (GPU, error)
	Describe() (*command.Properties, error)
	// ToolkitVersion is that of the CUDA that built the program, as in CUDART_VERSION.
	ToolkitVersion() (int, error)
	FreeMemory() (int, error)
	// Upload returns new device memory that holds some data, followed by zeros up to a size. Free releases it.
	Upload(data []byte, size int) (uint64, error)
	Free(address uint64) error
	// Scratch returns device memory that the next call in the same stream may use again.
	Scratch(in Stream, size int) (uint64, error)
	Copy(c Copy) error
	Launch(in Stream, l *Launch) error
}

// Copy moves rows between any two kinds of memory.
type Copy struct {
	To, From           uint64
	ToPitch, FromPitch int
	Width, Rows        int
	Stream             Stream
	Waits              bool
}

// Kernel generates code. It must be plain data, since two that print alike are taken for the same.
type Kernel interface {
	// Name is how statistics show it, after KernelPrefix.
	Name() string
	Write(b *emit.Builder)
}

// KernelPrefix starts the name of every stand-in's kernel.
const KernelPrefix = "warpsim_standin_"

// Launch is one of a generated kernel.
type Launch struct {
	Kernel          Kernel
	Args            emit.Args
	Grid            [3]int
	Threads, Shared int
}

// Symbol is the kernel's name in its module.
func (l *Launch) Symbol() string { return KernelPrefix + l.Kernel.Name() }

// Key is the same for launches that have the same PTX on one GPU.
func (l *Launch) Key() string {
	return fmt.Sprintf("%#v %d %s", l.Kernel, l.Threads, l.Args.Declaration())
}

// PTX generates the module.
func (l *Launch) PTX(capability int) string {
	const oldest, newest = 60, 90
	return emit.Kernel(l.Symbol(), min(max(capability, oldest), newest), l.Threads, &l.Args, l.Kernel.Write)
}

// Blocks is how many pieces of a size cover a count.
func Blocks(count, size int) int { return (count + size - 1) / size }

// Status is a failure that the program is told of, in its library's own numbers.
type Status struct{ name string }

// NewStatus is for a failure that only one library has.
func NewStatus(name string) *Status { return &Status{name} }

func (s *Status) Error() string { return s.name }

// The statuses.
var (
	ErrHandle      = &Status{"its handle is not valid"}
	ErrValue       = &Status{"an argument is not valid"}
	ErrSize        = &Status{"a size is not valid"}
	ErrMemory      = &Status{"there is not enough memory"}
	ErrExecution   = &Status{"the device has refused its work"}
	ErrUnsupported = &Status{"is not supported"}
)

// UnsupportedError is a function, or a way of using one, that the real library has and the stand-in lacks.
type UnsupportedError struct{ How string }

func (e *UnsupportedError) Error() string { return e.How + " " + ErrUnsupported.Error() }
func (e *UnsupportedError) Unwrap() error { return ErrUnsupported }

// Unsupported says how a function has been used that is not supported.
func Unsupported(format string, args ...any) error {
	return &UnsupportedError{fmt.Sprintf(format, args...)}
}

// Invalid is ErrValue with a reason, which the user is shown.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrValue, fmt.Sprintf(format, args...))
}

// Library is a stand-in.
type Library struct {
	// Prefix starts the names of its functions.
	Prefix    string
	Functions map[string]func(*Call) error
	// Codes has the library's number for each Status.
	Codes map[*Status]uint64
}

// Answer carries out a call. It returns what the function does, and the failure if there is one.
// The run must end if that is no Status.
func (l *Library) Answer(c *Call) (result uint64, err error) {
	if function := l.Functions[c.Name]; function != nil {
		err = function(c)
	} else {
		err = Unsupported("")
	}
	if status, failed := errors.AsType[*Status](err); failed {
		return l.Codes[status], err
	}
	return c.Result, err
}
