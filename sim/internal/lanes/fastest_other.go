//go:build !amd64

package lanes

// Fastest returns the best primitives that this processor can run.
func Fastest() *Set { return Portable() }
