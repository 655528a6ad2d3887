package exec

import (
	"bytes"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Thread is one thread of the attached block, at an instruction.
type Thread struct {
	*Context
	member lanes.Member
	At     Site
}

// ThreadAt returns the lane of a member that has an index.
func (c *Context) ThreadAt(pc PC, m lanes.Member, index int) Thread {
	return Thread{c, m, Site{pc, int(m.Warp), index}}
}

// Read returns the thread's value of a register.
func (t Thread) Read(r *lanes.Ref) uint64 { return t.Get(r, t.member, t.At.Lane) }

// Write sets the thread's value of a register.
func (t Thread) Write(r *lanes.Ref, value uint64) { t.Put(r, t.member, t.At.Lane, value) }

// Address returns the thread's address of an access.
func (t Thread) Address(a *Access) uint64 { return t.AddressOf(a, t.member, t.At.Lane) }

// Raise records a fault of the thread.
func (t Thread) Raise(kind error, format string, args ...any) { t.Fail(kind, t.At, format, args...) }

// localRange returns a range of the thread's local memory. If the program has corrupted its stack, it fails and returns nil.
func (t Thread) localRange(address uint64, size int) []byte {
	whole := t.Local.of(t.At.Thread())
	if address > uint64(len(whole)) || uint64(size) > uint64(len(whole))-address {
		t.Raise(ErrIllegalAddress, "the thread's stack has been overwritten")
		return nil
	}
	return whole[address:][:size]
}

// View returns the memory from a generic address to the end of whatever holds it.
func (t Thread) View(generic uint64) []byte {
	var whole []byte
	space, offset := ResolveGeneric(generic)
	switch space {
	case ptx.Shared:
		whole, offset = t.sharedAt(offset)
	case ptx.Local:
		whole = t.Local.of(t.At.Thread())
	case ptx.Param:
		whole = t.Launch.Params
	default:
		if a := t.Launch.Memory.Nearest(generic); a.Size > 0 {
			whole = t.Launch.Memory.Bytes(a.Address, a.Size)
			offset = generic - a.Address
		}
	}
	if offset >= uint64(len(whole)) {
		t.Raise(ErrIllegalAddress, "the call reads address %#x, which is outside every allocation", generic)
		return nil
	}
	return whole[offset:]
}

// Number reads an integer at a generic address.
func (t Thread) Number(address, size uint64) uint64 {
	return scalar.NumberIn(t.View(address)) & scalar.Ones(8*int(size))
}

// SetNumber writes an integer at a generic address.
func (t Thread) SetNumber(address, size, number uint64) {
	scalar.PutNumber(t.Reach(&Access{Kind: Store, Size: size}, t.At, address), number)
}

// Text reads a C string at a generic address.
func (t Thread) Text(address uint64) string {
	if address == 0 {
		return "(null)"
	}
	text, _, _ := bytes.Cut(t.View(address), []byte{0})
	return string(text)
}
