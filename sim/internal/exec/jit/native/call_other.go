//go:build !amd64

package native

import "unsafe"

// call is never reached here, where a program has no vector routines, and so nothing is compiled.
func call(uintptr, unsafe.Pointer, unsafe.Pointer, int) int {
	panic("there is no compiler for this processor")
}
