package native

import (
	"io"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"
	"unsafe"
)

// countDown destroys the registers that Go treasures, adds 1 to the word at RDI as many times as RDX says, and returns RDX.
var countDown = []byte{
	0x4d, 0x31, 0xf6, // xor r14, r14
	0x66, 0x45, 0x0f, 0x76, 0xff, // pcmpeqd xmm15, xmm15
	0x48, 0x89, 0xd0, // mov rax, rdx
	0x48, 0xff, 0x07, // again: inc qword [rdi]
	0x48, 0xff, 0xca, // dec rdx
	0x75, 0xf8, // jnz again
	0xc3,
}

func TestCodeSurvivesSignalsCollectionsAndGrowingStacks(t *testing.T) {
	if _, err := Load(countDown); err != nil {
		t.Skip(err)
	}
	if err := pprof.StartCPUProfile(io.Discard); err == nil {
		defer pprof.StopCPUProfile()
	}
	const count, depth = 50_000, 200
	var descend func(levels int) int
	descend = func(levels int) int {
		code, err := Load(countDown)
		if err != nil {
			t.Error(err)
			return 0
		}
		var onStack int
		if got := code.Call(unsafe.Pointer(&onStack), nil, count); got != count || levels == 1 {
			return onStack
		}
		if levels%20 == 0 {
			runtime.GC()
		}
		return onStack + descend(levels-1)
	}
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if got := descend(depth); got != count*depth {
				t.Errorf("got %d, want %d", got, count*depth)
			}
		})
	}
	callers.Wait()
}
