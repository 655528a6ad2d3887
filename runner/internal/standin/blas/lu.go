package blas

import (
	"slices"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

func addLU(all routines) {
	all.add(allTypes("getrfBatched"), factorise)
	all.add(allTypes("getrsBatched"), solveFactorised)
}

// factorise is getrfBatched. Without an array for the pivots it exchanges no rows.
func factorise(r *routine) error {
	a, n := matrix{form: form{Data: r.data, Structure: general}}, r.size()
	r.place(&a, n)
	pivots, outcomes, count := r.Pointer(), r.Pointer(), r.size()
	l := &standin.Launch{Kernel: luKernel{r.data}, Grid: [3]int{count, 1, 1}, Threads: threadsForRows(n)}
	l.Args.Int("n", n)
	a.pass(&l.Args, "a")
	l.Args.Optional("pivots", pivots)
	l.Args.Optional("outcomes", outcomes)
	return r.launch(l)
}

func threadsForRows(n int) int {
	const warp = 32
	return min(max(standin.Blocks(n, warp), 1)*warp, blockThreads)
}

// luKernel is Gaussian elimination with partial pivoting, for small matrices. A block has one, and a thread some of its rows.
type luKernel struct{ Data emit.Data }

func (k luKernel) Name() string { return "getrf_" + k.Data.String() }

func (k luKernel) Write(b *emit.Builder) {
	d, n, thread, threads, member := k.Data, b.Param("n"), b.Special("tid.x"), b.Special("ntid.x"), b.Special("ctaid.x")
	at, isFirst := batchElements(b, "a", d, member), thread.Less(b.Int(1))
	singularAt := b.Int(0).Copy()
	b.For(b.Int(0), n, b.Int(1), func(step emit.Value) {
		if b.Has("pivots") {
			// Every thread searches, so none has to be told.
			best, largest := step.Copy(), b.Constant(d.Register(), 0).Copy()
			b.For(step, n, b.Int(1), func(row emit.Value) {
				size := at(row, step).Load(d, emit.Always).Magnitude()
				best.Set(largest.Less(size).Select(row, best))
				largest.Set(largest.Apply("max", size))
			})
			b.Param("pivots").Element(member.MulAdd(n, step), 4).At(0).Store(emit.Int32, isFirst, emit.Number{Re: best.Plus(1)})
			b.Barrier()
			b.For(thread, n, threads, func(column emit.Value) { exchange(d, at(step, column), at(best, column)) })
			b.Barrier()
		}
		pivot := at(step, step).Load(d, emit.Always)
		usable := pivot.IsNotZero()
		singularAt.Set(singularAt.Less(b.Int(1)).Select(usable.Select(b.Int(0), step.Plus(1)), singularAt))
		b.For(step.Add(thread).Plus(1), usable.Select(n, b.Int(0)), threads, func(row emit.Value) {
			factor := at(row, step).Load(d, emit.Always).Div(pivot)
			at(row, step).Store(d, emit.Always, factor)
			b.For(step.Plus(1), n, b.Int(1), func(column emit.Value) {
				place := at(row, column)
				place.Store(d, emit.Always, place.Load(d, emit.Always).Sub(factor.Mul(at(step, column).Load(d, emit.Always))))
			})
		})
		b.Barrier()
	})
	if b.Has("outcomes") {
		b.Param("outcomes").Element(member, 4).At(0).Store(emit.Int32, isFirst, emit.Number{Re: singularAt})
	}
}

// batchElements returns where the elements are of one of an array of pointers to matrices.
func batchElements(b *emit.Builder, name string, d emit.Data, member emit.Value) func(row, column emit.Value) emit.Place {
	start, pitch := memberOf(b, name, member, true), b.Param(name+"_leading").Times(d.Bytes())
	return func(row, column emit.Value) emit.Place {
		return start.Index(column, pitch).Element(row, d.Bytes()).At(0)
	}
}

func exchange(d emit.Data, first, second emit.Place) {
	x, y := first.Load(d, emit.Always), second.Load(d, emit.Always)
	first.Store(d, emit.Always, y)
	second.Store(d, emit.Always, x)
}

// solveFactorised is getrsBatched: the exchanges of rows and two triangular solves, in reverse for a transpose.
func solveFactorised(r *routine) error {
	op, n, systems := r.operation(), r.size(), r.size()
	a, x := matrix{form: form{Data: r.data, Structure: triangular, Op: op}}, matrix{form: form{Data: r.data}}
	r.place(&a, n)
	pivots := r.Pointer()
	r.place(&x, n)
	outcome, count := r.Pointer(), r.size()
	r.Fail(standin.Put(r.Call, outcome, int32(0)))

	var steps []*standin.Launch
	if pivots != 0 {
		l := &standin.Launch{Kernel: pivotKernel{r.data, op.Transposed}, Grid: [3]int{count, 1, 1}, Threads: threadsForRows(systems)}
		l.Args.Int("n", n)
		l.Args.Int("systems", systems)
		l.Args.Pointer("pivots", pivots)
		x.pass(&l.Args, "x")
		steps = append(steps, l)
	}
	for _, upper := range []bool{false, true} {
		a.Upper, a.Unit = upper, !upper
		l := solveKernel{a.form, true}.launch(&a, n, systems, count, x.leading)
		vector{x.address, r.data, 1}.pass(&l.Args, "x", n)
		steps = append(steps, l)
	}
	if op.Transposed {
		slices.Reverse(steps)
	}
	for _, l := range steps {
		r.Fail(r.launch(l))
	}
	return r.Err()
}

// pivotKernel makes a factorisation's exchanges in the rows of other matrices. A thread has some columns.
type pivotKernel struct {
	Data      emit.Data
	Backwards bool
}

func (k pivotKernel) Name() string { return "laswp_" + k.Data.String() }

func (k pivotKernel) Write(b *emit.Builder) {
	n, member := b.Param("n"), b.Special("ctaid.x")
	at := batchElements(b, "x", k.Data, member)
	b.For(b.Special("tid.x"), b.Param("systems"), b.Special("ntid.x"), func(column emit.Value) {
		b.For(b.Int(0), n, b.Int(1), func(row emit.Value) {
			if k.Backwards {
				row = n.Sub(row).Plus(-1)
			}
			other := b.Param("pivots").Element(member.MulAdd(n, row), 4).At(0).Load(emit.Int32, emit.Always).Re.Plus(-1)
			exchange(k.Data, at(row, column), at(other, column))
		})
	})
}
