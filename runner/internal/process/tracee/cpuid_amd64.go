package tracee

// Supported says that this package knows the processor's registers and system calls.
const Supported = true

func cpuid(leaf, subleaf uint32) (eax, ebx uint32)
