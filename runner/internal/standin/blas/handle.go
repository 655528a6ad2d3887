package blas

import (
	"strings"

	"github.com/warpsim/warpsim/runner/internal/standin"
)

// handle is what a cublasHandle_t points to.
type handle struct {
	Magic                                     uint64
	Stream                                    standin.Stream
	PointerMode, MathMode, Atomics, SMsTarget int32
}

const (
	handleMagic = 0x73616c62
	onDevice    = 1 // as a pointer mode
)

func readHandle(c *standin.Call) (h handle, address uint64) {
	address = c.Pointer()
	if address != 0 {
		standin.Get(c, address, &h)
	}
	if h.Magic != handleMagic {
		c.Fail(standin.ErrHandle)
	}
	return h, address
}

func create(c *standin.Call) error { return standin.Create(c, c.Pointer(), handle{Magic: handleMagic}) }

func destroy(c *standin.Call) error {
	_, address := readHandle(c)
	if err := standin.Put(c, address, handle{}); err != nil {
		return err
	}
	return c.Delete(address)
}

func addHandleFunctions(all functions) {
	for _, prefix := range []string{"cublas", "cublasLt"} {
		all[prefix+"Create"], all[prefix+"Destroy"] = create, destroy
		all[prefix+"GetProperty"] = func(c *standin.Call) error { return c.Toolkit().PutProperty(c) }
		all[prefix+"GetStatusName"] = func(c *standin.Call) error { return c.ReturnText(statusName(c.Enum())) }
		all[prefix+"GetStatusString"] = func(c *standin.Call) error {
			return c.ReturnText(strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(statusName(c.Enum()), "CUBLAS_STATUS_"), "_", " ")))
		}
		all[prefix+"GetCudartVersion"] = func(c *standin.Call) error {
			c.Result = uint64(1000*c.Toolkit().Major + 10*c.Toolkit().Minor)
			return c.Err()
		}
	}
	all["cublasLtGetVersion"] = func(c *standin.Call) error {
		c.Result = uint64(version(c))
		return c.Err()
	}
	all["cublasGetVersion"] = func(c *standin.Call) error {
		c.Pointer() // The handle may be null.
		return standin.Put(c, c.Pointer(), version(c))
	}
	all["cublasSetStream"] = func(c *standin.Call) error {
		h, address := readHandle(c)
		h.Stream = standin.Stream(c.Pointer())
		return standin.Put(c, address, h)
	}
	all["cublasGetStream"] = func(c *standin.Call) error {
		h, _ := readHandle(c)
		return standin.Put(c, c.Pointer(), h.Stream)
	}
	// The kernels have scratch memory of their own.
	all["cublasSetWorkspace"] = func(c *standin.Call) error {
		readHandle(c)
		return c.Err()
	}
	addSetting(all, "PointerMode", 1, func(h *handle) *int32 { return &h.PointerMode })
	addSetting(all, "MathMode", 20, func(h *handle) *int32 { return &h.MathMode })
	addSetting(all, "AtomicsMode", 1, func(h *handle) *int32 { return &h.Atomics })
	addSetting(all, "SmCountTarget", 1<<20, func(h *handle) *int32 { return &h.SMsTarget })
}

func addSetting(all functions, name string, greatest int, field func(*handle) *int32) {
	all["cublasSet"+name] = func(c *standin.Call) error {
		h, address := readHandle(c)
		value := c.Enum()
		c.Require(value >= 0 && value <= greatest, "%d is no %s", value, name)
		*field(&h) = int32(value)
		return standin.Put(c, address, h)
	}
	all["cublasGet"+name] = func(c *standin.Call) error {
		h, _ := readHandle(c)
		return standin.Put(c, c.Pointer(), *field(&h))
	}
}

func version(c *standin.Call) int32 { return int32(10000*c.Toolkit().Major + 100*c.Toolkit().Minor) }

func statusName(status int) string {
	names := map[int]string{
		0: "SUCCESS", 1: "NOT_INITIALIZED", 3: "ALLOC_FAILED", 7: "INVALID_VALUE", 8: "ARCH_MISMATCH", 11: "MAPPING_ERROR",
		13: "EXECUTION_FAILED", 14: "INTERNAL_ERROR", 15: "NOT_SUPPORTED", 16: "LICENSE_ERROR",
	}
	if name, known := names[status]; known {
		return "CUBLAS_STATUS_" + name
	}
	return "<unknown>"
}

// addTransfers defines the copies of vectors and matrices. A vector is a matrix of one row.
func addTransfers(all functions) {
	for name := range strings.FieldsSeq("SetVector GetVector SetMatrix GetMatrix") {
		all["cublas"+name], all["cublas"+name+"Async"] = transfer, transfer
	}
}

func transfer(c *standin.Call) error {
	rows := 1
	if strings.Contains(c.Name, "Matrix") {
		rows = c.Int()
	}
	columns, bytes := c.Int(), c.Int()
	from, fromLeading, to, toLeading := c.Pointer(), c.Int(), c.Pointer(), c.Int()
	c.Require(min(rows, columns) >= 0 && bytes > 0 && min(fromLeading, toLeading) >= max(rows, 1), "a size is not positive, or exceeds its stride")
	if c.Err() != nil {
		return c.Err()
	}
	move := standin.Copy{To: to, From: from, ToPitch: toLeading * bytes, FromPitch: fromLeading * bytes, Width: rows * bytes, Rows: columns, Waits: true}
	if strings.HasSuffix(c.Name, "Async") {
		move.Stream, move.Waits = standin.Stream(c.Pointer()), false
	}
	return c.Copy(move)
}
