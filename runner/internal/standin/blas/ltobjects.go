package blas

import (
	"encoding/binary"
	"math"

	"github.com/warpsim/warpsim/runner/internal/standin"
)

// cuBLASLt's descriptors lie in the program's memory, and may be on its stack. Each must fit its opaque struct.

// layout is a cublasLtMatrixLayout_t, in 64 bytes.
type layout struct {
	Type, Order, Batch, BatchMode            int32
	Rows, Columns, Leading, Stride, PlaneGap int64
}

func (l *layout) attributes() map[int]any {
	return map[int]any{0: &l.Type, 1: &l.Order, 2: &l.Rows, 3: &l.Columns, 4: &l.Leading, 5: &l.Batch, 6: &l.Stride, 7: &l.PlaneGap, 8: &l.BatchMode}
}

// matmul is a cublasLtMatmulDesc_t, in 256 bytes.
type matmul struct {
	Compute, Scale, PointerMode, TransposeA, TransposeB, TransposeC, Epilogue, SMsTarget, AuxType, BiasType int32
	Bias, Aux, MaximumOfD                                                                                   uint64
	BiasStride, AuxLeading, AuxStride                                                                       int64
	Scales                                                                                                  [4]uint64 // of A, B, C and D
	ScaleModes                                                                                              [4]int32
	FastSums                                                                                                int8
}

func (m *matmul) attributes() map[int]any {
	all := map[int]any{
		0: &m.Compute, 1: &m.Scale, 2: &m.PointerMode, 3: &m.TransposeA, 4: &m.TransposeB, 5: &m.TransposeC, 7: &m.Epilogue,
		8: &m.Bias, 10: &m.BiasStride, 11: &m.Aux, 12: &m.AuxLeading, 13: &m.AuxStride, 15: &m.SMsTarget,
		21: &m.MaximumOfD, 22: &m.AuxType, 25: &m.FastSums, 26: &m.BiasType,
	}
	for i := range m.Scales {
		all[17+i], all[31+i] = &m.Scales[i], &m.ScaleModes[i]
	}
	return all
}

// preference is a cublasLtMatmulPreference_t, in 64 bytes. There is one algorithm, so it changes nothing.
type preference struct {
	Workspace, Implementations uint64
	Search, Reductions, Waves  uint32
	Alignments                 [4]uint32
}

func (p *preference) attributes() map[int]any {
	a := &p.Alignments
	return map[int]any{0: &p.Search, 1: &p.Workspace, 3: &p.Reductions, 5: &a[0], 6: &a[1], 7: &a[2], 8: &a[3], 9: &p.Waves, 12: &p.Implementations}
}

// descriptor is a pointer to one of those. Its attributes are pointers to its fields, by their numbers.
type descriptor[T any] interface {
	*T
	attributes() map[int]any
}

// addDescriptor defines the functions of a kind of descriptor, given how to make one from a call's last arguments.
func addDescriptor[T any, P descriptor[T]](all functions, name string, initial func(*standin.Call) T) {
	name = "cublasLt" + name
	all[name+"Create"] = func(c *standin.Call) error { return standin.Create(c, c.Pointer(), initial(c)) }
	all[name+"Destroy"] = func(c *standin.Call) error { return c.Delete(c.Pointer()) }
	all[name+"Init_internal"] = func(c *standin.Call) error {
		address, room, object := c.Pointer(), c.Long(), initial(c)
		c.Require(room >= binary.Size(object), "its descriptor has only %d bytes", room)
		return standin.Put(c, address, object)
	}
	all[name+"SetAttribute"] = func(c *standin.Call) error {
		address, object, field := findAttribute[T, P](c)
		value, size := c.Pointer(), c.Long()
		c.Require(size == binary.Size(field), "its attribute has %d bytes, not %d", binary.Size(field), size)
		standin.Get(c, value, field)
		return standin.Put(c, address, object)
	}
	all[name+"GetAttribute"] = func(c *standin.Call) error {
		_, _, field := findAttribute[T, P](c)
		value, size, written := c.Pointer(), c.Long(), c.Pointer()
		if written != 0 || size == 0 {
			c.Fail(standin.Put(c, written, int64(binary.Size(field))))
		}
		if size == 0 {
			return c.Err()
		}
		c.Require(size == binary.Size(field), "its attribute has %d bytes, not %d", binary.Size(field), size)
		return standin.Put(c, value, field)
	}
}

func findAttribute[T any, P descriptor[T]](c *standin.Call) (address uint64, object P, field any) {
	address, object = c.Pointer(), new(T)
	standin.Get(c, address, object)
	number := c.Enum()
	field, known := object.attributes()[number]
	if !known {
		c.Fail(standin.Unsupported("of attribute %d", number))
	}
	return address, object, field
}

func addLtDescriptors(all functions) {
	addDescriptor(all, "MatrixLayout", func(c *standin.Call) layout {
		return layout{Type: int32(c.Enum()), Rows: int64(c.Long()), Columns: int64(c.Long()), Leading: int64(c.Long()), Batch: 1}
	})
	addDescriptor(all, "MatmulDesc", func(c *standin.Call) matmul {
		return matmul{Compute: int32(c.Enum()), Scale: int32(c.Enum()), Epilogue: plainEpilogue, AuxType: -1, BiasType: -1}
	})
	addDescriptor(all, "MatmulPreference", func(*standin.Call) preference {
		return preference{Implementations: math.MaxUint64, Reductions: 7, Alignments: [4]uint32{256, 256, 256, 256}}
	})
}
