package blas

import (
	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

func addLevel2(all routines) {
	all.add(allTypes("gemv")+allTypes("gbmv")+allTypes("gemvBatched")+allTypes("gemvStridedBatched")+allTypes("symv")+
		"Ssbmv Dsbmv Sspmv Dspmv Chemv Zhemv Chbmv Zhbmv Chpmv Zhpmv", multiplyVector)
	all.add(allTypes("trmv")+allTypes("tbmv")+allTypes("tpmv"), multiplyByTriangle)
	all.add(allTypes("trsv")+allTypes("tbsv")+allTypes("tpsv"), solveVector)
}

// level2Matrix takes the arguments that describe a matrix, up to its sizes. Those are returned as it is stored.
func (r *routine) level2Matrix() (a matrix, rows, columns int) {
	a.form = r.formOf()
	if a.Structure == general {
		a.Op, rows, columns = r.operation(), r.size(), r.size()
		if a.Storage == banded {
			a.below, a.above = r.size(), r.size()
		}
		return a, rows, columns
	}
	a.Upper = r.choice("fill mode")
	if a.Structure == triangular {
		a.Op, a.Unit = r.operation(), r.choice("kind of diagonal")
	}
	rows = r.size()
	if a.Storage == banded && a.Upper {
		a.above = r.size()
	} else if a.Storage == banded {
		a.below = r.size()
	}
	return a, rows, rows
}

// stride takes the distance between the members of a batch, in a routine that has those.
func (r *routine) stride(args *emit.Args, name string) {
	if r.is("Strided") {
		args.Long(name+"_stride", r.Long()*r.data.Bytes())
	}
}

func multiplyVector(r *routine) error {
	var args emit.Args
	a, rows, columns := r.level2Matrix()
	r.scalar(r.data).Pass(&args, "alpha", r.data)
	r.place(&a, rows)
	r.stride(&args, "a")
	if a.Op.Transposed {
		rows, columns = columns, rows
	}
	indirect := r.is("vBatched")
	passVector := func(name string, length int) {
		v := r.stridedVector()
		if indirect && v.increment < 0 {
			r.Fail(standin.Unsupported("with a negative increment"))
		}
		v.pass(&args, name, length)
		r.stride(&args, name)
	}
	passVector("x", columns)
	r.scalar(r.data).Pass(&args, "beta", r.data)
	passVector("y", rows)
	count := 1
	if r.is("Batched") {
		count = r.size()
	}
	if columns == 0 {
		return r.Err()
	}
	return r.launch(gemvKernel{a.form, r.data, indirect}.launch(args, &a, rows, columns, count))
}

// multiplyByTriangle works from a copy of x, since the result replaces it.
func multiplyByTriangle(r *routine) error {
	a, n, _ := r.level2Matrix()
	r.place(&a, n)
	x := r.stridedVector()
	old := vector{r.scratch(n * r.data.Bytes()), r.data, 1}
	r.Fail(r.launch(r.overPairs(move, r.data, n, x, old)))
	var args emit.Args
	old.pass(&args, "x", n)
	x.pass(&args, "y", n)
	return r.launch(gemvKernel{A: a.form, Result: r.data}.launch(args, &a, n, n, 1))
}

// gemvKernel computes y = alpha A x + beta y. Without alpha and beta it gives A x, and without x the sums of A's rows.
type gemvKernel struct {
	A        form
	Result   emit.Data
	Indirect bool
}

func (k gemvKernel) Name() string { return string(k.A.Structure) + "mv_" + k.A.Data.String() }

// rowsPerBlock is chosen so that a warp reads whole sectors, whichever way the matrix lies.
func (k gemvKernel) rowsPerBlock() int {
	if k.A.Op.Transposed {
		return 8
	}
	return 16
}

func (k gemvKernel) launch(args emit.Args, a *matrix, rows, columns, count int) *standin.Launch {
	blocks := standin.Blocks(rows, k.rowsPerBlock())
	l := &standin.Launch{Kernel: k, Args: args, Grid: [3]int{blocks * count, 1, 1}, Threads: blockThreads, Shared: blockThreads * 16}
	l.Args.Int("rows", rows)
	l.Args.Int("columns", columns)
	l.Args.Int("blocks", blocks)
	a.pass(&l.Args, "a")
	return l
}

func (k gemvKernel) Write(b *emit.Builder) {
	const unrolled = 4
	rows, shares := k.rowsPerBlock(), blockThreads/k.rowsPerBlock()
	thread, block, blocks := b.Special("tid.x"), b.Special("ctaid.x"), b.Param("blocks")
	member, firstRow := block.Div(blocks), block.Apply("rem", blocks).Times(rows)
	ownRow, share := thread.Modulo(rows), thread.Over(rows)
	if k.A.Op.Transposed {
		ownRow, share = thread.Over(shares), thread.Modulo(shares)
	}
	a := k.A.param(b, "a")
	a.start = memberOf(b, "a", member, k.Indirect)
	row, columns := firstRow.Add(ownRow), b.Param("columns")
	if standin.HasScalar(b, "alpha") { // BLAS promises not to read A and x if alpha is zero.
		columns = standin.ScalarParam(b, "alpha", k.Result).IsNotZero().Select(columns, b.Int(0))
	}
	var x emit.Value
	if b.Has("x") {
		x = memberOf(b, "x", member, k.Indirect)
	}
	sum, rowInside := b.Zero(k.A.Data), row.Less(b.Param("rows"))
	b.For(share, columns, b.Int(unrolled*shares), func(first emit.Value) {
		var pairs [unrolled][2]emit.Number
		for i := range pairs {
			column := first.Plus(i * shares)
			inside := rowInside.And(column.Less(columns))
			pairs[i] = [2]emit.Number{a.element(row, column, inside), {Re: sum.Re.Like(1)}}
			if x.Exists() {
				pairs[i][1] = x.Index(column, b.Param("x_step")).At(0).Load(k.A.Data, inside)
			}
		}
		for _, pair := range pairs {
			sum.Accumulate(pair[0], pair[1])
		}
	})
	sumType := k.A.Data
	if sumType.Bytes() < 4 {
		sumType = emit.Single
	}
	b.Shared().Element(share.Times(rows).Add(ownRow), sumType.Bytes()).At(0).Store(sumType, emit.Always, sum)
	b.Barrier()
	row = firstRow.Add(thread)
	b.If(thread.Less(b.Int(rows)).And(row.Less(b.Param("rows"))), func() {
		sums := b.Shared().Element(thread, sumType.Bytes())
		total := b.Zero(sumType)
		for i := range shares {
			total = total.Add(sums.At(i*rows*sumType.Bytes()).Load(sumType, emit.Always))
		}
		y := memberOf(b, "y", member, k.Indirect).Index(row, b.Param("y_step")).At(0)
		if standin.HasScalar(b, "alpha") {
			beta := standin.ScalarParam(b, "beta", k.Result)
			total = total.Mul(standin.ScalarParam(b, "alpha", k.Result)).Add(y.Load(k.Result, beta.IsNotZero()).Mul(beta))
		}
		y.Store(k.Result, emit.Always, total)
	})
}
