package system

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
)

// shapeBytes is the room for a ChildShape before a parameter buffer, which is aligned to as much.
const shapeBytes = 64

// runtimeCallNamed finds a function of the device runtime, as CUDA 12 and 13 have it.
func runtimeCallNamed(d *decode.Decoder, name string) (systemCall, bool) {
	name, perThread := strings.CutSuffix(name, "_ptsz")
	d.Provide(exec.LastErrorWord)
	d.Program.UsesHeap = d.Program.UsesHeap || name == "Malloc"
	d.Program.Spawns = d.Program.Spawns || strings.HasPrefix(name, "GetParameterBuffer")
	// No child starts before its parent ends, so recording an event or destroying a handle has nothing to do.
	succeed := func(exec.Thread, []uint64) uint64 { return 0 }
	answer := func(number uint64) systemCall {
		return systemCall{1, func(t exec.Thread, a []uint64) uint64 { t.SetNumber(a[0], 4, number); return 0 }}
	}
	call, known := map[string]systemCall{
		"GetParameterBufferV2": {8, shapedBuffer},
		"GetParameterBuffer":   {2, func(t exec.Thread, a []uint64) uint64 { return parameterBuffer(t, a[1]) }},
		"LaunchDeviceV2": {2, func(t exec.Thread, a []uint64) uint64 {
			var shape exec.ChildShape
			if _, err := binary.Decode(t.View(a[0]-shapeBytes), binary.LittleEndian, &shape); err != nil {
				return report(t, exec.InvalidValue)
			}
			return spawn(t, shape, a[0], stream(t, a[1], perThread))
		}},
		"LaunchDevice": {10, func(t exec.Thread, a []uint64) uint64 {
			return spawn(t, shapeOf(a[0], a[2:]), a[1], stream(t, a[9], perThread))
		}},

		"StreamCreateWithFlags": {2, createHandle}, "EventCreateWithFlags": {2, createHandle},
		"StreamDestroy": {1, succeed}, "EventDestroy": {1, succeed}, "EventRecord": {2, succeed}, "EventRecordWithFlags": {3, succeed},
		"StreamWaitEvent": {3, func(t exec.Thread, _ []uint64) uint64 { t.Launch.Offspring.InOrder = true; return 0 }},

		"Malloc": {2, allocateInto}, "Free": {1, release}, "GetDevice": answer(0), "GetDeviceCount": answer(1),
		"PeekAtLastError": {0, func(t exec.Thread, _ []uint64) uint64 { return scalar.NumberIn(t.StateWord(exec.LastErrorWord)) }},
		"GetLastError": {0, func(t exec.Thread, _ []uint64) uint64 {
			defer clear(t.StateWord(exec.LastErrorWord))
			return scalar.NumberIn(t.StateWord(exec.LastErrorWord))
		}},
	}[name]
	return call, known
}

// report makes a failure the thread's last error.
func report(t exec.Thread, s exec.Status) uint64 {
	if s != exec.Success {
		scalar.PutNumber(t.StateWord(exec.LastErrorWord), uint64(s))
	}
	return uint64(s)
}

func createHandle(t exec.Thread, a []uint64) uint64 {
	t.SetNumber(a[0], 8, exec.FirstHandle+t.Launch.Offspring.Handles)
	t.Launch.Offspring.Handles++
	return 0
}

func allocateInto(t exec.Thread, a []uint64) uint64 {
	address := allocate(t, a[1:])
	t.SetNumber(a[0], 8, address)
	if address == 0 {
		return report(t, exec.OutOfMemory)
	}
	return 0
}

// stream tells the default streams of different blocks, and of different threads, apart.
func stream(t exec.Thread, handle uint64, perThread bool) uint64 {
	switch {
	case handle == exec.PerThreadStream || handle == 0 && perThread:
		return 1<<63 | uint64(t.Block)<<10 | uint64(t.At.Thread())
	case handle < exec.PerThreadStream:
		return 1<<62 | uint64(t.Block)
	}
	return handle
}

func shapeOf(kernel uint64, a []uint64) exec.ChildShape {
	dimensions := func(a []uint64) exec.Dim3 { return exec.Dim3{uint32(a[0]), uint32(a[1]), uint32(a[2])} }
	return exec.ChildShape{Kernel: kernel, Grid: dimensions(a), Block: dimensions(a[3:]), DynamicShared: uint32(a[6])}
}

func judge(t exec.Thread, shape *exec.ChildShape) (int, exec.Status) {
	paramBytes, status, err := t.Launch.Spawner(shape)
	if err != nil {
		t.Raise(exec.ErrBadPTX, "the kernel that it launches cannot be simulated: %v", err)
	}
	return paramBytes, status
}

func parameterBuffer(t exec.Thread, size uint64) uint64 {
	address := t.Launch.Driver.Parameters.Allocate(shapeBytes+min(size, exec.MaxParamBytes), shapeBytes)
	if address == 0 {
		t.Raise(exec.ErrBadPTX, "too many parameter buffers have been taken and not launched")
	}
	return address + shapeBytes
}

func shapedBuffer(t exec.Thread, a []uint64) uint64 {
	shape := shapeOf(a[0], a[1:])
	paramBytes, _ := judge(t, &shape)
	buffer := parameterBuffer(t, uint64(paramBytes))
	// The type has a fixed size, which fits.
	_, _ = binary.Encode(t.Reach(&exec.Access{Kind: exec.Store, Size: shapeBytes}, t.At, buffer-shapeBytes), binary.LittleEndian, &shape)
	return buffer
}

func spawn(t exec.Thread, shape exec.ChildShape, buffer, stream uint64) uint64 {
	paramBytes, status := judge(t, &shape)
	child := exec.Child{ChildShape: shape, Stream: stream}
	start := buffer - shapeBytes
	size := t.Launch.Driver.Parameters.Release(start)
	if size > 0 && t.Allocated(t.At.PC, start, size) {
		child.Params = slices.Clone(t.Launch.Memory.Bytes(start, size)[min(shapeBytes, size):])
		t.Launch.Memory.Fill(start, size, 0) // so that the memory's digest does not depend on the order of launches
	}
	switch {
	case status != exec.Success:
		return report(t, status)
	case len(child.Params) < paramBytes:
		return report(t, exec.InvalidValue)
	}
	child.Params = child.Params[:paramBytes]
	t.Launch.Offspring.Children = append(t.Launch.Offspring.Children, child)
	return 0
}
