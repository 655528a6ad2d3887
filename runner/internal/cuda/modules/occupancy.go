package modules

import (
	"cmp"
	"sort"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
)

// OccupancyCalls are those of the occupancy calculator.
func (m *Modules) OccupancyCalls() api.Calls {
	return api.Calls{
		`cudaOccupancyMaxActiveBlocksPerMultiprocessor cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
		cuOccupancyMaxActiveBlocksPerMultiprocessor cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags`: m.ofKernel(1, m.activeBlocks),
		"cudaOccupancyAvailableDynamicSMemPerBlock cuOccupancyAvailableDynamicSMemPerBlock": m.ofKernel(1, m.availableShared),
		"cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags":        m.ofKernel(2, m.bestBlockSize),
	}
}

// occupancy is how many blocks an SM holds, by the same rules by which the model dispatches them.
func (m *Modules) occupancy(k *Kernel, threads int, dynamicShared uint64) (int, error) {
	if threads > k.Resources.MaxThreads || dynamicShared > uint64(k.MostDynamicShared()) {
		return 0, nil
	}
	launch := m.Launch(k, Shape{Block: [3]uint32{uint32(threads), 1, 1}, Shared: dynamicShared})
	reply, err := m.gpu.Do(&command.Command{Op: command.Occupancy, Launch: launch})
	return int(reply.Size), err
}

func (m *Modules) activeBlocks(k *Kernel, a api.Args) error {
	threads := int(int32(a[2]))
	if threads <= 0 {
		return api.ErrInvalidValue
	}
	blocks, err := m.occupancy(k, threads, a[3])
	return cmp.Or(err, m.caller.Put32(a[0], blocks))
}

func (m *Modules) availableShared(k *Kernel, a api.Args) (err error) {
	wanted, threads := int(int32(a[2])), int(int32(a[3]))
	if wanted <= 0 || threads <= 0 {
		return api.ErrInvalidValue
	}
	tooMuch := sort.Search(k.MostDynamicShared()+1, func(shared int) bool {
		blocks, failure := m.occupancy(k, threads, uint64(shared))
		err = cmp.Or(err, failure)
		return blocks < wanted
	})
	if err != nil {
		return err
	}
	if tooMuch == 0 {
		return api.ErrInvalidValue
	}
	return api.Put(m.caller, a[0], uint64(tooMuch-1))
}

// bestBlockSize finds the largest block that keeps the most threads on an SM.
func (m *Modules) bestBlockSize(k *Kernel, a api.Args) error {
	if a[3] != 0 {
		return m.gpu.Unsupported("with a function for shared memory")
	}
	limit := min(cmp.Or(int(int32(a[5])), k.Resources.MaxThreads), k.Resources.MaxThreads)
	var bestThreads, bestBlocks int
	for threads := limit; threads > 0; threads = lessByAWarp(threads) {
		blocks, err := m.occupancy(k, threads, a[4])
		if err != nil {
			return err
		}
		if threads*blocks > bestThreads*bestBlocks {
			bestThreads, bestBlocks = threads, blocks
		}
	}
	cores, err := m.gpu.Property(command.Cores)
	return cmp.Or(err, m.caller.Put32(a[0], bestBlocks*cores), m.caller.Put32(a[1], bestThreads))
}

// lessByAWarp is the next lower whole number of warps, in threads.
func lessByAWarp(threads int) int { return (threads - 1) / WarpSize * WarpSize }
