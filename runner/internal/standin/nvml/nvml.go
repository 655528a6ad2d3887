// Package nvml stands in for NVML, as far as programs use it to find and describe their GPU.
// What only a physical board has, such as a temperature, is not supported.
package nvml

import (
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/standin"
)

// Identity is what CUDA's own calls say of the GPU and the driver, with which NVML must agree.
type Identity struct {
	UUID  [16]byte
	BusID string
	// DriverVersion is the newest CUDA that the driver supports, as in CUDA_VERSION.
	DriverVersion int
}

// theDevice is the nvmlDevice_t of the only GPU.
const theDevice = 0x6e766d6c

// driverRelease is that of the first driver for CUDA 13.0. Programs compare it with the least that they need.
const driverRelease = "580.65.06"

var errTooSmall = standin.NewStatus("its buffer is too small")

type functions = map[string]func(*standin.Call) error

// Library returns the stand-in.
func Library(id Identity) *standin.Library {
	all := functions{
		"nvmlErrorString":                func(c *standin.Call) error { return c.ReturnText(describeStatus(c.Enum())) },
		"nvmlSystemGetDriverVersion":     func(c *standin.Call) error { return putText(c, driverRelease) },
		"nvmlSystemGetNVMLVersion":       func(c *standin.Call) error { return putText(c, "13."+driverRelease) },
		"nvmlSystemGetCudaDriverVersion": func(c *standin.Call) error { return put32(c, id.DriverVersion) },
		"nvmlDeviceGetCount":             func(c *standin.Call) error { return put32(c, 1) },
		"nvmlDeviceGetHandleByIndex": func(c *standin.Call) error {
			c.Require(c.Enum() == 0, "there is only one GPU")
			return standin.Put(c, c.Pointer(), uint64(theDevice))
		},
	}
	for name := range strings.FieldsSeq("Init InitWithFlags Shutdown") {
		all["nvml"+name] = func(*standin.Call) error { return nil }
	}
	// A program has these names from the calls that describe the one GPU.
	for name := range strings.FieldsSeq("UUID PciBusId") {
		all["nvmlDeviceGetHandleBy"+name] = func(c *standin.Call) error {
			c.Require(c.Pointer() != 0, "its name is null")
			return standin.Put(c, c.Pointer(), uint64(theDevice))
		}
	}
	for name, query := range id.queries() {
		all["nvmlDeviceGet"+name] = ofDevice(query)
	}
	return &standin.Library{Prefix: "nvml", Functions: all, Codes: map[*standin.Status]uint64{
		standin.ErrValue: 2, standin.ErrHandle: 2, standin.ErrUnsupported: 3, errTooSmall: 7, standin.ErrExecution: 15, standin.ErrMemory: 20,
	}}
}

type query func(*standin.Call, *command.Properties) error

func ofDevice(answer query) func(*standin.Call) error {
	return func(c *standin.Call) error {
		if c.Pointer() != theDevice {
			return standin.ErrHandle
		}
		gpu, err := c.Describe()
		if err != nil {
			return err
		}
		return answer(c, gpu)
	}
}

func (id Identity) queries() map[string]query {
	zero := func(c *standin.Call, _ *command.Properties) error { return put32(c, 0) }
	off := func(c *standin.Call, _ *command.Properties) error { // both now and after a reset
		c.Fail(put32(c, 0))
		return put32(c, 0)
	}
	return map[string]query{
		"Index": zero, "MinorNumber": zero, "ComputeMode": zero, "MigMode": off, "EccMode": off,
		"Name": func(c *standin.Call, gpu *command.Properties) error { return putText(c, gpu.Name) },
		"UUID": func(c *standin.Call, _ *command.Properties) error {
			u := id.UUID
			return putText(c, fmt.Sprintf("GPU-%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:]))
		},
		"CudaComputeCapability": func(c *standin.Call, gpu *command.Properties) error {
			c.Fail(put32(c, gpu.ComputeCapability/10))
			return put32(c, gpu.ComputeCapability%10)
		},
		"MemoryBusWidth": func(c *standin.Call, gpu *command.Properties) error { return put32(c, gpu.MemoryBusBits) },
		"MemoryInfo":     putMemory,
		"ClockInfo":      putClock, "MaxClockInfo": putClock, "ApplicationsClock": putClock, "DefaultApplicationsClock": putClock,
		"PciInfo": id.putBus, "PciInfo_v3": id.putBus,
	}
}

func put32(c *standin.Call, value int) error { return standin.Put(c, c.Pointer(), int32(value)) }

// putText takes a buffer and its size.
func putText(c *standin.Call, text string) error {
	buffer, size := c.Pointer(), c.Enum()
	if size <= len(text) {
		return errTooSmall
	}
	return standin.Put(c, buffer, append([]byte(text), 0))
}

func putMemory(c *standin.Call, gpu *command.Properties) error {
	result := c.Pointer()
	free, err := c.FreeMemory()
	c.Fail(err)
	total, used := int64(gpu.MemoryBytes), int64(gpu.MemoryBytes-free)
	if c.Called == c.Name {
		return standin.Put(c, result, [3]int64{total, int64(free), used})
	}
	const afterVersion, reserved = 8, 0
	c.Require(result != 0, "a pointer is null")
	return standin.Put(c, result+afterVersion, [4]int64{total, reserved, int64(free), used})
}

func putClock(c *standin.Call, gpu *command.Properties) error {
	const graphics, sm, memory = 0, 1, 2
	switch kind := c.Enum(); kind {
	case graphics, sm:
		return put32(c, gpu.ClockKHz/1000)
	case memory:
		return put32(c, gpu.MemoryClockKHz/1000)
	default:
		return standin.Unsupported("of clock %d", kind)
	}
}

// pciInfo is an nvmlPciInfo_t. Its numbers are all zero.
type pciInfo struct {
	ShortID [16]byte
	_       [5]uint32
	LongID  [32]byte
}

func (id Identity) putBus(c *standin.Call, _ *command.Properties) error {
	var info pciInfo
	copy(info.ShortID[:], id.BusID)
	copy(info.LongID[:], "0000"+id.BusID)    // Its domain has eight digits.
	if !strings.HasSuffix(c.Called, "_v3") { // Older forms end before the long name.
		return standin.Put(c, c.Pointer(), append(info.ShortID[:], make([]byte, 20)...))
	}
	return standin.Put(c, c.Pointer(), info)
}

func describeStatus(status int) string {
	texts := map[int]string{0: "Success", 2: "Invalid Argument", 3: "Not Supported", 7: "Insufficient Size", 15: "GPU is lost", 20: "Insufficient Memory"}
	if text, known := texts[status]; known {
		return text
	}
	return "Unknown Error"
}
