package exec

import (
	"encoding/binary"
	"slices"
	"strings"
)

// Child is a launch that a kernel has made.
type Child struct {
	ChildShape
	Params []byte `cbor:"params"`
	// Stream is the same for those that must run in order.
	Stream uint64 `cbor:"stream"`
}

// ChildShape is what a kernel says of a launch before it fills in the parameters.
type ChildShape struct {
	Kernel        uint64 `cbor:"kernel"` // its address
	Grid          Dim3   `cbor:"grid"`
	Block         Dim3   `cbor:"block"`
	DynamicShared uint32 `cbor:"dynamic_shared,omitempty"`
}

// Offspring is the launches that a grid has made so far.
type Offspring struct {
	Children []Child `cbor:"children,omitempty"`
	Handles  uint64  `cbor:"handles,omitempty"` // how many streams and events it has created
	// InOrder says that a stream has waited for an event. Running all the children in order honours any such wait.
	InOrder bool `cbor:"in_order,omitempty"`
}

// The streams of the device runtime, by its numbers for them.
const (
	perThreadStream     = 2
	TailStream          = 3
	FireAndForgetStream = 4
	firstHandle         = 16
)

// Status is an error code of the CUDA runtime.
type Status uint64

// The statuses that a kernel can get.
const (
	Success              Status = 0
	InvalidValue         Status = 1
	OutOfMemory          Status = 2
	InvalidConfiguration Status = 9
	InvalidFunction      Status = 98
	OutOfResources       Status = 701
)

// Spawner judges a child. An error is one that hardware would not have had, and so ends the run.
type Spawner func(*ChildShape) (paramBytes int, s Status, err error)

// shapeBytes is the room for a ChildShape before a parameter buffer, which is aligned to as much.
const shapeBytes = 64

// runtimeCallNamed finds a function of the device runtime, as CUDA 12 and 13 have it.
func (d *decoder) runtimeCallNamed(name string) (systemCall, bool) {
	name, perThread := strings.CutSuffix(name, "_ptsz")
	d.provide(lastErrorWord)
	d.program.UsesHeap = d.program.UsesHeap || name == "Malloc"
	d.program.Spawns = d.program.Spawns || strings.HasPrefix(name, "GetParameterBuffer")
	// No child starts before its parent ends, so recording an event or destroying a handle has nothing to do.
	succeed := func(lane, []uint64) uint64 { return 0 }
	answer := func(number uint64) systemCall {
		return systemCall{1, func(t lane, a []uint64) uint64 { t.setNumber(a[0], 4, number); return 0 }}
	}
	call, known := map[string]systemCall{
		"GetParameterBufferV2": {8, shapedBuffer},
		"GetParameterBuffer":   {2, func(t lane, a []uint64) uint64 { return t.parameterBuffer(a[1]) }},
		"LaunchDeviceV2": {2, func(t lane, a []uint64) uint64 {
			var shape ChildShape
			if _, err := binary.Decode(t.view(a[0]-shapeBytes), binary.LittleEndian, &shape); err != nil {
				return t.report(InvalidValue)
			}
			return t.spawn(shape, a[0], t.stream(a[1], perThread))
		}},
		"LaunchDevice": {10, func(t lane, a []uint64) uint64 { return t.spawn(shapeOf(a[0], a[2:]), a[1], t.stream(a[9], perThread)) }},

		"StreamCreateWithFlags": {2, createHandle}, "EventCreateWithFlags": {2, createHandle},
		"StreamDestroy": {1, succeed}, "EventDestroy": {1, succeed}, "EventRecord": {2, succeed}, "EventRecordWithFlags": {3, succeed},
		"StreamWaitEvent": {3, func(t lane, _ []uint64) uint64 { t.Launch.Offspring.InOrder = true; return 0 }},

		"Malloc": {2, allocateInto}, "Free": {1, release}, "GetDevice": answer(0), "GetDeviceCount": answer(1),
		"PeekAtLastError": {0, func(t lane, _ []uint64) uint64 { return numberIn(t.word(lastErrorWord)) }},
		"GetLastError": {0, func(t lane, _ []uint64) uint64 {
			defer clear(t.word(lastErrorWord))
			return numberIn(t.word(lastErrorWord))
		}},
	}[name]
	return call, known
}

// report makes a failure the thread's last error.
func (t lane) report(s Status) uint64 {
	if s != Success {
		putNumber(t.word(lastErrorWord), uint64(s))
	}
	return uint64(s)
}

func createHandle(t lane, a []uint64) uint64 {
	t.setNumber(a[0], 8, firstHandle+t.Launch.Offspring.Handles)
	t.Launch.Offspring.Handles++
	return 0
}

func allocateInto(t lane, a []uint64) uint64 {
	address := allocate(t, a[1:])
	if t.setNumber(a[0], 8, address); address == 0 {
		return t.report(OutOfMemory)
	}
	return 0
}

// stream tells the default streams of different blocks, and of different threads, apart.
func (t lane) stream(handle uint64, perThread bool) uint64 {
	switch {
	case handle == perThreadStream || handle == 0 && perThread:
		return 1<<63 | uint64(t.Block)<<10 | uint64(t.at.thread())
	case handle < perThreadStream:
		return 1<<62 | uint64(t.Block)
	}
	return handle
}

func shapeOf(kernel uint64, a []uint64) ChildShape {
	dimensions := func(a []uint64) Dim3 { return Dim3{uint32(a[0]), uint32(a[1]), uint32(a[2])} }
	return ChildShape{Kernel: kernel, Grid: dimensions(a), Block: dimensions(a[3:]), DynamicShared: uint32(a[6])}
}

func (t lane) judge(shape *ChildShape) (int, Status) {
	paramBytes, status, err := t.Launch.Spawner(shape)
	if err != nil {
		t.fail(ErrBadPTX, "the kernel that it launches cannot be simulated: %v", err)
	}
	return paramBytes, status
}

func (t lane) parameterBuffer(size uint64) uint64 {
	address := t.Launch.Driver.Parameters.Allocate(shapeBytes+min(size, maxParamBytes), shapeBytes)
	if address == 0 {
		t.fail(ErrBadPTX, "too many parameter buffers have been taken and not launched")
	}
	return address + shapeBytes
}

func shapedBuffer(t lane, a []uint64) uint64 {
	shape := shapeOf(a[0], a[1:])
	paramBytes, _ := t.judge(&shape)
	buffer := t.parameterBuffer(uint64(paramBytes))
	// The type has a fixed size, which fits.
	_, _ = binary.Encode(t.reach(&Access{Kind: Store, Size: shapeBytes}, t.at, buffer-shapeBytes), binary.LittleEndian, &shape)
	return buffer
}

func (t lane) spawn(shape ChildShape, buffer, stream uint64) uint64 {
	paramBytes, status := t.judge(&shape)
	child, start := Child{ChildShape: shape, Stream: stream}, buffer-shapeBytes
	size := t.Launch.Driver.Parameters.Release(start)
	if size > 0 && t.allocated(t.at.PC, start, size) {
		child.Params = slices.Clone(t.Launch.Memory.Bytes(start, size)[min(shapeBytes, size):])
		t.Launch.Memory.Fill(start, size, 0) // so that the memory's digest does not depend on the order of launches
	}
	switch {
	case status != Success:
		return t.report(status)
	case len(child.Params) < paramBytes:
		return t.report(InvalidValue)
	}
	child.Params = child.Params[:paramBytes]
	t.Launch.Offspring.Children = append(t.Launch.Offspring.Children, child)
	return 0
}
