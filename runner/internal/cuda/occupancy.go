package cuda

import (
	"cmp"
	"sort"

	"github.com/warpsim/warpsim/runner/internal/command"
)

func occupancyCalls() calls {
	return calls{
		`cudaOccupancyMaxActiveBlocksPerMultiprocessor cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
		cuOccupancyMaxActiveBlocksPerMultiprocessor cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags`: ofKernel(1, (*server).activeBlocks),
		"cudaOccupancyAvailableDynamicSMemPerBlock cuOccupancyAvailableDynamicSMemPerBlock": ofKernel(1, (*server).availableShared),
		"cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags":        ofKernel(2, (*server).bestBlockSize),
	}
}

// occupancy is how many blocks a core holds, by the same rules by which the model dispatches them.
func (s *server) occupancy(k *kernel, threads int, dynamicShared uint64) (int, error) {
	if threads > k.resources.MaxThreads || dynamicShared > uint64(k.mostDynamicShared()) {
		return 0, nil
	}
	reply, err := s.do(&command.Command{Op: command.Occupancy, Launch: k.launch(shape{Block: [3]uint32{uint32(threads), 1, 1}, Shared: dynamicShared})})
	return int(reply.Size), err
}

func (s *server) activeBlocks(k *kernel, a arguments) error {
	if int32(a[2]) <= 0 {
		return errInvalidValue
	}
	blocks, err := s.occupancy(k, int(int32(a[2])), a[3])
	return cmp.Or(err, s.put32(a[0], blocks))
}

func (s *server) availableShared(k *kernel, a arguments) (err error) {
	wanted, threads := int(int32(a[2])), int(int32(a[3]))
	if wanted <= 0 || threads <= 0 {
		return errInvalidValue
	}
	tooMuch := sort.Search(k.mostDynamicShared()+1, func(shared int) bool {
		blocks, failure := s.occupancy(k, threads, uint64(shared))
		err = cmp.Or(err, failure)
		return blocks < wanted
	})
	if err != nil || tooMuch == 0 {
		return cmp.Or(err, error(errInvalidValue))
	}
	return put(s, a[0], uint64(tooMuch-1))
}

// bestBlockSize finds the largest block that keeps the most threads on a core.
func (s *server) bestBlockSize(k *kernel, a arguments) error {
	if a[3] != 0 {
		return s.unsupported("with a function for shared memory")
	}
	var bestThreads, bestBlocks int
	for threads := min(cmp.Or(int(int32(a[5])), k.resources.MaxThreads), k.resources.MaxThreads); threads > 0; threads = lessByAWarp(threads) {
		blocks, err := s.occupancy(k, threads, a[4])
		if err != nil {
			return err
		}
		if threads*blocks > bestThreads*bestBlocks {
			bestThreads, bestBlocks = threads, blocks
		}
	}
	cores, err := s.property(command.Cores)
	return cmp.Or(err, s.put32(a[0], bestBlocks*cores), s.put32(a[1], bestThreads))
}

// lessByAWarp is the next lower whole number of warps, in threads.
func lessByAWarp(threads int) int { return (threads - 1) / warpSize * warpSize }
