package sim

import (
	"encoding/hex"
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/memory"
)

// Allocation is a range of device memory in use: an Address, a Size and perhaps a Name.
type Allocation = memory.Allocation

// MemoryBase is the lowest device address.
const MemoryBase = memory.Base

// Allocate returns the address of zeroed memory. The name, which may be empty, appears in messages.
func (d *Device) Allocate(size uint64, name string) (uint64, error) {
	a, err := d.memory.Allocate(size, 0, name)
	return a.Address, err
}

// Free releases an allocation.
func (d *Device) Free(address uint64) error {
	a := d.memory.Nearest(address)
	if a.Size == 0 || a.Address != address {
		return fmt.Errorf("%w: %#x is not the start of an allocation", ErrBadArgument, address)
	}
	d.history.Digest = d.memory.Fold(d.history.Digest, a)
	d.memory.Free(a)
	d.queue.forgetAllocations()
	return nil
}

// Allocated is the number of bytes in use.
func (d *Device) Allocated() uint64 { return d.memory.Used() }

// CheckRange reports a range that is not empty and not inside one allocation.
func (d *Device) CheckRange(address, size uint64) error {
	if size > 0 && !d.memory.Nearest(address).Holds(address, size) {
		return fmt.Errorf("%w: the %d bytes at %#x are not inside one allocation", ErrBadArgument, size, address)
	}
	return nil
}

// Write copies from the host.
func (d *Device) Write(address uint64, data []byte) error {
	size := uint64(len(data))
	if err := d.CheckRange(address, size); err != nil || size == 0 {
		return err
	}
	d.memory.Touch(address, size)
	copy(d.memory.Bytes(address, size), data)
	if d.timeline.engine != nil {
		d.timeline.engine.Copied(address, size)
	}
	return nil
}

// Read copies to the host.
func (d *Device) Read(address uint64, into []byte) error {
	size := uint64(len(into))
	if err := d.CheckRange(address, size); err != nil || size == 0 {
		return err
	}
	copy(into, d.memory.Bytes(address, size))
	return nil
}

// MemoryVersion returns a value that differs whenever the bytes of a range may, so that a copy
// of them can be kept fresh cheaply. The range has at most ChunkSize bytes.
func (d *Device) MemoryVersion(address, size uint64) (uint64, error) {
	if size > ChunkSize {
		return 0, fmt.Errorf("%w: a version is of at most %d bytes", ErrBadArgument, ChunkSize)
	}
	if err := d.CheckRange(address, size); err != nil || size == 0 {
		return 0, err
	}
	return uint64(d.memory.Version(address))<<32 | uint64(d.memory.Version(address+size-1)), nil
}

// Fill sets every byte of a range.
func (d *Device) Fill(address, size uint64, value byte) error {
	if err := d.CheckRange(address, size); err != nil {
		return err
	}
	d.memory.Fill(address, size, value)
	return nil
}

// Copy copies within the device.
func (d *Device) Copy(to, from, size uint64) error {
	if err := d.CheckRange(from, size); err != nil || size == 0 {
		return err
	}
	return d.Write(to, d.memory.Bytes(from, size))
}

// MemoryDigest is a hash of the bytes of every allocation: as they were when it was freed, or as they are now.
// It is empty once the device has been given a trace, which has no values.
func (d *Device) MemoryDigest() string {
	if d.history.ReplaysSASS {
		return ""
	}
	digest := d.history.Digest
	for _, a := range d.memory.Allocations() {
		digest = d.memory.Fold(digest, a)
	}
	return hex.EncodeToString(digest[:])
}
