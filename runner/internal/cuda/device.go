package cuda

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
)

// loadedVersion finds which of the shim's names a process has loaded, since structs differ between them.
func loadedVersion(process uint32) int {
	mappings, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", process)) // without it, the calls that care say so
	for _, version := range runtimeVersions() {
		if strings.Contains(string(mappings), "/"+libraryName(version)) {
			return version
		}
	}
	return 0
}

func checkDevice(ordinal uint64) error {
	if uint32(ordinal) != 0 {
		return errInvalidDevice
	}
	return nil
}

func (s *server) runtimeVersion(a arguments) (order, error) { return s.giving32(a[0], 1000*s.version) }

func (s *server) synchronize(arguments) (order, error) {
	return s.simply(&command.Command{Op: command.Sync})
}

// reset frees all that the program has allocated. Module variables keep their values.
func (s *server) reset(a arguments) (order, error) {
	for _, address := range slices.Sorted(maps.Keys(s.allocated)) {
		if _, err := s.free(&[10]uint64{address}); err != nil {
			return order{}, err
		}
	}
	return s.synchronize(a)
}

// property is a device attribute, and its place in cudaDeviceProp.
type property struct {
	attribute uint32 // a cudaDeviceAttr, or 0 if there is none
	offset    [2]int // for CUDA 12 and 13, or 0 if it has no field
	bytes     int
	value     int
}

func propertiesOf(p *command.Properties) []property {
	const staticShared = 48 << 10
	same := func(offset int) [2]int { return [2]int{offset, offset} }
	return []property{
		{0, same(288), 8, p.MemoryBytes},
		{8, same(296), 8, min(p.SharedPerBlock, staticShared)},
		{12, same(304), 4, p.RegistersPerBlock},
		{10, same(308), 4, 32},
		{11, same(312), 8, math.MaxInt32},
		{1, same(320), 4, 1024},
		{2, same(324), 4, 1024}, {3, same(328), 4, 1024}, {4, same(332), 4, 64},
		{5, same(336), 4, math.MaxInt32}, {6, same(340), 4, 65535}, {7, same(344), 4, 65535},
		{13, [2]int{348, 0}, 4, p.ClockKHz},
		{9, same(352), 8, 64 << 10},
		{75, same(360), 4, p.ComputeCapability / 10}, {76, same(364), 4, p.ComputeCapability % 10},
		{14, same(368), 8, 512},
		{16, [2]int{388, 384}, 4, p.Cores},
		{20, same(0), 4, 0}, // the default compute mode
		{31, [2]int{576, 560}, 4, 1},
		{41, [2]int{604, 588}, 4, 1},
		{36, [2]int{608, 0}, 4, p.MemoryClockKHz},
		{37, [2]int{612, 592}, 4, p.MemoryBusBits},
		{38, [2]int{616, 596}, 4, p.L2Bytes},
		{39, [2]int{624, 604}, 4, p.ThreadsPerCore},
		{81, [2]int{640, 624}, 8, p.SharedPerCore},
		{82, [2]int{648, 632}, 4, p.RegistersPerCore},
		{97, [2]int{696, 672}, 8, p.SharedPerBlock},
		{106, [2]int{712, 688}, 4, p.BlocksPerCore},
		{111, [2]int{720, 696}, 8, p.SharedReserved},
	}
}

func (s *server) describe(ordinal uint64) (*command.Properties, error) {
	if err := checkDevice(ordinal); err != nil {
		return nil, err
	}
	reply, err := s.do(&command.Command{Op: command.Describe})
	return reply.Properties, err
}

// deviceProperties leaves at zero the fields for features that warpsim does not have.
func (s *server) deviceProperties(a arguments) (order, error) {
	layout := slices.Index(runtimeVersions(), s.version)
	if layout < 0 {
		return order{}, s.unsupported("cudaGetDeviceProperties without /proc, which tells the runtime's version,")
	}
	p, err := s.describe(a[1])
	if err != nil {
		return order{}, err
	}
	const nameBytes = 256
	record := make([]byte, [...]int{1032, 1008}[layout])
	copy(record[:nameBytes-1], p.Name)
	for _, f := range propertiesOf(p) {
		if offset := f.offset[layout]; offset != 0 {
			copy(record[offset:], binary.LittleEndian.AppendUint64(nil, uint64(f.value))[:f.bytes])
		}
	}
	return s.giving(a[0], record)
}

func (s *server) deviceAttribute(a arguments) (order, error) {
	p, err := s.describe(a[2])
	if err != nil {
		return order{}, err
	}
	for _, f := range propertiesOf(p) {
		if f.attribute == uint32(a[1]) && f.attribute != 0 {
			return s.giving32(a[0], f.value)
		}
	}
	return order{}, s.unsupported(fmt.Sprintf("cudaDeviceGetAttribute of attribute %d", uint32(a[1])))
}
