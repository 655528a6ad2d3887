package blas

import (
	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

func solveVector(r *routine) error {
	a, n, _ := r.level2Matrix()
	r.place(&a, n)
	l := solveKernel{A: a.form}.launch(&a, n, 1, 1, 0)
	r.stridedVector().pass(&l.Args, "x", n)
	return r.launch(l)
}

// solveMatrix is trsm. X A = B is solved as its transpose, for the rows of B.
func solveMatrix(r *routine) error {
	right := r.choice("side")
	a := matrix{form: r.formOf()}
	a.Upper, a.Op, a.Unit = r.choice("fill mode"), r.operation(), r.choice("kind of diagonal")
	m, n, alpha := r.size(), r.size(), r.scalar(r.data)
	order, systems := m, n
	if right {
		order, systems, a.Op.Transposed = n, m, !a.Op.Transposed
	}
	r.place(&a, order)
	x := matrix{form: form{Data: r.data}}
	r.place(&x, m)
	along, across := 1, x.leading
	if right {
		along, across = across, along
	}
	count := 1
	if r.is("Batched") {
		count = r.size()
	}
	l := solveKernel{a.form, r.is("Batched")}.launch(&a, order, systems, count, across)
	vector{x.address, r.data, along}.pass(&l.Args, "x", order)
	alpha.Pass(&l.Args, "alpha", r.data)
	return r.launch(l)
}

// solveKernel solves triangular systems in place by substitution, each in a block of its own.
type solveKernel struct {
	A        form
	Indirect bool
}

func (k solveKernel) Name() string { return "trsv_" + k.A.Data.String() }

func (k solveKernel) launch(a *matrix, order, systems, count, across int) *standin.Launch {
	l := &standin.Launch{Kernel: k, Grid: [3]int{systems * count, min(order, 1), 1}, Threads: threadsForRows(order)}
	l.Args.Int("n", order)
	l.Args.Int("systems", systems)
	l.Args.Long("across", across*k.A.Data.Bytes())
	a.pass(&l.Args, "a")
	return l
}

func (k solveKernel) Write(b *emit.Builder) {
	d, n, thread, threads := k.A.Data, b.Param("n"), b.Special("tid.x"), b.Special("ntid.x")
	block, systems := b.Special("ctaid.x"), b.Param("systems")
	a := k.A.param(b, "a")
	a.start = memberOf(b, "a", block.Div(systems), k.Indirect)
	start, step := memberOf(b, "x", block.Div(systems), k.Indirect).Index(block.Apply("rem", systems), b.Param("across")), b.Param("x_step")
	x := func(i emit.Value) emit.Place { return start.Index(i, step).At(0) }
	// An upper triangle is solved from its last row up.
	ordered := func(i emit.Value) emit.Value {
		if k.A.Upper != k.A.Op.Transposed {
			return n.Sub(i).Plus(-1)
		}
		return i
	}
	unknowns := n
	if standin.HasScalar(b, "alpha") {
		alpha := standin.ScalarParam(b, "alpha", d)
		b.For(thread, n, threads, func(i emit.Value) { x(i).Store(d, emit.Always, x(i).Load(d, alpha.IsNotZero()).Mul(alpha)) })
		unknowns = alpha.IsNotZero().Select(n, b.Int(0))
	}
	b.For(b.Int(0), unknowns, b.Int(1), func(done emit.Value) {
		column, always := ordered(done), done.Less(n)
		b.Barrier()
		solved := x(column).Load(d, emit.Always).Div(a.element(column, column, always))
		b.Barrier()
		x(column).Store(d, thread.Less(b.Int(1)), solved)
		b.For(done.Add(thread).Plus(1), n, threads, func(later emit.Value) {
			row := ordered(later)
			x(row).Store(d, emit.Always, x(row).Load(d, emit.Always).Sub(a.element(row, column, always).Mul(solved)))
		})
	})
}
