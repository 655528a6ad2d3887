package async

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/loadstore"
)

// bulkUnit divides the size and the addresses of a bulk copy.
const bulkUnit = 16

// bulk decodes cp.async.bulk and cp.reduce.async.bulk, which the tensor memory accelerator carries out.
func bulk(d *decode.Decoder) {
	d.Inst.Async.Kind = exec.BulkCopy
	switch {
	case d.Take("commit_group"):
		d.Inst.Async.Commits = true
		return
	case d.Take("wait_group"):
		d.Inst.Async.OnlyReads = d.Take("read")
		d.WaitForGroups()
		return
	}

	prefetches := d.Take("prefetch")
	to := ptx.Generic
	if prefetches {
		d.Need("L2")
	} else {
		to = d.TakeSpace()
	}
	from := d.TakeSpace()
	loadstore.TakeCacheHints(d)
	isTensor := d.Take("tensor")
	switch {
	case prefetches && from == ptx.Global:
		startBulkCopy(d, exec.Load, ptx.Global)
		if isTensor {
			prefetchTensor(d)
		} else {
			prefetchBytes(d)
		}
	case to == ptx.Shared && from == ptx.Global:
		startBulkCopy(d, exec.Load, ptx.Global)
		if isTensor {
			loadTensor(d)
		} else {
			loadBytes(d)
		}
	case to == ptx.Global && from == ptx.Shared:
		d.Need("bulk_group")
		startBulkCopy(d, exec.Store, ptx.Global)
		reduces := d.Take("reduce")
		d.Inst.Ordered = reduces
		d.Inst.Exclusive = reduces
		if isTensor {
			storeTensor(d, reduces)
		} else {
			storeBytes(d, reduces)
		}
	case to == ptx.Shared && from == ptx.Shared && !isTensor:
		startBulkCopy(d, exec.Store, ptx.Shared)
		copyBetweenBlocks(d)
	default:
		d.Fail("there is no such bulk copy from %s to %s memory", from, to)
	}
}

// startBulkCopy describes the instruction to those who follow its accesses.
func startBulkCopy(d *decode.Decoder, kind exec.AccessKind, space ptx.Space) {
	d.Inst.Class = exec.Memory
	d.Inst.Access = &exec.Access{Kind: kind, Space: space, Size: bulkUnit, SkipsL1: true}
	d.Inst.Composite = true
	d.Inst.Async.Kind = exec.BulkCopy
	d.Inst.Async.Copies = true
}

// bulkSize reads the size of a copy, and checks it with the copy's address in global memory, if it has one.
func bulkSize(t exec.Thread, operand *lanes.Ref, global uint64) uint64 {
	size := t.Read(operand)
	if size%bulkUnit != 0 || global%bulkUnit != 0 {
		t.Raise(exec.ErrMisaligned, "the size of a bulk copy, %d, and its addresses must be multiples of %d", size, bulkUnit)
	}
	return size
}

func loadBytes(d *decode.Decoder) {
	to := addressOperand(d, 0, ptx.Shared)
	from := addressOperand(d, 1, ptx.Global)
	sizeOperand := d.Bound(d.Source(2, ptx.U32))
	done := takeCompletion(d, 3, ptx.Shared)
	done.takeMulticast(d, 4)
	forEachThread(d, func(t exec.Thread) {
		source := t.Address(from)
		size := bulkSize(t, sizeOperand, source)
		if size == 0 || !t.ReachesGlobal(exec.Load, source, size) {
			return
		}
		t.RecordRange(source, size)
		done.deliver(t, placeOf(t, to), size, bulkUnit, func(into []byte) { t.LoadGlobal(source, into) })
	})
}

func prefetchBytes(d *decode.Decoder) {
	from := addressOperand(d, 0, ptx.Global)
	sizeOperand := d.Bound(d.Source(1, ptx.U32))
	forEachThread(d, func(t exec.Thread) {
		source := t.Address(from)
		prefetchRange(t, source, bulkSize(t, sizeOperand, source))
	})
}

// prefetchRange does nothing outside allocations, as a hint may.
func prefetchRange(t exec.Thread, address, size uint64) {
	if size > 0 && t.Allocated(t.At.PC, address, size) {
		t.RecordRange(address, size)
	}
}

func storeBytes(d *decode.Decoder, reduces bool) {
	var r reduction
	if reduces {
		r = takeReduction(d)
	}
	to := addressOperand(d, 0, ptx.Global)
	from := addressOperand(d, 1, ptx.Shared)
	sizeOperand := d.Bound(d.Source(2, ptx.U32))
	forEachThread(d, func(t exec.Thread) {
		target := t.Address(to)
		source := placeOf(t, from)
		data := readSource(t, source, bulkSize(t, sizeOperand, target), bulkUnit)
		if t.Fault == nil {
			r.toGlobal(t, target, data)
		}
	})
}

func copyBetweenBlocks(d *decode.Decoder) {
	var r reduction
	if d.Take("reduce") {
		r = takeReduction(d)
	}
	to := addressOperand(d, 0, ptx.Shared)
	from := addressOperand(d, 1, ptx.Shared)
	sizeOperand := d.Bound(d.Source(2, ptx.U32))
	done := takeCompletion(d, 3, ptx.Shared)
	forEachThread(d, func(t exec.Thread) {
		source := placeOf(t, from)
		size := bulkSize(t, sizeOperand, 0)
		data := readSource(t, source, size, bulkUnit)
		done.deliver(t, placeOf(t, to), size, bulkUnit, func(into []byte) { r.apply(into, data) })
	})
}

// storeAsynchronously is st.async and red.async, which write a few bytes to a block of the cluster and signal it, and st.bulk.
func storeAsynchronously(d *decode.Decoder) {
	if d.Syntax.Opcode == "st" && d.Take("bulk") {
		clearShared(d)
		return
	}
	d.Need("async")
	if d.Mentions("release") { // to global memory, where nothing waits for it but a fence
		loadstore.Opcodes[d.Syntax.Opcode](d)
		return
	}
	d.TakeOneOf("weak", "relaxed")
	d.Take("cluster")
	space := d.TakeSpace()
	startBulkCopy(d, exec.Store, ptx.Shared)
	d.Inst.Async.Copies = false

	var r reduction
	count, element := 1, d.NextType()
	if d.Syntax.Opcode == "red" {
		r = takeReduction(d)
	} else {
		count, element = d.TakeVector(ptx.B32, ptx.U32, ptx.S32, ptx.F32, ptx.B64, ptx.U64, ptx.S64, ptx.F64)
	}
	to := addressOperand(d, 0, space)
	values := bindAll(d, d.ReadAll(1, count, element))
	done := takeCompletion(d, 2, space)
	forEachThread(d, func(t exec.Thread) {
		data := t.ScratchBytes(count * element.Bytes())
		for i, value := range values {
			scalar.PutNumber(data[i*element.Bytes():][:element.Bytes()], t.Read(value))
		}
		done.deliver(t, placeOf(t, to), uint64(len(data)), uint64(len(data)), func(into []byte) { r.apply(into, data) })
	})
}

func bindAll(d *decode.Decoder, values []ir.Value) (refs []*lanes.Ref) {
	for _, v := range values {
		refs = append(refs, d.Bound(v))
	}
	return refs
}

// clearShared is st.bulk.
func clearShared(d *decode.Decoder) {
	const unit = 8
	d.Take("weak")
	to := addressOperand(d, 0, d.TakeSpace())
	sizeType := ptx.U64
	if o := d.Operand(1); o.Kind == ptx.RegisterOperand {
		sizeType = d.TypeOf(o)
	}
	sizeOperand := d.Bound(d.Source(1, sizeType))
	d.Immediate(2, 0)
	d.Inst.Class = exec.Memory
	d.Inst.Access = &exec.Access{Kind: exec.Store, Space: ptx.Shared, Size: unit}
	d.Inst.Composite = true
	forEachThread(d, func(t exec.Thread) {
		place := placeOf(t, to)
		bytes := t.SharedRange("the destination", place.rank, place.offset, t.Read(sizeOperand), unit)
		clear(bytes)
		for i := range len(bytes) / unit {
			t.Record(i/lanes.WarpSize, ptx.Shared, unit, i%lanes.WarpSize, place.offset+uint64(i*unit))
		}
	})
}

// launchControl is clusterlaunchcontrol, with which a cluster asks to take over the work of one that has not started.
// PTX lets any such request fail, and here each does. Its response is all zeros.
func launchControl(d *decode.Decoder) {
	const responseBytes = 16
	d.Need("b128")
	if d.Need("try_cancel", "query_cancel") == "query_cancel" {
		d.ReadAll(1, 2, ptx.B64)
		if d.Need("is_canceled", "get_first_ctaid", "get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z") == "is_canceled" {
			d.WriteResult(d.TakeType(ptx.Pred), d.Constant(lanes.Bit, 0))
			return
		}
		count := d.TakeVectorLength()
		d.WriteAll(d.Elements(0, count), d.TakeType(ptx.B32), slices.Repeat([]ir.Value{d.Word(0)}, count))
		return
	}
	d.Need("async")
	space := d.TakeSpace()
	startBulkCopy(d, exec.Store, ptx.Shared)
	d.Inst.Async.Copies = false
	to := addressOperand(d, 0, space)
	done := takeCompletion(d, 1, space)
	if d.Take("multicast::cluster::all") {
		allRanks := func(blocks, _, _ uint64) uint64 { return scalar.Ones(int(blocks)) }
		done.multicast = d.Bound(d.Compute(lanes.Word, nil, allRanks, d.SpecialRegister("%cluster_nctarank")))
	}
	forEachThread(d, func(t exec.Thread) {
		done.deliver(t, placeOf(t, to), responseBytes, responseBytes, func(into []byte) { clear(into) })
	})
}
