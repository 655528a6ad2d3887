package exec

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// maxOutput bounds what kernels may print before the host next waits for them.
const maxOutput = 64 << 20

// systemCall is an external function that the GPU's driver would supply.
type systemCall struct {
	arguments int // counting each word of a struct
	run       func(t lane, arguments []uint64) (result uint64)
}

func (d *decoder) systemCallNamed(name string) (call systemCall, known bool) {
	if name, ok := strings.CutPrefix(name, "__cudaCDP2"); ok {
		return d.runtimeCallNamed(name)
	}
	call, known = map[string]systemCall{
		"vprintf": {2, printFormatted}, "__assertfail": {5, failAssertion}, "malloc": {1, allocate}, "free": {1, release},
		"__nv_aligned_device_malloc": {2, allocate},
	}[name]
	d.program.UsesHeap = d.program.UsesHeap || strings.HasSuffix(name, "malloc")
	return call, known
}

// callSystem runs a function for each lane in turn.
func (d *decoder) callSystem(name string, site *callSite) {
	d.has("uni")
	d.inst.Class, d.inst.Ordered, d.inst.Exclusive, d.impure = Control, true, true, true
	call, known := d.systemCallNamed(name)
	if !known {
		d.fail("the external function %s is not defined in this module, and is not supported", name)
		return
	}
	arguments, results := d.locateArguments(site), d.locateAll(site.results, true)
	var sizes []int
	for _, a := range arguments {
		if a.bytes <= 8 {
			sizes = append(sizes, a.bytes)
		} else {
			sizes = append(sizes, slices.Repeat([]int{4}, a.bytes/4)...)
		}
	}
	if len(sizes) != call.arguments || len(results) > 1 {
		d.fail("%s is not declared as the driver has it", name)
	}
	d.emit(nil, nil, perLane(func(s *Step, c *Context, m lanes.Member, index int) {
		t, values := c.laneAt(s.PC, m, index), make([]uint64, len(sizes))
		rest := t.collect(arguments)
		for i, size := range sizes {
			values[i], rest = numberIn(rest[:size]), rest[size:]
		}
		if result := call.run(t, values); len(results) > 0 {
			t.store(&results[0], binary.LittleEndian.AppendUint64(nil, result))
		}
	}))
}

// view returns the memory from a generic address to the end of whatever holds it.
func (t lane) view(generic uint64) []byte {
	var whole []byte
	space, offset := ResolveGeneric(generic)
	switch space {
	case ptx.Shared:
		whole = t.Shared
	case ptx.Local:
		whole = t.Local.of(t.at.thread())
	case ptx.Param:
		whole = t.Launch.Params
	default:
		if a := t.Launch.Memory.Nearest(generic); a.Size > 0 {
			whole, offset = t.Launch.Memory.Bytes(a.Address, a.Size), generic-a.Address
		}
	}
	if offset >= uint64(len(whole)) {
		t.fail(ErrIllegalAddress, "the call reads address %#x, which is outside every allocation", generic)
		return nil
	}
	return whole[offset:]
}

func (t lane) number(address, size uint64) uint64 {
	return numberIn(t.view(address)) & ones(8*int(size))
}

func (t lane) setNumber(address, size, number uint64) {
	putNumber(t.reach(&Access{Kind: Store, Size: size}, t.at, address), number)
}

func (t lane) text(address uint64) string {
	if address == 0 {
		return "(null)"
	}
	text, _, _ := bytes.Cut(t.view(address), []byte{0})
	return string(text)
}

func failAssertion(t lane, a []uint64) uint64 {
	t.fail(ErrAssertion, "%s:%d: %s: the assertion `%s` failed", t.text(a[1]), a[2], t.text(a[3]), t.text(a[0]))
	return 0
}

// allocate takes a size and, if there is a second argument, an alignment.
func allocate(t lane, a []uint64) uint64 {
	return t.Launch.Driver.Heap.Allocate(a[0], slices.Max(append(a[1:], widestAccess)))
}

func release(t lane, a []uint64) uint64 {
	if a[0] != 0 && t.Launch.Driver.Heap.Release(a[0]) == 0 {
		t.fail(ErrIllegalAddress, "free is given %#x, which malloc did not return or which is already free", a[0])
	}
	return 0
}
