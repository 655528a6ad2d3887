// Package standintest lets tests call the stand-in libraries on a simulated GPU, with no program.
package standintest

import (
	"cmp"
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/sim"
)

// Host is a standin.Host that runs each launch at once. The program's memory is a slice.
type Host struct {
	Device *sim.Device
	// Launched has the statistics of the launches so far.
	Launched []sim.KernelStats
	// Described is what the libraries are told, which a test may change.
	Described standin.GPU

	t          testing.TB
	properties *command.Properties
	memory     []byte
	modules    map[string]int
	sources    []string
}

// New returns a host with a preset's GPU. Any warning, such as one of an access outside an allocation, fails the test.
func New(tb testing.TB, preset string, timed bool) *Host {
	tb.Helper()
	h := &Host{t: tb, memory: make([]byte, 8), modules: map[string]int{}}
	gpu, _, err := gpuconfig.Load(preset, nil)
	h.must(err)
	h.Device, err = sim.New(gpu, sim.Options{Timed: timed, Warn: func(message string) { tb.Error(message) }})
	h.must(err)
	tb.Cleanup(func() { h.must(h.Device.Close()) })
	p := command.PropertiesOf(gpu)
	h.properties, h.Described = p, standin.GPU{Capability: p.ComputeCapability, SMs: p.Cores, SharedPerBlock: p.SharedPerBlock}
	return h
}

func (h *Host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Call calls a function with integers, pointers and floats, and returns its result.
func (h *Host) Call(library *standin.Library, name string, args ...any) (uint64, error) {
	var record standin.Record
	copy(record.Name[:], name)
	integers, reals := record.Integers[:0], record.Reals[:0]
	for _, arg := range args {
		switch arg := arg.(type) {
		case float32:
			reals = append(reals, uint64(math.Float32bits(arg)))
		case float64:
			reals = append(reals, math.Float64bits(arg))
		default:
			integers = append(integers, integer(arg))
		}
	}
	return library.Answer(standin.NewCall(h, &record))
}

// Must is Call for one that has to succeed.
func (h *Host) Must(library *standin.Library, name string, args ...any) {
	h.t.Helper()
	if _, err := h.Call(library, name, args...); err != nil {
		h.t.Fatalf("%s%v: %v", name, args, err)
	}
}

// Make calls a function whose first argument is where to put a handle, and returns that.
func (h *Host) Make(library *standin.Library, name string, args ...any) uint64 {
	h.t.Helper()
	place := h.InProgram(uint64(0))
	h.Must(library, name, append([]any{place}, args...)...)
	return Fetch[uint64](h, place, 1)[0]
}

func (h *Host) encode(value any) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	h.must(err)
	return data
}

// InProgram puts a value in the program's memory.
func (h *Host) InProgram(value any) uint64 {
	h.memory = append(h.memory, make([]byte, -len(h.memory)&7)...)
	address := len(h.memory)
	h.memory = append(h.memory, h.encode(value)...)
	return uint64(address)
}

// OnDevice puts a value in the device's memory.
func (h *Host) OnDevice(value any) uint64 {
	address, err := h.Upload(h.encode(value), 1)
	h.must(err)
	return address
}

// Fetch reads values from either memory.
func Fetch[T any](h *Host, address uint64, count int) []T {
	values := make([]T, count)
	data := make([]byte, binary.Size(values))
	h.must(h.Read(address, data))
	_, err := binary.Decode(data, binary.LittleEndian, values)
	h.must(err)
	return values
}

func (h *Host) Read(address uint64, into []byte) error {
	if address >= sim.MemoryBase {
		return h.Device.Read(address, into)
	}
	copy(into, h.memory[address:][:len(into)])
	return nil
}

func (h *Host) Write(address uint64, data []byte) error {
	if address >= sim.MemoryBase {
		return h.Device.Write(address, data)
	}
	copy(h.memory[address:][:len(data)], data)
	return nil
}

// New is a part of standin.Host, as are the methods that follow.
func (h *Host) New(size int) (uint64, error) { return h.InProgram(make([]byte, size)), nil }

// Delete leaves the memory as it is.
func (h *Host) Delete(uint64) error { return nil }

// Keep makes a new copy each time.
func (h *Host) Keep(text string) (uint64, error) { return h.InProgram(append([]byte(text), 0)), nil }

// Warn only logs, since a stand-in's warnings are no faults.
func (h *Host) Warn(message string) { h.t.Log(message) }

// GPU returns Described.
func (h *Host) GPU() (standin.GPU, error) { return h.Described, nil }

// Describe returns the preset's properties.
func (h *Host) Describe() (*command.Properties, error) { return h.properties, nil }

// ToolkitVersion is CUDA 12.4.
func (h *Host) ToolkitVersion() (int, error) { return 12040, nil }

// FreeMemory is what has not been allocated.
func (h *Host) FreeMemory() (int, error) {
	return h.properties.MemoryBytes - int(h.Device.Allocated()), nil
}

// Upload allocates.
func (h *Host) Upload(data []byte, size int) (uint64, error) {
	address, err := h.Device.Allocate(uint64(max(size, len(data))), "")
	if err != nil || len(data) == 0 {
		return address, err
	}
	return address, h.Device.Write(address, data)
}

// Free frees.
func (h *Host) Free(address uint64) error { return h.Device.Free(address) }

// Scratch is new each time, so that an access beyond it is noticed, and is full of NaNs.
func (h *Host) Scratch(_ standin.Stream, size int) (uint64, error) {
	address, err := h.Upload(nil, size)
	return address, cmp.Or(err, h.Device.Fill(address, uint64(size), 0xff))
}

// Copy copies at once.
func (h *Host) Copy(c standin.Copy) error {
	row := make([]byte, c.Width)
	for i := range c.Rows {
		h.must(h.Read(c.From+uint64(i*c.FromPitch), row))
		h.must(h.Write(c.To+uint64(i*c.ToPitch), row))
	}
	return nil
}

// Launch runs a kernel to its end.
func (h *Host) Launch(_ standin.Stream, l *standin.Launch) error {
	module, loaded := h.modules[l.Key()]
	if !loaded {
		var err error
		h.sources = append(h.sources, l.PTX(h.Described.Capability))
		module, err = h.Device.LoadModule(l.Symbol(), h.sources[len(h.sources)-1])
		h.must(err)
		h.modules[l.Key()] = module
	}
	_, err := h.Device.Launch(&sim.Launch{
		Module: module, Symbol: l.Symbol(), Grid: [3]uint32{uint32(l.Grid[0]), uint32(l.Grid[1]), uint32(l.Grid[2])},
		Block: [3]uint32{uint32(l.Threads), 1, 1}, DynamicShared: l.Shared, Params: l.Args.Bytes(),
	})
	for err == nil && !h.Device.Done() {
		_, err = h.Device.Advance(nil)
	}
	h.Launched = append(h.Launched, h.Device.TakeFinished()...)
	return err
}

// Assemble gives every so many of the kernels so far to ptxas, if WARPSIM_TEST_NVCC names a toolkit.
// The simulator takes some PTX that a GPU would not, and these kernels are to be like a real library's.
func (h *Host) Assemble(every int) {
	h.t.Helper()
	toolkits := filepath.SplitList(os.Getenv("WARPSIM_TEST_NVCC"))
	if len(toolkits) == 0 || testing.Short() {
		return
	}
	source := filepath.Join(h.t.TempDir(), "kernel.ptx")
	for i := 0; i < len(h.sources); i += every {
		h.must(os.WriteFile(source, []byte(h.sources[i]), 0o600))
		target := regexp.MustCompile(`sm_\w+`).FindString(h.sources[i])
		ptxas := exec.Command(filepath.Join(filepath.Dir(toolkits[0]), "ptxas"), "-O0", "-arch="+target, source, "-o", os.DevNull)
		if output, err := ptxas.CombinedOutput(); err != nil {
			h.t.Errorf("ptxas refuses a kernel: %v\n%.600s\n%.300s", err, output, h.sources[i])
		}
	}
}
