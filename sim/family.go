package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// maxQueued bounds the launches that kernels may have made and that have not ended. CUDA's default is 2,048.
const maxQueued = 1 << 15

// family is a launch's part in dynamic parallelism. Children start when their parent's last block has ended, which
// CUDA allows. They go just before it in the queue, on streams of their own with negative IDs, and it stays there
// until they have ended: so whatever waits for it waits for them too.
type family struct {
	Offspring  exec.Offspring `cbor:"offspring,omitzero"` // while it runs
	Ended      bool           `cbor:"ended,omitempty"`    // it only waits for its children
	Parent     int            `cbor:"parent,omitempty"`
	HostStream int            `cbor:"host_stream,omitempty"` // that of its first ancestor, if it has a Parent
}

// hostStream is the stream that the launch is counted in.
func (l *launch) hostStream() int {
	if l.Parent != 0 {
		return l.HostStream
	}
	return l.Stream.ID
}

// childOf resolves a launch that a kernel asks for. With no params, it has zeros.
func (ld *loader) childOf(shape *exec.ChildShape, params []byte) (*launch, error) {
	module, symbol := ld.functionAt(shape.Kernel)
	m, err := ld.module(module)
	if err != nil {
		return nil, err
	}
	k, err := m.kernel(symbol, ld.vector, ld.gpu.TensorSums)
	if err != nil {
		return nil, err
	}
	l := &launch{}
	l.Launch = Launch{Module: module, Symbol: symbol, Grid: shape.Grid, Block: shape.Block, DynamicShared: int(shape.DynamicShared), Params: make([]byte, k.ParamBytes)}
	copy(l.Params, params)
	if err := ld.resolve(l); err != nil {
		return l, err
	}
	return l, ld.provide(l)
}

func (d *Device) spawner(parent *launch) exec.Spawner {
	return func(shape *exec.ChildShape) (paramBytes int, s exec.Status, err error) {
		l, err := d.loader.childOf(shape, nil)
		if l != nil {
			paramBytes = len(l.Params)
		}
		switch {
		case errors.Is(err, ErrBadArgument):
			return paramBytes, exec.InvalidFunction, nil
		case errors.Is(err, ErrBadGeometry), errors.Is(err, ErrBadCluster):
			return paramBytes, exec.InvalidConfiguration, nil
		case errors.Is(err, ErrDoesNotFit):
			return paramBytes, exec.OutOfResources, nil
		case err == nil && len(d.queue.launches)+len(parent.Offspring.Children) >= maxQueued:
			err = fmt.Errorf("%d launches are pending, which is the limit", maxQueued)
		}
		return paramBytes, exec.Success, err
	}
}

// adopt queues the children of a launch that has ended, and makes it wait for them.
func (d *Device) adopt(parent *launch) error {
	var children, tail []*launch
	streams, last := map[uint64]int{}, map[int]int{}
	for _, c := range parent.Offspring.Children {
		l, err := d.loader.childOf(&c.ChildShape, c.Params)
		if err != nil {
			return fmt.Errorf("a child of launch %d: %w", parent.ID, err)
		}
		d.queue.number(l)
		if parent.Offspring.InOrder && c.Stream != exec.TailStream {
			c.Stream = 0
		}
		if streams[c.Stream] == 0 || c.Stream == exec.FireAndForgetStream {
			streams[c.Stream] = -l.ID
		}
		l.Parent, l.HostStream, l.Stream = parent.ID, parent.hostStream(), Stream{ID: streams[c.Stream], NonBlocking: true}
		l.Passes = parent.Passes
		if c.Stream == exec.TailStream {
			tail = append(tail, l)
		} else {
			children, last[l.Stream.ID] = append(children, l), l.ID
		}
	}
	for _, l := range children {
		if last[l.Stream.ID] == l.ID {
			parent.After = append(parent.After, l.ID)
		}
	}
	if len(tail) > 0 {
		tail[0].After, parent.After = parent.After, []int{tail[len(tail)-1].ID}
	}
	place := slices.Index(d.queue.launches, parent)
	later := slices.Clone(d.queue.launches[place:])
	d.queue.launches = d.queue.launches[:place]
	for _, l := range slices.Concat(children, tail) {
		d.enqueue(l)
	}
	d.queue.launches, parent.Offspring = append(d.queue.launches, later...), exec.Offspring{}
	return nil
}

// dequeue removes a launch that has ended, unless it has children to wait for, and then the ancestors that waited for it.
func (d *Device) dequeue(l *launch) {
	l.grid, l.timed, l.Ended = nil, nil, true
	if len(l.Offspring.Children) > 0 {
		d.failure = errors.Join(d.failure, d.adopt(l))
		return
	}
	for place := slices.Index(d.queue.launches, l); place >= 0; {
		l = d.queue.launches[place]
		d.queue.launches = slices.Delete(d.queue.launches, place, place+1)
		d.queue.noteOvertaking(l)
		d.queue.releaseWaiters(l.ID, d.timeline.clock())
		if l.Parent == 0 {
			return
		}
		place = slices.IndexFunc(d.queue.launches, func(other *launch) bool { return other.ID == l.Parent && len(other.After) == 0 })
	}
}
