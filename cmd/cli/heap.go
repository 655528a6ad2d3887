package cli

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for them under the start of Go's heap. The timing model's state is tens of
// megabytes that are all in use at once, and with small pages a tenth of its time goes to the TLB and to faults.
func preferHugePages() {
	const usualHeap = 96 << 20
	// Nothing touches this, so it costs only address space; and once it is collected, the heap fills it first.
	_ = unix.Madvise(make([]byte, usualHeap), unix.MADV_HUGEPAGE) // only a hint
	runtime.GC()
}
