//go:build !amd64

package lanes

// Fastest returns the best primitives that this processor can run.
func Fastest() *Set { return Portable() }

// Run is never reached here, where there are no kernels.
func Run(*Op, *Gang, uintptr, int) (left int) {
	panic("there are no vector kernels for this processor")
}
