// Package native puts machine code in executable memory, and calls it from Go without cgo.
//
// The code runs on the goroutine's own stack, inside an assembly function. Go's runtime finds no function at its
// addresses, so it never stops the goroutine there: a request to preempt it, as for garbage collection, waits for the
// return. Signals are handled on a stack of their own. So the code must:
//   - return within a millisecond or so, and never call Go;
//   - leave RSP and RBP as they were, and push at most 64 bytes, which Go leaves below every frame;
//   - write no pointer where the collector looks, and use only memory that its caller keeps alive.
package native

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Code is a function in executable memory, which is released once the Code is unreachable.
type Code struct{ entry uintptr }

// Load copies position-independent code to pages of its own. They are never writable and executable at once.
// It fails where the system's policy denies executable memory.
func Load(text []byte) (*Code, error) {
	start := nextStart(len(text))
	pages, err := unix.Mmap(-1, 0, start+len(text), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("mapping memory for code: %w", err)
	}
	copy(pages[start:], text)
	if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		release(pages)
		return nil, fmt.Errorf("making memory executable: %w", err)
	}
	code := &Code{entry: uintptr(unsafe.Pointer(&pages[start]))}
	runtime.AddCleanup(code, release, pages)
	return code, nil
}

// loadedLines counts the lines of the host's cache that all code has taken.
var loadedLines atomic.Int64

// nextStart places code in its first page as if it followed the last that was loaded. If every function began a
// page, they would all compete for the same few sets of the host's caches.
func nextStart(bytes int) int {
	const lineBytes, linesInPage = 64, 64
	lines := int64(bytes/lineBytes + 1)
	return int((loadedLines.Add(lines)-lines)%linesInPage) * lineBytes
}

// release can fail only if the process has too many mappings, and the pages are then merely kept.
func release(pages []byte) { _ = unix.Munmap(pages) }

// Address is where the code begins, for other code to call while the Code is kept.
func (c *Code) Address() uintptr { return c.entry }

// Call runs the code with its arguments in RDI, RSI and RDX, and returns RAX. Any other register may be changed.
func (c *Code) Call(first, second unsafe.Pointer, third int) int {
	result := call(c.entry, first, second, third)
	runtime.KeepAlive(c)
	return result
}
