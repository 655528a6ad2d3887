package blas

import (
	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// These are the routines that compute each element of a matrix from a few others.
func addUpdates(all routines) {
	all.add("Sger Dger Cgeru Zgeru Cgerc Zgerc", updateGeneral)
	all.add(allTypes("syr")+allTypes("syr2")+"Sspr Dspr Sspr2 Dspr2 Cher Zher Cher2 Zher2 Chpr Zhpr Chpr2 Zhpr2", updateSymmetric)
	all.add(allTypes("geam"), addMatrices)
	all.add(allTypes("dgmm"), scaleByDiagonal)
}

// matrixOp is what matrixKernel does.
type matrixOp string

const (
	rank1  matrixOp = "rank1"  // C += alpha x y'
	rank2  matrixOp = "rank2"  // C += alpha x y' + (alpha x y')'
	geam   matrixOp = "geam"   // C = alpha A + beta B
	dgmm   matrixOp = "dgmm"   // C = diag(x) A, or A diag(y)
	expand matrixOp = "expand" // C = A
)

// matrixKernel has a thread for each element of C, in tiles of 32 rows, which also suit a transposed operand.
type matrixKernel struct {
	Op        matrixOp
	A, B, C   form
	Factor    emit.Data
	Conjugate bool
}

const tileRows, tileColumns = 32, blockThreads / 32

func (k matrixKernel) Name() string { return string(k.Op) + "_" + k.C.Data.String() }

func (k matrixKernel) launch(c *matrix, rows, columns int) *standin.Launch {
	k.C = c.form
	l := &standin.Launch{Kernel: k, Grid: [3]int{standin.Blocks(rows, tileRows) * standin.Blocks(columns, tileColumns), 1, 1}, Threads: blockThreads}
	l.Args.Int("rows", rows)
	l.Args.Int("columns", columns)
	c.pass(&l.Args, "c")
	return l
}

func (k matrixKernel) Write(b *emit.Builder) {
	d, thread, block := k.C.Data, b.Special("tid.x"), b.Special("ctaid.x")
	tiles := b.Param("rows").Plus(tileRows - 1).Over(tileRows)
	row, column := block.Apply("rem", tiles).Times(tileRows).Add(thread.Modulo(tileRows)), block.Div(tiles).Times(tileColumns).Add(thread.Over(tileRows))
	c, inside := k.C.param(b, "c").stored(row, column, row.Less(b.Param("rows")).And(column.Less(b.Param("columns"))))
	scaled := func(f form, matrix, factor string) emit.Number {
		scalar := standin.ScalarParam(b, factor, d)
		return f.param(b, matrix).element(row, column, inside.And(scalar.IsNotZero())).Mul(scalar)
	}
	var result emit.Number
	switch {
	case k.Op == geam:
		result = scaled(k.A, "a", "alpha").Add(scaled(k.B, "b", "beta"))
	case k.Op == expand:
		result = k.A.param(b, "a").element(row, column, inside)
	case k.Op == dgmm && b.Has("x"):
		result = k.A.param(b, "a").element(row, column, inside).Mul(elementOf(b, "x", row).Load(d, inside))
	case k.Op == dgmm:
		result = k.A.param(b, "a").element(row, column, inside).Mul(elementOf(b, "y", column).Load(d, inside))
	default:
		result = c.Load(d, inside).Add(k.outerProduct(b, row, column, inside))
	}
	if k.C.Structure == hermitian {
		result = result.Unless(row.Compare("eq", column), emit.Number{Re: result.Re})
	}
	c.Store(d, inside, result)
}

func (k matrixKernel) outerProduct(b *emit.Builder, row, column, inside emit.Value) emit.Number {
	transposed := func(n emit.Number) emit.Number {
		if k.Conjugate {
			return n.Conjugate()
		}
		return n
	}
	alpha := standin.ScalarParam(b, "alpha", k.Factor)
	inside = inside.And(alpha.IsNotZero())
	term := func(i, j emit.Value) emit.Number {
		return elementOf(b, "x", i).Load(k.C.Data, inside).Mul(transposed(elementOf(b, "y", j).Load(k.C.Data, inside))).Mul(alpha)
	}
	if k.Op == rank2 {
		return term(row, column).Add(transposed(term(column, row)))
	}
	return term(row, column)
}

func updateGeneral(r *routine) error {
	m, n, alpha, x, y := r.size(), r.size(), r.scalar(r.data), r.stridedVector(), r.stridedVector()
	a := r.generalMatrix(operation{}, m, n)
	l := matrixKernel{Op: rank1, Factor: r.data, Conjugate: r.is("gerc")}.launch(&a, m, n)
	alpha.Pass(&l.Args, "alpha", r.data)
	x.pass(&l.Args, "x", m)
	y.pass(&l.Args, "y", n)
	return r.launch(l)
}

func updateSymmetric(r *routine) error {
	a := matrix{form: r.formOf()}
	k := matrixKernel{Op: rank1, Factor: r.data, Conjugate: a.Structure == hermitian}
	if r.is("r2") {
		k.Op = rank2
	} else if k.Conjugate {
		k.Factor = r.data.Real()
	}
	a.Upper = r.choice("fill mode")
	n, alpha, x := r.size(), r.scalar(k.Factor), r.stridedVector()
	y := x
	if k.Op == rank2 {
		y = r.stridedVector()
	}
	r.place(&a, n)
	l := k.launch(&a, n, n)
	alpha.Pass(&l.Args, "alpha", k.Factor)
	x.pass(&l.Args, "x", n)
	y.pass(&l.Args, "y", n)
	return r.launch(l)
}

// generalMatrix takes one that has some rows and columns after an operation.
func (r *routine) generalMatrix(op operation, rows, columns int) matrix {
	m := matrix{form: form{Data: r.data, Structure: general, Op: op}}
	if op.Transposed {
		rows = columns
	}
	r.place(&m, rows)
	return m
}

func addMatrices(r *routine) error {
	opA, opB, m, n := r.operation(), r.operation(), r.size(), r.size()
	alpha, a := r.scalar(r.data), r.generalMatrix(opA, m, n)
	beta, b := r.scalar(r.data), r.generalMatrix(opB, m, n)
	c := r.generalMatrix(operation{}, m, n)
	for _, operand := range []matrix{a, b} {
		r.Require(operand.address != c.address || !operand.Op.Transposed && operand.leading == c.leading, "a matrix cannot be rearranged in place")
	}
	l := matrixKernel{Op: geam, A: a.form, B: b.form}.launch(&c, m, n)
	alpha.Pass(&l.Args, "alpha", r.data)
	beta.Pass(&l.Args, "beta", r.data)
	a.pass(&l.Args, "a")
	b.pass(&l.Args, "b")
	return r.launch(l)
}

func scaleByDiagonal(r *routine) error {
	right, m, n := r.choice("side"), r.size(), r.size()
	a, diagonal, c := r.generalMatrix(operation{}, m, n), r.vector(), r.generalMatrix(operation{}, m, n)
	l := matrixKernel{Op: dgmm, A: a.form}.launch(&c, m, n)
	a.pass(&l.Args, "a")
	if right {
		diagonal.pass(&l.Args, "y", n)
	} else {
		diagonal.pass(&l.Args, "x", m)
	}
	return r.launch(l)
}
