package memory

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/saved"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// defaultPool is the handle of the device's own memory pool.
const defaultPool = 0x20

// Pool is a cudaMemPool. It keeps nothing: memory comes from the device, and goes back there. So it reserves just what is used.
type Pool struct {
	Limit                        uint64 // or 0 for none
	ReleaseThreshold             uint64
	NoReuse                      [3]bool
	Used, MostUsed, MostReserved uint64
}

// These are cudaMemPoolAttrs. The first three allow kinds of reuse.
const (
	firstReuse, lastReuse                                          = 1, 3
	releaseThreshold, reservedNow, reservedMost, usedNow, usedMost = 4, 5, 6, 7, 8
)

// PoolCalls are those about memory pools and allocation in streams.
func (m *Memory) PoolCalls() api.Calls {
	accept := func(*Pool, api.Args) error { return nil }
	return api.Calls{
		"cudaMallocAsync cuMemAllocAsync": func(a api.Args) error {
			a[2], a[3] = m.CurrentPool, a[2]
			return m.ofPool(2, m.mallocInStream)(a)
		},
		"cudaMallocFromPoolAsync cuMemAllocFromPoolAsync": m.ofPool(2, m.mallocInStream),
		"cudaFreeAsync cuMemFreeAsync":                    m.streams.InStream(1, m.freeInStream),
		"cudaMemPoolCreate cuMemPoolCreate":               m.createPool,
		"cudaMemPoolDestroy cuMemPoolDestroy":             m.destroyPool,
		"cudaMemPoolSetAttribute cuMemPoolSetAttribute":   m.ofPool(0, m.setPoolAttribute),
		"cudaMemPoolGetAttribute cuMemPoolGetAttribute":   m.ofPool(0, m.poolAttribute),
		// The one device always has access to its pools.
		"cudaMemPoolTrimTo cuMemPoolTrimTo cudaMemPoolSetAccess cuMemPoolSetAccess": m.ofPool(0, accept),
		"cudaMemPoolGetAccess cuMemPoolGetAccess": m.ofPool(1, func(_ *Pool, a api.Args) error {
			const readAndWrite = 3
			return m.caller.Put32(a[0], readAndWrite)
		}),
		"cudaDeviceGetDefaultMemPool cuDeviceGetDefaultMemPool": api.OnDevice(1, func(a api.Args) error { return api.Put(m.caller, a[0], uint64(defaultPool)) }),
		"cudaDeviceGetMemPool cuDeviceGetMemPool":               api.OnDevice(1, func(a api.Args) error { return api.Put(m.caller, a[0], m.CurrentPool) }),
		"cudaDeviceSetMemPool cuDeviceSetMemPool": api.OnDevice(0, m.ofPool(1, func(_ *Pool, a api.Args) error {
			m.CurrentPool = a[1]
			return nil
		})),
	}
}

func (m *Memory) ofPool(place int, handle func(*Pool, api.Args) error) api.Handler {
	return func(a api.Args) error {
		pool, err := m.Pools.Get(a[place], api.ErrInvalidValue)
		if err != nil {
			return err
		}
		return handle(pool, a)
	}
}

// poolProperties is the start of a cudaMemPoolProps.
type poolProperties struct {
	Type, HandleTypes, LocationType, Device uint32
	_, Limit                                uint64
}

func (m *Memory) createPool(a api.Args) error {
	const onDevice = 1
	p, err := api.Read[poolProperties](m.caller, a[1])
	switch {
	case err != nil:
		return err
	case p.LocationType > onDevice:
		return m.gpu.Unsupported("of the host's memory")
	case p.Device != 0:
		return api.ErrInvalidDevice
	}
	return api.Put(m.caller, a[0], m.Pools.Add(&Pool{Limit: p.Limit}))
}

func (m *Memory) destroyPool(a api.Args) error {
	if a[0] == defaultPool {
		return api.ErrInvalidValue
	}
	if a[0] == m.CurrentPool {
		m.CurrentPool = defaultPool
	}
	_, err := m.Pools.Take(a[0], api.ErrInvalidValue)
	return err
}

func (m *Memory) setPoolAttribute(pool *Pool, a api.Args) (err error) {
	switch which := uint32(a[1]); {
	case which >= firstReuse && which <= lastReuse:
		var allowed int32
		allowed, err = api.Read[int32](m.caller, a[2])
		pool.NoReuse[which-firstReuse] = allowed == 0
	case which == releaseThreshold:
		pool.ReleaseThreshold, err = api.Read[uint64](m.caller, a[2])
	case which == reservedMost:
		pool.MostReserved = pool.Used
	case which == usedMost:
		pool.MostUsed = pool.Used
	default:
		err = api.ErrInvalidValue
	}
	return err
}

func (m *Memory) poolAttribute(pool *Pool, a api.Args) error {
	which := uint32(a[1])
	if which >= firstReuse && which <= lastReuse {
		return api.Put(m.caller, a[2], api.AsInt(!pool.NoReuse[which-firstReuse]))
	}
	value, known := map[uint32]uint64{
		releaseThreshold: pool.ReleaseThreshold, reservedNow: pool.Used, reservedMost: pool.MostReserved, usedNow: pool.Used, usedMost: pool.MostUsed,
	}[which]
	if !known {
		return api.ErrInvalidValue
	}
	return api.Put(m.caller, a[2], value)
}

// leavePool counts a region as free in its pool, if it is in one.
func (r *Region) leavePool() {
	if r.Pool != nil {
		r.Pool.Used -= r.Size
		r.Pool = nil
	}
}

// mallocInStream allocates at once, which is never too late. In a capture, the memory then stays with the graph.
func (m *Memory) mallocInStream(pool *Pool, a api.Args) error {
	in, err := m.streams.Stream(a[3])
	if err != nil {
		return err
	}
	if a[0] == 0 {
		return api.ErrInvalidValue
	}
	if pool.Limit != 0 && a[1] > pool.Limit-pool.Used {
		return m.gpu.Refuse(api.ErrMemoryAllocation, "its pool may have only %d bytes", pool.Limit)
	}
	r, err := m.Allocate(a[1])
	if m.streams.Capturer.IsCapturing(in) {
		r.Owner = OfGraph
	} else {
		r.Pool = pool
		pool.Used += r.Size
		pool.MostUsed, pool.MostReserved = max(pool.MostUsed, pool.Used), max(pool.MostReserved, pool.Used)
	}
	return cmp.Or(api.Put(m.caller, a[0], r.Address), err)
}

func (m *Memory) freeInStream(a api.Args) (streams.Work, error) {
	r, err := m.freeable(a[0])
	if r == nil {
		return &streams.NoWork{}, err
	}
	in, _ := m.streams.Stream(a[1]) // InStream has checked it.
	if m.streams.Capturer.IsCapturing(in) {
		// A graph cannot free what it did not allocate. The check spoils the capture.
		_ = m.streams.Capturer.CheckUncaptured(in)
		return nil, api.ErrInvalidValue
	}
	r.Owner = OfRuntime // so that it cannot be freed twice
	r.leavePool()
	return &freeWork{m, r}, nil
}

// freeWork is a cudaFreeAsync.
type freeWork struct {
	Memory *Memory
	Region *Region
}

func init() { saved.Register[freeWork]("free") }

func (*freeWork) NeedsProgram() bool { return false }
func (*freeWork) MayBeHeld() bool    { return true }

func (w *freeWork) Run(in *streams.Stream) error {
	if err := w.Memory.drop(w.Region); err != nil {
		return err
	}
	return w.Memory.streams.Await(&command.Command{Op: command.FreeInStream, Address: w.Region.Address, Stream: in.Stream}, in)
}
