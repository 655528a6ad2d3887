package memory

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/sim/internal/config"
)

// ErrFull says that an allocation does not fit.
var ErrFull = errors.New("out of device memory")

// Allocation is a range of device memory in use.
type Allocation struct {
	Address uint64 `json:"address"`
	Size    uint64 `json:"size"`
	Name    string `json:"name,omitempty"`
}

// Holds reports whether a range lies wholly inside the allocation.
func (al Allocation) Holds(address, size uint64) bool {
	offset := address - al.Address
	return offset < al.Size && size <= al.Size-offset
}

func (al Allocation) paddedEnd() uint64 { return config.RoundUp(al.Address+al.Size, Alignment) }

func (al Allocation) pages() (first, last uint64) {
	return (al.Address - origin) / PageSize, (al.Address + al.Size - 1 - origin) / PageSize
}

// Allocations returns those in use, by address. The slice is the arena's own.
func (a *Arena) Allocations() []Allocation { return a.allocations }

// Used is the sum of their sizes.
func (a *Arena) Used() uint64 { return a.used }

// Allocate takes the lowest gap that fits, so addresses depend on the sequence of calls alone.
func (a *Arena) Allocate(size, alignment uint64, name string) (Allocation, error) {
	size = max(size, 1)
	alignment = max(alignment, Alignment)
	for a.packed < len(a.allocations) && a.allocations[a.packed].Address == a.gapStart(a.packed) {
		a.packed++
	}
	for i := a.packed; i <= len(a.allocations); i++ {
		start := config.RoundUp(a.gapStart(i), alignment)
		end := Base + a.Size()
		if i < len(a.allocations) {
			end = a.allocations[i].Address
		}
		if start <= end && size <= end-start {
			al := Allocation{Address: start, Size: size, Name: name}
			a.insert(i, al)
			return al, nil
		}
	}
	return Allocation{}, fmt.Errorf("%w: no room for %d bytes in the GPU's %d", ErrFull, size, a.Size())
}

func (a *Arena) gapStart(before int) uint64 {
	if before == 0 {
		return Base
	}
	return a.allocations[before-1].paddedEnd()
}

// Reserve puts back a saved allocation. They must come in order of address.
func (a *Arena) Reserve(al Allocation) error {
	whole := Allocation{Address: Base, Size: a.Size()}
	if al.Size == 0 || al.Address < a.gapStart(len(a.allocations)) || !whole.Holds(al.Address, al.Size) {
		return fmt.Errorf("the allocation of %d bytes at %#x does not fit in this GPU's memory", al.Size, al.Address)
	}
	a.insert(len(a.allocations), al)
	return nil
}

func (a *Arena) insert(i int, al Allocation) {
	a.allocations = slices.Insert(a.allocations, i, al)
	a.used += al.Size
	first, last := al.pages()
	for page := first; page <= last; page++ {
		a.pageUsers[page]++
	}
	if last > first {
		// Only advice: huge pages spare scattered accesses most of their TLB misses.
		_ = unix.Madvise(a.bytes[first*PageSize:(last+1)*PageSize], unix.MADV_HUGEPAGE)
	}
}

// after is the index of the first allocation that starts above an address.
func (a *Arena) after(address uint64) int {
	return sort.Search(len(a.allocations), func(i int) bool { return a.allocations[i].Address > address })
}

// Nearest returns the last allocation that starts at or below an address, or a zero one.
func (a *Arena) Nearest(address uint64) Allocation {
	if i := a.after(address); i > 0 {
		return a.allocations[i-1]
	}
	return Allocation{}
}

// Free releases an allocation that Allocate or Nearest returned. Its memory reads as zero when reused.
func (a *Arena) Free(al Allocation) {
	i := a.after(al.Address) - 1
	a.allocations = slices.Delete(a.allocations, i, i+1)
	a.packed = min(a.packed, i)
	a.used -= al.Size
	a.Fill(al.Address, al.paddedEnd()-al.Address, 0)
	first, last := al.pages()
	for page := first; page <= last; page++ {
		a.pageUsers[page]--
		if a.pageUsers[page] == 0 {
			a.Fill(origin+page*PageSize, PageSize, 0)
		}
	}
}
