package blas

import (
	"math"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// reduction is a routine that makes one number of a vector or two.
type reduction string

const (
	dot   reduction = "dot"
	dotc  reduction = "dotc"
	asum  reduction = "asum"
	nrm2  reduction = "nrm2"
	iamax reduction = "iamax"
	iamin reduction = "iamin"
)

func addReductions(all routines) {
	for op, names := range map[reduction]string{
		dot: "Sdot Ddot Cdotu Zdotu DotEx", dotc: "Cdotc Zdotc DotcEx",
		asum: "Sasum Dasum Scasum Dzasum AsumEx", nrm2: "Snrm2 Dnrm2 Scnrm2 Dznrm2 Nrm2Ex",
		iamax: "Isamax Idamax Icamax Izamax IamaxEx", iamin: "Isamin Idamin Icamin Izamin IaminEx",
	} {
		all.add(names, op.run)
	}
}

func (op reduction) findsIndex() bool { return op == iamax || op == iamin }
func (op reduction) isProduct() bool  { return op == dot || op == dotc }

// A partial result has up to three values, each in eight bytes.
const partialBytes, mostPartials = 24, 1024

// run launches blocks that each leave a partial result, and then one that combines those. So the order of sums is fixed.
func (op reduction) run(r *routine) error {
	n, x := max(r.Int(), 0), r.vector()
	y := x
	if op.isProduct() {
		y = r.vector()
	} else if x.increment <= 0 {
		n = 0
	}
	result := r.Pointer()
	k := reduceKernel{Op: op, Data: x.data, Result: x.data, WideIndex: r.Wide}
	switch {
	case op.findsIndex():
		k.Result = emit.Int32
	case r.is("Ex"):
		k.Result = r.dataType()
	case !op.isProduct():
		k.Result = x.data.Real()
	}
	if x.data != y.data || !x.data.Register().IsFloat() {
		r.Fail(standin.Unsupported("of %s with %s", x.data, y.data))
	}
	r.Require(result != 0, "its result's pointer is null")
	blocks := min(max(standin.Blocks(n, 8*blockThreads), 1), mostPartials)
	partials := r.scratch((blocks+1)*partialBytes + 8)
	onDeviceAt := result
	if r.handle.PointerMode != onDevice {
		onDeviceAt = (partials + uint64(blocks*partialBytes) + 15) &^ 15
	}
	l := k.launch(blocks, n)
	x.pass(&l.Args, "x", n)
	y.pass(&l.Args, "y", n)
	if blocks > 1 {
		l.Args.Pointer("partials", partials)
		r.Fail(r.launch(l))
		l = k.launch(1, blocks)
		l.Args.Pointer("partials", partials)
	}
	l.Args.Pointer("result", onDeviceAt)
	if err := r.launch(l); err != nil || onDeviceAt == result {
		return err
	}
	return r.Copy(standin.Copy{To: result, From: onDeviceAt, Width: k.resultBytes(), Rows: 1, Stream: r.handle.Stream, Waits: true})
}

// reduceKernel reads the vectors if it is given them, and otherwise partial results.
// It writes the result if it is given a place for that, and otherwise a partial result.
type reduceKernel struct {
	Op           reduction
	Data, Result emit.Data
	WideIndex    bool
}

func (k reduceKernel) Name() string { return string(k.Op) + "_" + k.Data.String() }

func (k reduceKernel) launch(blocks, count int) *standin.Launch {
	l := &standin.Launch{Kernel: k, Grid: [3]int{blocks, 1, 1}, Threads: blockThreads, Shared: blockThreads * partialBytes}
	l.Args.Int("n", count)
	return l
}

func (k reduceKernel) resultBytes() int {
	if k.Op.findsIndex() && k.WideIndex {
		return 8
	}
	return k.Result.Bytes()
}

// empty is the partial result of no elements.
func (k reduceKernel) empty(b *emit.Builder) emit.Vector {
	constant := func(x float64) emit.Value { return b.Constant(k.Data.Register(), x).Copy() }
	switch k.Op {
	case iamax, iamin: // An index counts from 1, and is compared as unsigned after 1 is taken from it.
		return emit.Vector{constant(map[reduction]float64{iamax: -1, iamin: math.Inf(1)}[k.Op]), b.Int(0).Copy()}
	case nrm2:
		return emit.Vector{constant(0), constant(0), constant(0)}
	case asum:
		return emit.Vector{constant(0)}
	default:
		return b.Zero(k.Data).Parts()
	}
}

// normScale is what a norm scales by, so that no square overflows or vanishes. It keeps separate sums of the squares
// of large, middling and small numbers, as in Blue's algorithm.
func (k reduceKernel) normScale() (threshold, scale float64) {
	if k.Data.Register() == emit.F64 {
		return 0x1p480, 0x1p560
	}
	return 0x1p46, 0x1p86
}

// term is the partial result of one element.
func (k reduceKernel) term(b *emit.Builder, i, inside emit.Value) emit.Vector {
	x := elementOf(b, "x", i).Load(k.Data, inside)
	switch k.Op {
	case dotc:
		return x.Conjugate().Mul(elementOf(b, "y", i).Load(k.Data, inside)).Parts()
	case dot:
		return x.Mul(elementOf(b, "y", i).Load(k.Data, inside)).Parts()
	case asum:
		return emit.Vector{x.Magnitude()}
	case nrm2:
		threshold, scale := k.normScale()
		size, one, zero := x.Magnitude(), x.Re.Like(1), x.Re.Like(0)
		large, small := size.Like(threshold).Less(size), size.Less(size.Like(1/threshold))
		x = x.Mul(emit.Number{Re: large.Select(one.Like(1/scale), small.Select(one.Like(scale), one))})
		square := x.Mul(x.Conjugate()).Re
		return emit.Vector{large.Select(square, zero), large.Bitwise("or", small).Select(zero, square), small.Select(square, zero)}
	default:
		return emit.Vector{inside.Select(x.Magnitude(), k.empty(b)[0]), inside.Select(i.Plus(1), b.Int(0))}
	}
}

// combine adds a partial result to another.
func (k reduceKernel) combine(b *emit.Builder, into, other emit.Vector) {
	if !k.Op.findsIndex() {
		for i, sum := range into {
			sum.Increase(other[i])
		}
		return
	}
	beats := other[0].Compare(map[reduction]string{iamax: "gt", iamin: "lt"}[k.Op], into[0])
	earlier := b.Result(emit.Predicate, "setp.lt.u32", other[1].Plus(-1), into[1].Plus(-1))
	better := beats.Bitwise("or", other[0].Compare("eq", into[0]).And(earlier))
	for i, best := range into {
		best.Set(better.Select(other[i], best))
	}
}

func loadPartial(at emit.Value, like emit.Vector) (partial emit.Vector) {
	for i, value := range like {
		partial = append(partial, at.At(8*i).LoadBits(value.Type, 1, value.Type.Bytes(), emit.Always)...)
	}
	return partial
}

func storePartial(at emit.Value, partial emit.Vector) {
	for i, value := range partial {
		at.At(8*i).StoreBits(emit.Vector{value}, value.Type.Bytes(), emit.Always)
	}
}

func (k reduceKernel) Write(b *emit.Builder) {
	const unrolled = 4
	total, n, thread := k.empty(b), b.Param("n"), b.Special("tid.x")
	if b.Has("x") {
		threads := b.Special("nctaid.x").Times(blockThreads)
		b.For(b.GlobalThread(), n, threads.Times(unrolled), func(first emit.Value) {
			for j := range unrolled {
				i := threads.MulAdd(b.Int(j), first)
				k.combine(b, total, k.term(b, i, i.Less(n)))
			}
		})
	} else {
		b.For(thread, n, b.Int(blockThreads), func(i emit.Value) {
			k.combine(b, total, loadPartial(b.Param("partials").Element(i, partialBytes), total))
		})
	}
	own := b.Shared().Element(thread, partialBytes)
	for half := blockThreads / 2; half > 0; half /= 2 {
		b.If(thread.Less(b.Int(2*half)), func() { storePartial(own, total) })
		b.Barrier()
		b.If(thread.Less(b.Int(half)), func() { k.combine(b, total, loadPartial(own.Plus(half*partialBytes), total)) })
	}
	b.If(thread.Less(b.Int(1)), func() {
		if b.Has("result") {
			k.finish(b, b.Param("result").At(0), total)
		} else {
			storePartial(b.Param("partials").Element(b.Special("ctaid.x"), partialBytes), total)
		}
	})
}

func (k reduceKernel) finish(b *emit.Builder, result emit.Place, total emit.Vector) {
	switch {
	case k.Op.findsIndex() && k.WideIndex:
		result.StoreBits(emit.Vector{total[1].To(emit.S64)}, 8, emit.Always)
	case k.Op.findsIndex():
		result.StoreBits(total[1:], 4, emit.Always)
	case k.Op == nrm2:
		_, scale := k.normScale()
		large, middling, small := total[0], total[1], total[2]
		up, down, zero := b.Constant(large.Type, scale), b.Constant(large.Type, 1/scale), b.Constant(large.Type, 0)
		ofLarge := middling.Mul(down).MulAdd(down, large).Apply("sqrt.rn").Mul(up)
		ofMiddling := small.Mul(down).MulAdd(down, middling).Apply("sqrt.rn")
		norm := zero.Less(large).Select(ofLarge, middling.Compare("eq", zero).Select(small.Apply("sqrt.rn").Mul(down), ofMiddling))
		result.Store(k.Result, emit.Always, emit.Number{Re: norm})
	case len(total) == 2:
		result.Store(k.Result, emit.Always, emit.Number{Re: total[0], Im: total[1]})
	default:
		result.Store(k.Result, emit.Always, emit.Number{Re: total[0]})
	}
}
