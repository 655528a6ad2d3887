//go:build !amd64

package tracee

// Supported says that this package knows the processor's registers and system calls.
const Supported = false

func cpuid(_, _ uint32) (eax, ebx uint32) { panic("only x86-64 programs are traced") }
