package device

import (
	"math"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/modules"
)

const (
	// lastAttribute is the highest cudaDeviceAttr. Those that are not listed are features that warpsim lacks, and are 0.
	// Among them is concurrentManagedAccess, since a running kernel does not see what the host writes.
	lastAttribute = 148
)

// attribute is a device attribute, and its field in cudaDeviceProp.
type attribute struct {
	number  uint32 // a cudaDeviceAttr, or 0 if there is none
	offsets [2]int // for CUDA 12 and 13, or 0 if it has no field
	bytes   int
	value   source
}

// source computes an attribute, given a way to learn the GPU's properties.
type source func(ask func(command.Property) (int, error)) (int, error)

func fixed(value int) source {
	return func(func(command.Property) (int, error)) (int, error) { return value, nil }
}

func derived(name command.Property, derive func(int) int) source {
	return func(ask func(command.Property) (int, error)) (int, error) {
		value, err := ask(name)
		return derive(value), err
	}
}

func from(name command.Property) source { return derived(name, func(n int) int { return n }) }

func attributes() []attribute {
	type at = [2]int
	const largestAccessWindow = 128<<20 - 4096
	yes := fixed(1)
	sinceHopper := derived(command.ComputeCapability, func(n int) int { return min(n/90, 1) })
	list := []attribute{
		{0, at{288, 288}, 8, from(command.MemoryBytes)},
		{8, at{296, 296}, 8, derived(command.SharedPerBlock, func(n int) int { return min(n, modules.PlainShared) })},
		{12, at{304, 304}, 4, from(command.RegistersPerBlock)},
		{10, at{308, 308}, 4, fixed(modules.WarpSize)},
		{11, at{312, 312}, 8, fixed(math.MaxInt32)}, // memPitch
		{1, at{320, 320}, 4, fixed(1024)},           // maxThreadsPerBlock
		{13, at{348, 0}, 4, from(command.ClockKHz)},
		{9, at{352, 352}, 8, fixed(64 << 10)}, // totalConstMem
		{75, at{360, 360}, 4, derived(command.ComputeCapability, func(n int) int { return n / 10 })},
		{76, at{364, 364}, 4, derived(command.ComputeCapability, func(n int) int { return n % 10 })},
		{14, at{368, 368}, 8, fixed(memory.PitchAlignment)}, // textureAlignment
		{51, at{376, 376}, 8, fixed(32)},                    // texturePitchAlignment
		{15, at{384, 0}, 4, yes},                            // deviceOverlap
		{16, at{388, 384}, 4, from(command.Cores)},
		{19, at{400, 392}, 4, yes},                          // canMapHostMemory
		{30, at{568, 552}, 8, fixed(memory.PitchAlignment)}, // surfaceAlignment
		{31, at{576, 560}, 4, yes},                          // concurrentKernels
		{40, at{600, 584}, 4, fixed(2)},                     // asyncEngineCount
		{41, at{604, 588}, 4, yes},                          // unifiedAddressing
		{36, at{608, 0}, 4, from(command.MemoryClockKHz)},
		{37, at{612, 592}, 4, from(command.MemoryBusBits)},
		{38, at{616, 596}, 4, from(command.L2Bytes)},
		{39, at{624, 604}, 4, from(command.ThreadsPerCore)},
		{108, at{620, 600}, 4, from(command.PersistingL2Bytes)},
		{109, at{716, 692}, 4, derived(command.PersistingL2Bytes, func(n int) int { return min(n, 1) * largestAccessWindow })},
		{78, at{628, 608}, 4, yes}, // streamPrioritiesSupported
		{79, at{632, 612}, 4, yes}, // globalL1CacheSupported
		{80, at{636, 616}, 4, yes}, // localL1CacheSupported
		{81, at{640, 624}, 8, from(command.SharedPerCore)},
		{82, at{648, 632}, 4, from(command.RegistersPerCore)},
		{83, at{652, 636}, 4, yes}, // managedMemory
		{87, at{668, 0}, 4, from(command.DoubleRatio)},
		{95, at{688, 668}, 4, yes}, // cooperativeLaunch
		{97, at{696, 672}, 8, from(command.SharedPerBlock)},
		{106, at{712, 688}, 4, from(command.BlocksPerCore)},
		{111, at{720, 696}, 8, from(command.SharedReserved)},
		{99, at{728, 704}, 4, yes},          // hostRegisterSupported
		{102, at{}, 4, yes},                 // virtual memory management
		{103, at{}, 4, yes},                 // its handles can be file descriptors
		{119, at{760, 736}, 4, yes},         // and so can those of pools
		{125, at{768, 744}, 4, yes},         // ipcEventSupported
		{115, at{744, 720}, 4, yes},         // memoryPoolsSupported
		{120, at{772, 748}, 4, sinceHopper}, // clusterLaunch
		{127, at{}, 4, sinceHopper},         // tensor maps
	}
	// Arrays of sizes that are the same from compute capability 6.0 on, as the programming guide lists them.
	for _, array := range []struct {
		offsets at
		numbers []uint32
		values  []int
	}{
		{at{324, 324}, []uint32{2, 3, 4}, []int{1024, 1024, 64}},                                           // maxThreadsDim
		{at{336, 336}, []uint32{5, 6, 7}, []int{math.MaxInt32, 65535, 65535}},                              // maxGridSize
		{at{408, 396}, []uint32{21}, []int{131072}},                                                        // maxTexture1D
		{at{416, 0}, []uint32{69}, []int{1 << 28}},                                                         // maxTexture1DLinear
		{at{420, 404}, []uint32{22, 23}, []int{131072, 65536}},                                             // maxTexture2D
		{at{436, 420}, []uint32{70, 71, 72}, []int{131072, 65000, 2097120}},                                // maxTexture2DLinear
		{at{448, 432}, []uint32{45, 46}, []int{32768, 32768}},                                              // maxTexture2DGather
		{at{456, 440}, []uint32{24, 25, 26, 47, 48, 49}, []int{16384, 16384, 16384, 8192, 8192, 32768}},    // maxTexture3D, and Alt
		{at{480, 464}, []uint32{52, 42, 43}, []int{32768, 32768, 2048}},                                    // maxTextureCubemap, and 1DLayered
		{at{492, 476}, []uint32{27, 28, 29, 53, 54}, []int{32768, 32768, 2048, 32768, 2046}},               // maxTexture2DLayered, and CubemapLayered
		{at{512, 496}, []uint32{55, 56, 57, 58, 59, 60}, []int{32768, 131072, 65536, 16384, 16384, 16384}}, // maxSurface1D, 2D and 3D
		{at{536, 520}, []uint32{61, 62, 63, 64, 65}, []int{32768, 2048, 32768, 32768, 2048}},               // maxSurface1DLayered, and 2DLayered
		{at{556, 540}, []uint32{66, 67, 68}, []int{32768, 32768, 2046}},                                    // maxSurfaceCubemap, and CubemapLayered
	} {
		for i, number := range array.numbers {
			list = append(list, attribute{number, at{array.offsets[0] + 4*i, array.offsets[1] + 4*i}, 4, fixed(array.values[i])})
		}
	}
	return list
}
