package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
)

// A call of a framed function takes, from the thread's stack: the caller's saved
// registers, a word that says where the stack ended before, and the frame.
const linkBytes = 4

// FrameShape is the size and the alignment of a function's frame.
type FrameShape struct{ Bytes, Align int64 }

func (t Thread) memoryOf(l *Location) []byte {
	if l.Ref == nil {
		return t.localRange(l.Address, l.Bytes)
	}
	return t.localRange(t.Read(l.Ref)+l.Address, l.Bytes)
}

// Collect copies the bytes at some locations, one after another, to the context's scratch space.
func (t Thread) Collect(from []Location) []byte {
	t.scratch = t.appendAll(t.scratch[:0], from)
	return t.scratch
}

func (t Thread) appendAll(bytes []byte, from []Location) []byte {
	for i := range from {
		l, start := &from[i], len(bytes)
		bytes = slices.Grow(bytes, l.Bytes)[:start+l.Bytes]
		switch {
		case l.InLocal:
			copy(bytes[start:], t.memoryOf(l))
		case l.Ref != nil:
			scalar.PutNumber(bytes[start:], t.Read(l.Ref))
		default:
			bytes = t.appendAll(bytes[:start], l.Parts)
		}
	}
	return bytes
}

// Store puts bytes in a location.
func (t Thread) Store(to *Location, bytes []byte) {
	switch {
	case to.InLocal:
		copy(t.memoryOf(to), bytes)
	case to.Ref != nil:
		t.Write(to.Ref, scalar.NumberIn(bytes))
	case len(bytes) >= to.Bytes:
		t.deliver(to.Parts, to.Parts, bytes)
	}
}

// deliver stores what Collect gave for other locations. A variadic call may have given one fewer.
func (t Thread) deliver(to, from []Location, bytes []byte) {
	for i := range min(len(to), len(from)) {
		t.Store(&to[i], bytes[:from[i].Bytes])
		bytes = bytes[from[i].Bytes:]
	}
}

// Callee returns the function that a lane's call goes to, or fails and returns nil.
func (c *Context) Callee(pc PC, m lanes.Member, index int) *Function {
	plan := c.Launch.Program.Code[pc].Plan
	if plan.Pointer == nil {
		return plan.Targets[0]
	}
	t := c.ThreadAt(pc, m, index)
	address := t.Read(plan.Pointer)
	for _, f := range plan.Targets {
		if f.Address == address {
			return f
		}
	}
	t.Raise(ErrIllegalInstruction, "%#x is not the address of a function of this module with such parameters", address)
	return nil
}

// Begin zeroes the registers that a function may read before it writes them.
func (c *Context) Begin(f *Function, m lanes.Member) {
	for i := range f.Undefined {
		for index := range lanes.Each(m.Mask) {
			c.Put(&f.Undefined[i], m, index, 0)
		}
	}
}

// Enter carries out the plan of the call at pc, for lanes that all go to one function.
func (c *Context) Enter(pc PC, f *Function, m lanes.Member) {
	plan := c.Launch.Program.Code[pc].Plan
	for index := range lanes.Each(m.Mask) {
		t := c.ThreadAt(pc, m, index)
		frame := uint64(0)
		arguments := t.Collect(plan.Arguments)
		if f.Frame != nil {
			frame = t.pushFrame(plan.Saved, f.FrameSize)
		}
		c.Begin(f, lanes.Member{Offset: m.Offset, Warp: m.Warp, Mask: 1 << index})
		if f.Frame != nil {
			t.Write(f.Frame, frame)
		}
		t.deliver(f.Params, plan.Arguments, arguments)
	}
}

// Leave ends the call at pc, for lanes that return from a function.
func (c *Context) Leave(pc PC, f *Function, m lanes.Member) {
	plan := c.Launch.Program.Code[pc].Plan
	for index := range lanes.Each(m.Mask) {
		t := c.ThreadAt(pc, m, index)
		results := t.Collect(f.Results)
		if f.Frame != nil {
			t.popFrame(plan.Saved, t.Read(f.Frame))
		}
		t.deliver(plan.Results, f.Results, results)
	}
}

func (t Thread) pushFrame(saved []int32, size FrameShape) uint64 {
	registers := t.Launch.Program.Registers
	before := t.StackTop()
	end := before
	for _, r := range saved {
		end += uint64(registers[r].Type.Bytes())
	}
	frame := config.RoundUp(end+linkBytes, uint64(max(size.Align, WidestAccess)))
	fits := t.MoveStackTop(frame + uint64(size.Bytes))
	if !fits {
		return 0
	}
	scalar.PutNumber(t.localRange(frame-linkBytes, linkBytes), before)
	for _, r := range saved {
		scalar.PutNumber(t.localRange(before, registers[r].Type.Bytes()), t.Read(&registers[r].Ref))
		before += uint64(registers[r].Type.Bytes())
	}
	return frame
}

func (t Thread) popFrame(saved []int32, frame uint64) {
	at := scalar.NumberIn(t.localRange(frame-linkBytes, linkBytes))
	t.MoveStackTop(at)
	for _, index := range saved {
		r := &t.Launch.Program.Registers[index]
		if !r.Fixed {
			t.Write(&r.Ref, scalar.NumberIn(t.localRange(at, r.Type.Bytes())))
		}
		at += uint64(r.Type.Bytes())
	}
}
