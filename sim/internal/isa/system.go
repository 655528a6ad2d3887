package isa

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
)

// maxOutput bounds what kernels may print before the host next waits for them.
const maxOutput = 64 << 20

// systemCall is an external function that the GPU's driver would supply.
type systemCall struct {
	arguments int
	run       func(t *caller, arguments []uint64) (result uint64)
}

func systemCallNamed(name string) (systemCall, bool) {
	call, known := map[string]systemCall{"vprintf": {2, printFormatted}, "__assertfail": {5, failAssertion}}[name]
	return call, known
}

// callSystem runs the function for each lane in turn. Its arguments and result are in the caller's frame.
func (d *decoder) callSystem(call systemCall, results, arguments []ptx.Operand) {
	d.has("uni")
	d.inst.Class, d.inst.Ordered, d.impure = Control, true, true
	type place struct{ address, size uint64 }
	var places []place
	for _, o := range slices.Concat(arguments, results) {
		if o.Kind != ptx.VariableOperand || d.slots[o.Variable].space != ptx.Local || o.Variable.Size > 8 {
			d.fail("each argument and result must be a scalar .param variable")
			return
		}
		places = append(places, place{localWindow + d.slots[o.Variable].address, uint64(o.Variable.Size)})
	}
	if len(arguments) != call.arguments || len(results) > 1 {
		d.fail("that function takes %d arguments", call.arguments)
	}
	d.emit(nil, nil, perLane(func(s *Step, c *Context, m lanes.Member, lane int) {
		t, values := &caller{c, s.site(m, lane)}, make([]uint64, call.arguments)
		for i := range values {
			values[i] = t.number(places[i].address, places[i].size)
		}
		result := binary.LittleEndian.AppendUint64(nil, call.run(t, values))
		for _, p := range places[call.arguments:] {
			copy(t.view(p.address), result[:p.size])
		}
	}))
}

// caller is a thread that is in a system call.
type caller struct {
	*Context
	at Site
}

func (t *caller) fail(kind error, format string, args ...any) { t.Fail(kind, t.at, format, args...) }

// view returns the memory from a generic address to the end of whatever holds it.
func (t *caller) view(generic uint64) []byte {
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

func (t *caller) number(address, size uint64) uint64 {
	var word [8]byte
	copy(word[:size], t.view(address))
	return binary.LittleEndian.Uint64(word[:])
}

func (t *caller) text(address uint64) string {
	if address == 0 {
		return "(null)"
	}
	text, _, _ := bytes.Cut(t.view(address), []byte{0})
	return string(text)
}

func failAssertion(t *caller, a []uint64) uint64 {
	t.fail(ErrAssertion, "%s:%d: %s: the assertion `%s` failed", t.text(a[1]), a[2], t.text(a[3]), t.text(a[0]))
	return 0
}
