package memory

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/saved"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// defaultPool is the handle of the only memory pool. It keeps nothing: memory comes from the device, and goes back there.
const defaultPool = 0x20

const releaseThresholdAttribute = 4

// PoolCalls are those about memory pools and allocation in streams.
func (m *Memory) PoolCalls() api.Calls {
	return api.Calls{
		"cudaMallocAsync cuMemAllocAsync":                 m.mallocInStream,
		"cudaMallocFromPoolAsync cuMemAllocFromPoolAsync": api.Without(2, m.mallocInStream),
		"cudaFreeAsync cuMemFreeAsync":                    m.streams.InStream(1, m.freeInStream),
		"cudaMemPoolCreate cuMemPoolCreate":               m.givePool,
		"cudaMemPoolSetAttribute cuMemPoolSetAttribute":   m.setPoolAttribute,
		"cudaMemPoolGetAttribute cuMemPoolGetAttribute":   m.poolAttribute,

		"cudaDeviceGetDefaultMemPool cudaDeviceGetMemPool cuDeviceGetDefaultMemPool cuDeviceGetMemPool": api.OnDevice(1, m.givePool),

		"cudaMemPoolTrimTo cudaMemPoolDestroy cudaDeviceSetMemPool cuMemPoolTrimTo cuMemPoolDestroy cuDeviceSetMemPool": api.Accept,
	}
}

func (m *Memory) givePool(a api.Args) error { return api.Put(m.caller, a[0], uint64(defaultPool)) }

func (m *Memory) setPoolAttribute(a api.Args) (err error) {
	if uint32(a[1]) == releaseThresholdAttribute {
		m.ReleaseThreshold, err = api.Read[uint64](m.caller, a[2])
	}
	return err
}

func (m *Memory) poolAttribute(a api.Args) error {
	if uint32(a[1]) != releaseThresholdAttribute {
		return m.gpu.Unsupported("of anything but the release threshold")
	}
	return api.Put(m.caller, a[2], m.ReleaseThreshold)
}

// mallocInStream allocates at once, which is never too late. In a capture, the memory then stays with the graph.
func (m *Memory) mallocInStream(a api.Args) error {
	in, err := m.streams.Stream(a[2])
	if err != nil {
		return err
	}
	if a[0] == 0 {
		return api.ErrInvalidValue
	}
	r, err := m.Allocate(a[1])
	if m.streams.Capturer.IsCapturing(in) {
		r.Owner = OfGraph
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
