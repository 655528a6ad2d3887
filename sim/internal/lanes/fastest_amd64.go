package lanes

import "golang.org/x/sys/cpu"

// Fastest returns the best primitives that this processor can run.
func Fastest() *Set {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || !cpu.X86.HasBMI1 {
		return Portable()
	}
	return &Set{Arithmetic: avx2Arithmetic(), Memory: Memory{
		Resolve32: resolve32, Resolve64: resolve64,
		LoadU8: loadU8, LoadS8: loadS8, LoadU16: loadU16, LoadS16: loadS16, Load32: load32, Load64: load64,
		Store8: store8, Store16: store16, Store32: store32, Store64: store64,
	}}
}
