package async

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/mbarrier"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/loadstore"
)

// threadFunc does the work of an instruction for one thread. Bulk instructions are issued by few threads and do much,
// so they are written that way.
type threadFunc func(t exec.Thread)

func forEachThread(d *decode.Decoder, run threadFunc) {
	d.Impure = true
	d.Emit(nil, nil, exec.PerLane(func(s *exec.Step, c *exec.Context, m lanes.Member, lane int) {
		if c.Fault == nil {
			run(c.ThreadAt(s.PC, m, lane))
		}
	}))
}

// addressOperand decodes operand i, which is an address in a space.
func addressOperand(d *decode.Decoder, i int, space ptx.Space) *exec.Access {
	a := &exec.Access{Space: space, Size: 1}
	loadstore.DecodeAddress(d, a, i)
	return a
}

// sharedPlace is a place in the shared memory of a cluster.
type sharedPlace struct {
	rank   int
	offset uint64
}

// placeOf returns where a thread's address points, or fails if that is not shared memory.
func placeOf(t exec.Thread, a *exec.Access) sharedPlace {
	space := a.Space
	address := t.Address(a)
	if space == ptx.Generic {
		space, address = exec.ResolveGeneric(address)
	}
	if space != ptx.Shared || address >= exec.WindowSize {
		t.Raise(exec.ErrIllegalAddress, "%#x is not an address in shared memory", t.Address(a))
	}
	return sharedPlace{exec.RankOf(address, t.Rank()), exec.OffsetInBlock(address)}
}

// readSource returns the bytes of shared memory that a copy reads, or fails and returns nil.
func readSource(t exec.Thread, from sharedPlace, size, alignment uint64) []byte {
	t.CheckRead(t.At, from.offset, size)
	return t.SharedRange("the source", from.rank, from.offset, size, alignment)
}

// completion is the operands that say which mbarriers a copy to shared memory signals.
type completion struct {
	barrier *exec.Access
	// multicast, unless nil, has a bit for each block that gets the data and the signal.
	multicast *lanes.Ref
}

// takeCompletion decodes the mbarrier, which is operand i.
func takeCompletion(d *decode.Decoder, i int, space ptx.Space) completion {
	d.Need("mbarrier::complete_tx::bytes")
	return completion{barrier: addressOperand(d, i, space)}
}

// takeMulticast decodes the mask, which is operand i if there is one.
func (c *completion) takeMulticast(d *decode.Decoder, i int) {
	if d.Take("multicast::cluster") {
		c.multicast = d.Bound(d.Source(i, ptx.B16))
	}
}

// deliver calls write with so many bytes of each block that the copy goes to, and then signals.
func (c completion) deliver(t exec.Thread, to sharedPlace, size, alignment uint64, write func(into []byte)) {
	c.deliverCounting(t, to, size, size, alignment, write)
}

// deliverCounting is deliver for a copy that signals fewer bytes than it takes in shared memory.
func (c completion) deliverCounting(t exec.Thread, to sharedPlace, size, counted, alignment uint64, write func(into []byte)) {
	barrier := placeOf(t, c.barrier)
	ranks := uint32(1) << min(to.rank, exec.MaxClusterBlocks)
	if c.multicast != nil {
		ranks = uint32(uint16(t.Read(c.multicast)))
	} else if barrier.rank != to.rank {
		t.Raise(exec.ErrIllegalAddress, "the destination is in block %d of the cluster, and its mbarrier in block %d", to.rank, barrier.rank)
	}
	for rank := range lanes.Each(ranks) {
		t.SharedRange("the mbarrier", rank, barrier.offset, mbarrier.Bytes, mbarrier.Bytes)
		into := t.SharedRange("the destination", rank, to.offset, size, alignment)
		if t.Fault != nil {
			return
		}
		write(into)
		t.NoteCopy(t.At.PC, rank, to.offset, size, barrier.offset)
	}
	t.Signal(exec.Signal{Ranks: uint16(ranks), Offset: uint32(barrier.offset), Bytes: int32(counted)})
}

// reduction combines elements with those that are at the destination. The zero reduction replaces them.
type reduction struct {
	update scalar.Func
	bytes  int
}

func takeOperation(d *decode.Decoder) string {
	return d.Need("add", "min", "max", "inc", "dec", "and", "or", "xor")
}

// reductionOf returns the zero reduction if an operation does not apply to a type.
func reductionOf(operation string, t ptx.Type) reduction {
	isLogic := operation == "and" || operation == "or" || operation == "xor"
	switch {
	case t == ptx.NoType,
		(t == ptx.F32 || t == ptx.F64) && operation != "add",
		t.Float() && isLogic,
		(operation == "inc" || operation == "dec") && t != ptx.U32:
		return reduction{}
	}
	return reduction{loadstore.AtomicUpdate(operation, t, ptx.Global), t.Bytes()}
}

// takeReduction takes the operation and the type.
func takeReduction(d *decode.Decoder) reduction {
	operation := takeOperation(d)
	t := d.TakeType(ptx.B32, ptx.U32, ptx.S32, ptx.B64, ptx.U64, ptx.S64, ptx.F16, ptx.BF16, ptx.F32, ptx.F64)
	d.Take("noftz")
	r := reductionOf(operation, t)
	if r.update == nil {
		d.Fail("there is no reduction .%s of .%s", operation, t)
	}
	return r
}

func (r reduction) apply(into, from []byte) {
	if r.update == nil {
		copy(into, from)
		return
	}
	for at := 0; at < len(from); at += r.bytes {
		cell := into[at:][:r.bytes]
		scalar.PutNumber(cell, r.update(scalar.NumberIn(cell), scalar.NumberIn(from[at:][:r.bytes]), 0))
	}
}

// toGlobal stores or reduces some bytes.
func (r reduction) toGlobal(t exec.Thread, address uint64, from []byte) {
	size := uint64(len(from))
	if size == 0 || !t.ReachesGlobal(exec.Store, address, size) {
		return
	}
	t.RecordRange(address, size)
	if r.update == nil {
		t.StoreGlobal(address, from)
		return
	}
	t.Launch.Memory.Touch(address, size)
	r.apply(t.Launch.Memory.Bytes(address, size), from)
}
