package lanes

import (
	"testing"
	"unsafe"
)

// TestLayout holds the structs to the offsets that generate/frame.go assumes.
func TestLayout(t *testing.T) {
	var (
		r Ref
		g WarpSet
		m Member
		s Spread
	)
	got := [...]uintptr{
		unsafe.Offsetof(r.Offset), unsafe.Offsetof(r.PerWarp), unsafe.Offsetof(r.File), unsafe.Sizeof(r),
		unsafe.Offsetof(g.Files), unsafe.Offsetof(g.N), unsafe.Offsetof(g.Members),
		unsafe.Offsetof(m.Offset), unsafe.Offsetof(m.Mask), unsafe.Sizeof(m),
		unsafe.Offsetof(s.Delta), unsafe.Offsetof(s.Low), unsafe.Offsetof(s.High),
		unsafe.Offsetof(s.Union), unsafe.Offsetof(s.Overflow), unsafe.Offsetof(s.Offsets),
	}
	if want := [...]uintptr{0, 4, 8, 16, 0, 16, 24, 0, 4, 12, 0, 8, 12, 16, 20, 24}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
