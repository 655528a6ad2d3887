package cuda

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

func deviceCalls() calls {
	return calls{
		"cudaGetDeviceCount cuDeviceGetCount":                                          giving(1),
		"cudaGetDevice cudaChooseDevice cudaDeviceGetByPCIBusId cuDeviceGetByPCIBusId": giving(0),
		"cuDeviceGet":                                            onDevice(1, giving(0)),
		"cudaSetDevice cudaInitDevice":                           onDevice(0, accept),
		"cudaSetValidDevices":                                    accept,
		"cudaDeviceCanAccessPeer cuDeviceCanAccessPeer":          onDevice(1, onDevice(2, giving(0))),
		"cudaDeviceEnablePeerAccess cudaDeviceDisablePeerAccess": func(*server, arguments) error { return errInvalidDevice },
		"cudaRuntimeGetVersion": func(s *server, a arguments) error {
			version, err := s.runtimeVersion()
			return cmp.Or(err, s.put32(a[0], version))
		},

		"cudaGetDeviceProperties cudaGetDeviceProperties_v2": onDevice(1, (*server).deviceProperties),
		"cudaDeviceGetAttribute cuDeviceGetAttribute":        onDevice(2, (*server).deviceAttribute),
		"cudaDeviceGetPCIBusId cuDeviceGetPCIBusId":          onDevice(2, func(s *server, a arguments) error { return s.putText(a[0], int32(a[1]), "0000:00:00.0") }),
		"cuDeviceGetName": onDevice(2, func(s *server, a arguments) error {
			reply, err := s.do(&command.Command{Op: command.Describe})
			if err != nil {
				return err
			}
			return s.putText(a[0], int32(a[1]), reply.Properties.Name)
		}),
		"cuDeviceGetUuid cuDeviceGetUuid_v2": onDevice(1, func(s *server, a arguments) error { return put(s, a[0], uuid()) }),
		"cuDeviceTotalMem_v2": onDevice(1, func(s *server, a arguments) error {
			size, err := s.property(command.MemoryBytes)
			return cmp.Or(err, put(s, a[0], uint64(size)))
		}),
		"cuDeviceComputeCapability": onDevice(2, func(s *server, a arguments) error {
			capability, err := s.property(command.ComputeCapability)
			return cmp.Or(err, s.put32(a[0], capability/10), s.put32(a[1], capability%10))
		}),
	}
}

// onDevice is for a call that names a device in one of its arguments.
func onDevice(place int, handle handler) handler {
	return func(s *server, a arguments) error {
		if uint32(a[place]) != 0 {
			return errInvalidDevice
		}
		return handle(s, a)
	}
}

func uuid() []byte {
	sum := sha256.Sum256([]byte("warpsim"))
	return sum[:16]
}

// property asks the device only once, and for no more than is needed, so that a recording suits as many GPUs as it can.
func (s *server) property(name command.Property) (int, error) {
	if value, known := s.properties[name]; known {
		return value, nil
	}
	reply, err := s.do(&command.Command{Op: command.Attribute, Name: string(name)})
	if err == nil {
		s.properties[name] = int(reply.Size)
	}
	return int(reply.Size), err
}

func (s *server) deviceProperties(a arguments) error {
	const nameBytes = 256
	reply, err := s.do(&command.Command{Op: command.Describe})
	if err != nil {
		return err
	}
	layout := slices.Index(shim.RuntimeVersions(), int(s.call.Version))
	record := make([]byte, [...]int{1032, 1008}[layout])
	copy(record[:nameBytes-1], reply.Properties.Name)
	copy(record[nameBytes:], uuid())
	for _, f := range attributes() {
		value, err := f.value(reply.Properties.Value)
		if err != nil {
			return err
		}
		if offset := f.offsets[layout]; offset != 0 {
			copy(record[offset:], binary.LittleEndian.AppendUint64(nil, uint64(value))[:f.bytes])
		}
	}
	return put(s, a[0], record)
}

func (s *server) deviceAttribute(a arguments) error {
	number := uint32(a[1])
	if number == 0 || number > lastAttribute {
		return errInvalidValue
	}
	for _, f := range attributes() {
		if f.number == number {
			value, err := f.value(s.property)
			return cmp.Or(err, s.put32(a[0], value))
		}
	}
	return s.put32(a[0], 0)
}

// journalledTime returns the time that the program is to be told, given the real one.
func journalledTime(seconds uint64, do func(*command.Command) (command.Reply, error)) (uint64, error) {
	reply, err := do(&command.Command{Op: command.HostTime, Nanoseconds: int64(seconds) * int64(time.Second)})
	if err != nil {
		return seconds, withoutStatus(err)
	}
	return uint64(reply.Nanoseconds / int64(time.Second)), nil
}
