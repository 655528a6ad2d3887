package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// A call of a framed function takes, from the thread's stack: the caller's saved
// registers, a word that says where the stack ended before, and the frame.
const linkBytes = 4

// lane is one thread of the attached block, at an instruction.
type lane struct {
	*Context
	member lanes.Member
	at     Site
}

func (c *Context) laneAt(pc PC, m lanes.Member, index int) lane {
	return lane{c, m, Site{pc, int(m.Warp), index}}
}

func (t lane) get(r *lanes.Ref) uint64        { return t.Get(r, t.member, t.at.Lane) }
func (t lane) put(r *lanes.Ref, value uint64) { t.Put(r, t.member, t.at.Lane, value) }

func (t lane) fail(kind error, format string, args ...any) { t.Fail(kind, t.at, format, args...) }

// local returns a range of the thread's local memory. If the program has corrupted its stack, it fails and returns nil.
func (t lane) local(address uint64, size int) []byte {
	whole := t.Local.of(t.at.thread())
	if address > uint64(len(whole)) || uint64(size) > uint64(len(whole))-address {
		t.fail(ErrIllegalAddress, "the thread's stack has been overwritten")
		return nil
	}
	return whole[address:][:size]
}

func (t lane) memoryOf(l *location) []byte {
	if l.ref == nil {
		return t.local(l.address, l.bytes)
	}
	return t.local(t.get(l.ref)+l.address, l.bytes)
}

// collect copies the bytes at some locations, one after another, to the context's scratch space.
func (t lane) collect(from []location) []byte {
	t.scratch = t.appendAll(t.scratch[:0], from)
	return t.scratch
}

func (t lane) appendAll(bytes []byte, from []location) []byte {
	for i := range from {
		l, start := &from[i], len(bytes)
		switch bytes = slices.Grow(bytes, l.bytes)[:start+l.bytes]; {
		case l.inLocal:
			copy(bytes[start:], t.memoryOf(l))
		case l.ref != nil:
			putNumber(bytes[start:], t.get(l.ref))
		default:
			bytes = t.appendAll(bytes[:start], l.parts)
		}
	}
	return bytes
}

func (t lane) store(to *location, bytes []byte) {
	switch {
	case to.inLocal:
		copy(t.memoryOf(to), bytes)
	case to.ref != nil:
		t.put(to.ref, numberIn(bytes))
	case len(bytes) >= to.bytes:
		t.deliver(to.parts, to.parts, bytes)
	}
}

// deliver stores what collect gave for other locations. A variadic call may have given one fewer.
func (t lane) deliver(to, from []location, bytes []byte) {
	for i := range min(len(to), len(from)) {
		t.store(&to[i], bytes[:from[i].bytes])
		bytes = bytes[from[i].bytes:]
	}
}

// Callee returns the function that a lane's call goes to, or fails and returns nil.
func (c *Context) Callee(pc PC, m lanes.Member, index int) *Function {
	plan := c.Launch.Program.Code[pc].Plan
	if plan.pointer == nil {
		return plan.targets[0]
	}
	t := c.laneAt(pc, m, index)
	address := t.get(plan.pointer)
	for _, f := range plan.targets {
		if f.address == address {
			return f
		}
	}
	t.fail(ErrIllegalInstruction, "%#x is not the address of a function of this module with such parameters", address)
	return nil
}

// Begin zeroes the registers that a function may read before it writes them.
func (c *Context) Begin(f *Function, m lanes.Member) {
	for i := range f.undefined {
		for index := range lanes.Each(m.Mask) {
			c.Put(&f.undefined[i], m, index, 0)
		}
	}
}

// Enter carries out the plan of the call at pc, for lanes that all go to one function.
func (c *Context) Enter(pc PC, f *Function, m lanes.Member) {
	plan := c.Launch.Program.Code[pc].Plan
	for index := range lanes.Each(m.Mask) {
		t, frame := c.laneAt(pc, m, index), uint64(0)
		arguments := t.collect(plan.arguments)
		if f.frame != nil {
			frame = t.pushFrame(plan.saved, f.frameSize)
		}
		if c.Begin(f, lanes.Member{Offset: m.Offset, Warp: m.Warp, Mask: 1 << index}); f.frame != nil {
			t.put(f.frame, frame)
		}
		t.deliver(f.params, plan.arguments, arguments)
	}
}

// Leave ends the call at pc, for lanes that return from a function.
func (c *Context) Leave(pc PC, f *Function, m lanes.Member) {
	plan := c.Launch.Program.Code[pc].Plan
	for index := range lanes.Each(m.Mask) {
		t := c.laneAt(pc, m, index)
		results := t.collect(f.results)
		if f.frame != nil {
			t.popFrame(plan.saved, t.get(f.frame))
		}
		t.deliver(plan.results, f.results, results)
	}
}

func (t lane) pushFrame(saved []int32, size extent) uint64 {
	registers, before := t.Launch.Program.Registers, t.stackTop()
	end := before
	for _, r := range saved {
		end += uint64(registers[r].Type.Bytes())
	}
	frame := config.RoundUp(end+linkBytes, uint64(max(size.align, widestAccess)))
	if !t.moveStackTop(frame + uint64(size.bytes)) {
		return 0
	}
	putNumber(t.local(frame-linkBytes, linkBytes), before)
	for _, r := range saved {
		putNumber(t.local(before, registers[r].Type.Bytes()), t.get(&registers[r].Ref))
		before += uint64(registers[r].Type.Bytes())
	}
	return frame
}

func (t lane) popFrame(saved []int32, frame uint64) {
	at := numberIn(t.local(frame-linkBytes, linkBytes))
	t.moveStackTop(at)
	for _, index := range saved {
		r := &t.Launch.Program.Registers[index]
		if !r.Fixed {
			t.put(&r.Ref, numberIn(t.local(at, r.Type.Bytes())))
		}
		at += uint64(r.Type.Bytes())
	}
}
