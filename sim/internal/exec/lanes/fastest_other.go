//go:build !amd64

package lanes

// Fastest returns the best primitives that this processor can run.
func Fastest() *Set { return Portable() }

// Run is never reached here, where there are no routines.
func Run(*Op, *WarpSet, uintptr, int) (left int) {
	panic("there are no vector routines for this processor")
}
