package cuda

import (
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

func (s *server) malloc(a arguments) (order, error) {
	if a[0] == 0 || a[1] == 0 {
		return s.giving64(a[0], 0)
	}
	reply, err := s.do(&command.Command{Op: command.Allocate, Size: a[1]})
	if err != nil {
		return order{}, err
	}
	s.allocated[reply.Address] = true
	return s.giving64(a[0], reply.Address)
}

func (s *server) free(a arguments) (order, error) {
	if a[0] == 0 {
		return order{}, nil
	}
	delete(s.allocated, a[0])
	return s.simply(&command.Command{Op: command.Free, Address: a[0]})
}

// mallocHost gives ordinary memory: copies take no simulated time, so pinning would change nothing.
func (s *server) mallocHost(a arguments) (order, error) {
	if a[0] == 0 {
		return order{}, errInvalidValue
	}
	return order{action: actReturnAllocated, address: a[0], size: a[1], result: uint64(errMemoryAllocation)}, nil
}

func (s *server) hostAlloc(a arguments) (order, error) {
	const mapped = 2
	if a[2]&mapped != 0 {
		return order{}, s.unsupported("cudaHostAlloc with cudaHostAllocMapped")
	}
	return s.mallocHost(a)
}

func (*server) freeHost(a arguments) (order, error) {
	return order{action: actReturnFreed, address: a[0]}, nil
}

func (s *server) memoryInfo(a arguments) (order, error) {
	p, err := s.describe(0)
	if err != nil {
		return order{}, err
	}
	reply, err := s.do(&command.Command{Op: command.MemoryInfo})
	if err != nil {
		return order{}, err
	}
	first, err := s.giving64(a[0], reply.Size)
	if first.action = actWrite; err == nil {
		err = s.link.ask(first)
	}
	if err != nil {
		return order{}, err
	}
	return s.giving64(a[1], uint64(p.MemoryBytes))
}

func (s *server) memset(a arguments) (order, error) {
	stream, err := s.stream(a[3])
	if err != nil {
		return order{}, err
	}
	return s.simply(&command.Command{Op: command.Fill, Address: a[0], Value: byte(a[1]), Size: a[2], Stream: stream})
}

// memcpy goes by where the pointers are, as CUDA does with unified addressing, and only checks the stated direction.
func (s *server) memcpy(a arguments) (order, error) {
	const hostToDevice, deviceToHost, deviceToDevice, inferred = 1, 2, 3, 4
	to, from, size, kind := a[0], a[1], a[2], uint32(a[3])
	toDevice, fromDevice := command.IsDeviceAddress(to), command.IsDeviceAddress(from)
	stream, err := s.stream(a[4])
	switch {
	case err != nil || size == 0:
		return order{}, err
	case kind > inferred:
		return order{}, errInvalidMemcpyDirection
	case to == 0, from == 0, !toDevice && (kind == hostToDevice || kind == deviceToDevice), !fromDevice && (kind == deviceToHost || kind == deviceToDevice):
		s.device.Warn("a cudaMemcpy returns cudaErrorInvalidValue: a pointer is null, or is not a device pointer where it should be")
		return order{}, errInvalidValue
	case toDevice && fromDevice:
		return s.simply(&command.Command{Op: command.Copy, Address: to, From: from, Size: size, Stream: stream})
	}
	for done := uint64(0); done < size; done += windowBytes {
		if err := s.transfer(to+done, from+done, min(size-done, windowBytes), stream); err != nil {
			return order{}, err
		}
	}
	return order{}, nil
}

// transfer moves at most a window's worth, through the window.
func (s *server) transfer(to, from, size uint64, stream sim.Stream) (err error) {
	window := s.link.window[:size]
	if command.IsDeviceAddress(from) {
		_, err = s.do(&command.Command{Op: command.Read, Address: from, Size: size, Bytes: window, Stream: stream})
	} else {
		_, err = s.link.read(from, size)
	}
	switch {
	case err != nil:
	case command.IsDeviceAddress(to):
		_, err = s.do(&command.Command{Op: command.Write, Address: to, Bytes: window, Stream: stream})
	default:
		err = s.link.ask(order{action: actWrite, address: to, size: size})
	}
	return err
}

func (s *server) copyToSymbol(a arguments) (order, error) {
	address, err := s.variableAddress(a[0], a[3], a[2])
	if err != nil {
		return order{}, err
	}
	return s.memcpy(&[10]uint64{address, a[1], a[2], a[4], a[5]})
}

func (s *server) copyFromSymbol(a arguments) (order, error) {
	address, err := s.variableAddress(a[1], a[3], a[2])
	if err != nil {
		return order{}, err
	}
	return s.memcpy(&[10]uint64{a[0], address, a[2], a[4], a[5]})
}

func (s *server) symbolAddress(a arguments) (order, error) {
	address, err := s.variableAddress(a[1], 0, 0)
	if err != nil {
		return order{}, err
	}
	return s.giving64(a[0], address)
}
