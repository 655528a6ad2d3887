package native

import "unsafe"

//go:noescape
func call(entry uintptr, first, second unsafe.Pointer, third int) int
