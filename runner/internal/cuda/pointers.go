package cuda

import "encoding/binary"

// longestList is far more than a program means to pass.
const longestList = 1 << 24

// read returns a value of fixed size from the program's memory. A struct must spell out its padding.
func read[T any](s *server, pointer uint64) (value T, err error) {
	values, err := readList[T](s, pointer, 1)
	if err != nil {
		return value, err
	}
	return values[0], nil
}

func readList[T any](s *server, pointer, count uint64) ([]T, error) {
	if count == 0 {
		return nil, nil
	}
	if pointer == 0 || count > longestList {
		return nil, errInvalidValue
	}
	values := make([]T, count)
	bytes := make([]byte, binary.Size(values))
	if err := s.link.Read(pointer, bytes); err != nil {
		return nil, err
	}
	_, err := binary.Decode(bytes, binary.LittleEndian, values)
	return values, err
}

// put gives a result of fixed size through a pointer, when the call returns.
func put[T any](s *server, pointer uint64, value T) error {
	if pointer == 0 {
		return errInvalidValue
	}
	bytes, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		return err
	}
	return s.link.Put(pointer, bytes)
}

// offer is put for a result that the program may decline with a null pointer.
func offer[T any](s *server, pointer uint64, value T) error {
	if pointer == 0 {
		return nil
	}
	return put(s, pointer, value)
}

func (s *server) put32(pointer uint64, value int) error { return put(s, pointer, int32(value)) }

// putText fills a buffer of the program's, as far as it goes.
func (s *server) putText(pointer uint64, size int32, text string) error {
	if size <= 0 {
		return errInvalidValue
	}
	return put(s, pointer, append([]byte(text[:min(len(text), int(size)-1)]), 0))
}

// keep copies bytes to the program's heap for good, and returns their address.
func (s *server) keep(bytes string) (uint64, error) {
	if address := s.texts[bytes]; address != 0 {
		return address, nil
	}
	address, err := s.link.Allocate(uint64(len(bytes)) + 1)
	if err != nil {
		return 0, err
	}
	if address == 0 {
		return 0, errMemoryAllocation
	}
	s.texts[bytes] = address
	return address, s.link.Write(address, append([]byte(bytes), 0))
}

// putKept gives the program the address of a copy of some bytes.
func (s *server) putKept(pointer uint64, bytes string) error {
	address, err := s.keep(bytes)
	if err != nil {
		return err
	}
	return put(s, pointer, address)
}
