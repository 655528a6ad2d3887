package libraries

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/modules"
	"github.com/warpsim/warpsim/runner/internal/standin"
)

// host is standin.Host, which says what each method is for.
type host struct{ *Libraries }

// translate turns a status of the runtime into one of the libraries.
func translate(err error) error {
	code, isStatus := errors.AsType[api.Status](err)
	if !isStatus {
		return err
	}
	if code == api.ErrMemoryAllocation {
		return standin.ErrMemory
	}
	name, _ := code.Words(false)
	return fmt.Errorf("%w, with %s", standin.ErrExecution, name)
}

// checkReachable refuses what would crash the program, as a device pointer does where the pointer mode is the host's.
func (h host) checkReachable(address uint64) error {
	if command.IsDeviceAddress(address) && !h.memory.RegionAt(address).IsShared() {
		return standin.Invalid("%#x is on the device, and it needs a pointer to the host's memory there", address)
	}
	return nil
}

func (h host) Read(address uint64, into []byte) error {
	if err := h.checkReachable(address); err != nil {
		return err
	}
	return h.caller.Link.Read(address, into)
}

func (h host) Write(address uint64, data []byte) error {
	if err := h.checkReachable(address); err != nil {
		return err
	}
	return h.caller.Link.Write(address, data)
}

func (h host) New(size int) (uint64, error) {
	address, err := h.caller.Link.Allocate(uint64(size))
	if err == nil && address == 0 {
		err = standin.ErrMemory
	}
	return address, err
}

func (h host) Delete(address uint64) error { return h.caller.Link.Free(address) }

func (h host) Warn(message string) { h.gpu.Warn(message) }

func (h host) Keep(text string) (uint64, error) {
	address, err := h.caller.Keep(text)
	return address, translate(err)
}

func (h host) GPU() (standin.GPU, error) {
	capability, capabilityErr := h.gpu.Property(command.ComputeCapability)
	if capabilityErr != nil {
		return standin.GPU{}, translate(capabilityErr)
	}
	sms, err := h.gpu.Property(command.Cores)
	if err != nil {
		return standin.GPU{}, translate(err)
	}
	shared, err := h.gpu.Property(command.SharedPerBlock)
	return standin.GPU{Capability: capability, SMs: sms, SharedPerBlock: shared}, translate(err)
}

func (h host) Describe() (*command.Properties, error) {
	reply, err := h.gpu.Do(&command.Command{Op: command.Describe})
	return reply.Properties, translate(err)
}

func (h host) ToolkitVersion() (int, error) {
	version, err := h.modules.LibraryVersion()
	return version, translate(err)
}

func (h host) FreeMemory() (int, error) {
	free, err := h.memory.FreeBytes()
	return int(free), translate(err)
}

func (h host) allocate(size int) (*memory.Region, error) {
	r, err := h.memory.Allocate(uint64(max(size, 1)))
	r.Owner = memory.OfRuntime
	return r, translate(err)
}

func (h host) Upload(data []byte, size int) (uint64, error) {
	r, err := h.allocate(max(size, len(data)))
	if err != nil {
		return 0, err
	}
	address := r.Address
	for part := range slices.Chunk(data, command.MaxTransfer) {
		if err := h.gpu.Tell(&command.Command{Op: command.Write, Address: address, Bytes: part, Stream: h.streams.Aside.Stream}); err != nil {
			return 0, translate(err)
		}
		address += uint64(len(part))
	}
	return r.Address, nil
}

func (h host) Free(address uint64) error {
	r := h.memory.RegionAt(address)
	if r == nil || r.Address != address || r.Owner != memory.OfRuntime { // A reset has taken it.
		return nil
	}
	return translate(h.memory.Free(r))
}

// Scratch keeps memory that has become too small, since work that is queued or captured may use it.
// Each size is at least twice the last, which bounds the waste.
func (h host) Scratch(handle standin.Stream, size int) (uint64, error) {
	in, err := h.streams.Stream(uint64(handle))
	if err != nil {
		return 0, translate(err)
	}
	owner := scratchOwner{in, h.streams.Capturer.CaptureID(in)}
	old := cmp.Or(h.Scratches[owner], &memory.Region{})
	if int(old.Size) >= size {
		return old.Address, nil
	}
	hadActed := h.gpu.HasActed
	r, err := h.allocate(max(size, 2*int(old.Size)))
	h.gpu.HasActed = hadActed // A handler that is run again finds it here.
	if err != nil {
		return 0, err
	}
	h.Scratches[owner] = r
	return r.Address, nil
}

func (h host) Copy(c standin.Copy) error {
	in, err := h.streams.Stream(uint64(c.Stream))
	if err != nil {
		return translate(err)
	}
	to, from := memory.Box{Address: c.To, Pitch: uint64(c.ToPitch)}, memory.Box{Address: c.From, Pitch: uint64(c.FromPitch)}
	w, err := h.copier.Rows(to, from, memory.Rectangle(uint64(c.Width), uint64(c.Rows)))
	switch {
	case err != nil:
		return translate(err)
	case c.Waits:
		return translate(h.streams.RunNow(w, in))
	default:
		return translate(h.streams.Submit(w, in))
	}
}

func (h host) Launch(handle standin.Stream, l *standin.Launch) error {
	in, err := h.streams.Stream(uint64(handle))
	if err != nil {
		return translate(err)
	}
	k, err := h.kernelOf(l)
	if err != nil {
		return translate(err)
	}
	size := modules.Shape{
		Grid:  [3]uint32{uint32(l.Grid[0]), uint32(l.Grid[1]), uint32(l.Grid[2])},
		Block: [3]uint32{uint32(l.Threads), 1, 1}, Shared: uint64(l.Shared),
	}
	w, err := h.launcher.PrepareOwn(k, size, l.Args.Bytes())
	if err != nil {
		return translate(err)
	}
	return translate(h.streams.Submit(w, in))
}

// kernelOf generates a launch's kernel, the first time that it is needed.
func (h host) kernelOf(l *standin.Launch) (*modules.Kernel, error) {
	key := l.Key()
	if k := h.Kernels[key]; k != nil {
		return k, nil
	}
	capability, err := h.gpu.Property(command.ComputeCapability)
	if err != nil {
		return nil, err
	}
	k, err := h.modules.Generated(l.Symbol(), l.PTX(capability))
	if err == nil {
		h.Kernels[key] = k
	}
	return k, err
}
