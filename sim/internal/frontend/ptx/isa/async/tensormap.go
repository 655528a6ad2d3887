package async

import (
	"maps"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/tensormap"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
)

// mapField is a field that tensormap.replace can set.
type mapField struct {
	ordinals int // how many of it there are, or 0 if the instruction gives no ordinal
	set      func(m *tensormap.Map, ordinal int, value uint64)
}

var mapFields = map[string]mapField{
	"global_address":    {0, func(m *tensormap.Map, _ int, v uint64) { m.Address = v }},
	"rank":              {0, func(m *tensormap.Map, _ int, v uint64) { m.LastDimension = uint8(v) }},
	"box_dim":           {tensormap.MaxRank, func(m *tensormap.Map, i int, v uint64) { m.Box[i] = uint16(v) }},
	"global_dim":        {tensormap.MaxRank, func(m *tensormap.Map, i int, v uint64) { m.Sizes[i] = v }},
	"global_stride":     {tensormap.MaxRank - 1, func(m *tensormap.Map, i int, v uint64) { m.Strides[i] = v }},
	"element_stride":    {tensormap.MaxRank, func(m *tensormap.Map, i int, v uint64) { m.Steps[i] = uint8(v) }},
	"elemtype":          {0, func(m *tensormap.Map, _ int, v uint64) { m.Element = tensormap.Element(v) }},
	"interleave_layout": {0, func(m *tensormap.Map, _ int, v uint64) { m.Interleave = uint8(v) }},
	"swizzle_mode":      {0, func(m *tensormap.Map, _ int, v uint64) { m.Swizzle = uint8(v) }},
	"swizzle_atomicity": {0, func(m *tensormap.Map, _ int, v uint64) { m.Atomicity = uint8(v) }},
	"fill_mode":         {0, func(m *tensormap.Map, _ int, v uint64) { m.FillsWithNaN = v != 0 }},
}

// changeTensorMap is tensormap.replace and tensormap.cp_fenceproxy.
func changeTensorMap(d *decode.Decoder) {
	d.Inst.Class = exec.Memory
	d.Inst.Composite = true
	if d.Need("replace", "cp_fenceproxy") == "cp_fenceproxy" {
		publishTensorMap(d)
		return
	}
	d.Need("tile")
	d.Need("b1024")
	name := d.Need(slices.Sorted(maps.Keys(mapFields))...)
	field := mapFields[name]
	a := addressOperand(d, 0, d.TakeSpace())
	a.Kind = exec.Store
	a.Size = exec.WidestAccess
	d.Inst.Access = a

	ordinal, operand := 0, 1
	if field.ordinals > 0 {
		ordinal = int(d.Immediate(1, uint64(field.ordinals-1)))
		operand++
	}
	value := d.Source(operand, d.TakeType(ptx.B32, ptx.B64))
	// Before CUDA 12.5 the assembler took a stride in units of 16 bytes, and programs allow for that.
	if name == "global_stride" && d.Function.Unit.Version < 8.5 {
		value = d.ShiftLeft(value, d.Word(4))
	}
	newValue := d.Bound(value)
	forEachThread(d, func(t exec.Thread) {
		editMap(t, a, func(bytes []byte) {
			m := tensormap.Decode(bytes)
			field.set(m, ordinal, t.Read(newValue))
			m.Encode(bytes)
		})
	})
}

// editMap lets a function change the bytes of a tensor map in global or shared memory.
func editMap(t exec.Thread, a *exec.Access, edit func(bytes []byte)) {
	address := t.Address(a)
	if space, _ := exec.ResolveGeneric(address); a.Space == ptx.Shared || space == ptx.Shared {
		place := placeOf(t, a)
		bytes := t.SharedRange("the tensor map", place.rank, place.offset, tensormap.Bytes, tensormap.Alignment)
		if t.Fault == nil {
			t.Record(0, ptx.Shared, a.Size, t.At.Lane, place.offset)
			edit(bytes)
		}
		return
	}
	if t.ReachesGlobal(exec.Store, address, tensormap.Bytes) {
		bytes := t.ScratchBytes(tensormap.Bytes)
		t.LoadGlobal(address, bytes)
		edit(bytes)
		t.StoreGlobal(address, bytes)
		t.RecordRange(address, tensormap.Bytes)
	}
}

// publishTensorMap copies a map from shared to global memory. All of a warp does that together.
func publishTensorMap(d *decode.Decoder) {
	d.WholeWarp()
	d.Need("tensormap::generic")
	d.Need("release")
	d.Need("cta", "cluster", "gpu", "sys")
	d.Need("global")
	d.Need("shared::cta", "shared")
	to := addressOperand(d, 0, ptx.Global)
	from := addressOperand(d, 1, ptx.Shared)
	d.Immediate(2, tensormap.Bytes)
	d.Inst.Access = &exec.Access{Kind: exec.Store, Space: ptx.Global, Size: exec.WidestAccess}
	forEachThread(d, func(t exec.Thread) {
		if t.At.Lane == 0 {
			place := placeOf(t, from)
			reduction{}.toGlobal(t, t.Address(to), t.SharedRange("the tensor map", place.rank, place.offset, tensormap.Bytes, tensormap.Alignment))
		}
	})
}
