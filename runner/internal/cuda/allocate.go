package cuda

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// defaultPool is the handle of the only memory pool. It keeps nothing: memory comes from the device, and goes back there.
const defaultPool = 0x20

func allocationCalls() calls {
	return calls{
		"cudaMalloc cuMemAlloc_v2":            notInCapture((*server).malloc),
		"cudaFree cuMemFree_v2":               notInCapture((*server).free),
		"cudaMallocManaged cuMemAllocManaged": notInCapture((*server).mallocManaged),
		"cudaMallocPitch cuMemAllocPitch_v2": notInCapture(func(s *server, a arguments) error {
			address, pitch, err := s.allocatePitched(a[2], a[3], 1)
			return cmp.Or(err, put(s, a[0], address), put(s, a[1], pitch))
		}),
		"cudaMalloc3D": notInCapture(func(s *server, a arguments) error {
			address, pitch, err := s.allocatePitched(a[1], a[2], a[3])
			return cmp.Or(err, put(s, a[0], pitchedPointer{address, pitch, a[1], a[2]}))
		}),
		"cudaMemGetInfo cuMemGetInfo_v2": (*server).memoryInfo,

		"cudaMallocAsync cuMemAllocAsync":                 (*server).mallocInStream,
		"cudaMallocFromPoolAsync cuMemAllocFromPoolAsync": without(2, (*server).mallocInStream),
		"cudaFreeAsync cuMemFreeAsync":                    inStream(1, (*server).freeInStream),
		"cudaDeviceGetDefaultMemPool cudaDeviceGetMemPool cuDeviceGetDefaultMemPool cuDeviceGetMemPool": onDevice(1, (*server).givePool),
		"cudaMemPoolCreate cuMemPoolCreate": (*server).givePool,
		"cudaMemPoolSetAttribute cuMemPoolSetAttribute": func(s *server, a arguments) (err error) {
			if uint32(a[1]) == releaseThreshold {
				s.threshold, err = read[uint64](s, a[2])
			}
			return err
		},
		"cudaMemPoolGetAttribute cuMemPoolGetAttribute": func(s *server, a arguments) error {
			if uint32(a[1]) != releaseThreshold {
				return s.unsupported("of anything but the release threshold")
			}
			return put(s, a[2], s.threshold)
		},
		"cudaMemPoolTrimTo cudaMemPoolDestroy cudaDeviceSetMemPool cuMemPoolTrimTo cuMemPoolDestroy cuDeviceSetMemPool": accept,
		// Managed memory moves in no simulated time, so where it is makes no difference.
		`cudaMemPrefetchAsync cudaMemPrefetchAsync_v2 cudaMemAdvise cudaMemAdvise_v2
		cuMemPrefetchAsync cuMemPrefetchAsync_v2 cuMemAdvise cuMemAdvise_v2`: (*server).adviseManaged,
		"cudaStreamAttachMemAsync cuStreamAttachMemAsync": without(0, (*server).adviseManaged),
	}
}

const releaseThreshold = 4

func (s *server) givePool(a arguments) error { return put(s, a[0], uint64(defaultPool)) }

func (s *server) adviseManaged(a arguments) error {
	if r := s.regionAt(a[0]); !r.holds(a[0], a[1]) || r.kind != managedMemory {
		return errInvalidValue
	}
	return nil
}

// allocate returns an empty region for no bytes.
func (s *server) allocate(size uint64) (*region, error) {
	if size == 0 {
		return &region{}, nil
	}
	c := &command.Command{Op: command.Allocate, Size: size}
	reply, err := s.attempt(c)
	if err == nil && reply.Refusal != "" { // streams may be about to free some
		if err = s.release(nil); err == nil {
			reply, err = s.give(c)
		}
	}
	if err != nil {
		return &region{}, err
	}
	return s.addRegion(&region{Range: shim.Range{Address: reply.Address, Size: size}}), nil
}

func (s *server) malloc(a arguments) error {
	if a[0] == 0 {
		return errInvalidValue
	}
	r, err := s.allocate(a[1])
	return cmp.Or(put(s, a[0], r.Address), err)
}

func (s *server) allocatePitched(width, height, depth uint64) (address, pitch uint64, err error) {
	pitch = product(width/pitchAlignment+min(width%pitchAlignment, 1), pitchAlignment)
	r, err := s.allocate(product(pitch, height, depth))
	return r.Address, pitch, err
}

func (s *server) mallocManaged(a arguments) error {
	const attachGlobal, attachHost = 1, 2
	if flags := uint32(a[2]); a[0] == 0 || flags != attachGlobal && flags != attachHost {
		return errInvalidValue
	}
	r, err := s.allocate(a[1])
	if err == nil && r.Size > 0 {
		err = s.manage(r)
	}
	return cmp.Or(put(s, a[0], r.Address), err)
}

// manage makes device memory managed.
func (s *server) manage(r *region) error {
	r.kind = managedMemory
	s.expose(r)
	return s.link.Map(r.Address, r.Size)
}

// mallocInStream allocates at once, which is never too late. In a capture, the memory then stays with the graph.
func (s *server) mallocInStream(a arguments) error {
	in, err := s.stream(a[2])
	if err != nil || a[0] == 0 {
		return cmp.Or(err, error(errInvalidValue))
	}
	r, err := s.allocate(a[1])
	if in.capture != nil {
		r.owner = ofGraph
	}
	return cmp.Or(put(s, a[0], r.Address), err)
}

func (s *server) memoryInfo(a arguments) error {
	total, err := s.property(command.MemoryBytes)
	if err != nil {
		return err
	}
	reply, err := s.do(&command.Command{Op: command.MemoryInfo})
	return cmp.Or(err, offer(s, a[0], reply.Size+s.pinnedBytes), offer(s, a[1], uint64(total)))
}
