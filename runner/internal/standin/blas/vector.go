package blas

import (
	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

const blockThreads = 256

// vector is one as BLAS gives it: with a negative increment, the address is that of its last element.
type vector struct {
	address   uint64
	data      emit.Data
	increment int
}

// vector takes one. In the routines whose names end in Ex, it comes with its type.
func (r *routine) vector() vector {
	v := vector{address: r.Pointer(), data: r.data}
	if r.is("Ex") {
		v.data = r.dataType()
	}
	v.increment = r.Int()
	return v
}

// stridedVector takes one of level 2, where the increment must not be zero.
func (r *routine) stridedVector() vector {
	v := r.vector()
	r.Require(v.increment != 0, "an increment is zero")
	return v
}

func (v vector) pass(args *emit.Args, name string, length int) {
	step := v.increment * v.data.Bytes()
	args.Pointer(name, v.address-uint64(min(step, 0)*(length-1)))
	args.Long(name+"_step", step)
}

// elementOf is the place of an element of a vector that has been passed.
func elementOf(b *emit.Builder, name string, index emit.Value) emit.Place {
	return b.Param(name).Index(index, b.Param(name+"_step")).At(0)
}

// overElements makes a launch with a thread for each of some elements.
func overElements(k standin.Kernel, count int) *standin.Launch {
	l := &standin.Launch{Kernel: k, Grid: [3]int{standin.Blocks(count, blockThreads), 1, 1}, Threads: blockThreads}
	l.Args.Int("n", count)
	return l
}

// vectorOp is what vectorKernel does to each pair of elements.
type vectorOp string

const (
	scal vectorOp = "scal"
	axpy vectorOp = "axpy"
	move vectorOp = "copy"
	swap vectorOp = "swap"
	rot  vectorOp = "rot"
)

type vectorKernel struct {
	Op           vectorOp
	Data, Factor emit.Data
}

func (k vectorKernel) Name() string { return string(k.Op) + "_" + k.Data.String() }

func (k vectorKernel) Write(b *emit.Builder) {
	i := b.GlobalThread()
	b.If(i.Less(b.Param("n")), func() {
		atX := elementOf(b, "x", i)
		x := atX.Load(k.Data, emit.Always)
		if k.Op == scal {
			atX.Store(k.Data, emit.Always, x.Mul(standin.ScalarParam(b, "alpha", k.Factor)))
			return
		}
		atY := elementOf(b, "y", i)
		switch k.Op {
		case axpy:
			x = x.Mul(standin.ScalarParam(b, "alpha", k.Factor)).Add(atY.Load(k.Data, emit.Always))
		case swap:
			atX.Store(k.Data, emit.Always, atY.Load(k.Data, emit.Always))
		case rot:
			y, cosine, sine := atY.Load(k.Data, emit.Always), standin.ScalarParam(b, "cosine", k.Factor.Real()), standin.ScalarParam(b, "sine", k.Factor)
			atX.Store(k.Data, emit.Always, x.Mul(cosine).Add(y.Mul(sine)))
			x = y.Mul(cosine).Sub(x.Mul(sine.Conjugate()))
		default:
		}
		atY.Store(k.Data, emit.Always, x)
	})
}

func addLevel1(all routines) {
	all.add(allTypes("scal")+"Csscal Zdscal ScalEx", scaleVector)
	all.add(allTypes("axpy")+"AxpyEx", addVectors)
	all.add(allTypes("copy")+"CopyEx", func(r *routine) error { return r.launch(r.overPairs(move, r.data, r.Int(), r.vector(), r.vector())) })
	all.add(allTypes("swap")+"SwapEx", func(r *routine) error { return r.launch(r.overPairs(swap, r.data, r.Int(), r.vector(), r.vector())) })
	all.add(allTypes("rot")+"Csrot Zdrot", rotateVectors)
}

func (r *routine) overPairs(op vectorOp, factor emit.Data, n int, x, y vector) *standin.Launch {
	if x.data != y.data {
		r.Fail(standin.Unsupported("of %s with %s", x.data, y.data))
	}
	if y.increment == 0 && n > 1 {
		r.Fail(standin.Unsupported("with a result whose increment is zero"))
	}
	l := overElements(vectorKernel{op, x.data, factor}, n)
	x.pass(&l.Args, "x", n)
	y.pass(&l.Args, "y", n)
	return l
}

// factor takes alpha and the vector x that follows it. Some complex routines have a real alpha, and some name its type.
func (r *routine) factor() (alpha standin.Scalar, d emit.Data, x vector) {
	address, d := r.scalarPointer(), r.data
	switch {
	case r.is("Ex"):
		d = r.dataType()
	case r.is("Css"), r.is("Zds"):
		d = d.Real()
	}
	x = r.vector()
	if d.Register() != x.data.Register() || d.Parts() > x.data.Parts() {
		r.Fail(standin.Unsupported("of %s by %s", x.data, d))
	}
	return r.scalarAt(address, d), d, x
}

func scaleVector(r *routine) error {
	n := r.Int()
	alpha, factor, x := r.factor()
	if x.increment <= 0 {
		return r.Err()
	}
	l := overElements(vectorKernel{scal, x.data, factor}, n)
	x.pass(&l.Args, "x", n)
	alpha.Pass(&l.Args, "alpha", factor)
	return r.launch(l)
}

func addVectors(r *routine) error {
	n := r.Int()
	alpha, factor, x := r.factor()
	if alpha.Is(0) {
		return r.Err()
	}
	l := r.overPairs(axpy, factor, n, x, r.vector())
	alpha.Pass(&l.Args, "alpha", factor)
	return r.launch(l)
}

func rotateVectors(r *routine) error {
	sine := r.data
	if r.is("Csrot") || r.is("Zdrot") {
		sine = sine.Real()
	}
	l := r.overPairs(rot, sine, r.Int(), r.vector(), r.vector())
	r.scalar(sine.Real()).Pass(&l.Args, "cosine", sine.Real())
	r.scalar(sine).Pass(&l.Args, "sine", sine)
	return r.launch(l)
}
