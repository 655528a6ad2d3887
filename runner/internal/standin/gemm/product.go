// Package gemm generates and launches matrix products, for the cuBLAS and cuBLASLt stand-ins.
//
// A block computes one tile of the result. It streams slices of A and B through shared memory (operand.go), multiplies
// them on tensor cores (tensor.go) or with plain multiply-adds (plain.go), and scales and stores the sums (epilogue.go).
// On Hopper, products that are large and aligned enough have a kernel of their own (warpgroup.go).
package gemm

import (
	"slices"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// Matrix is stored by columns, as in BLAS.
type Matrix struct {
	// Address is that of an array of pointers if the product is Indirect.
	Address uint64
	Data    emit.Data
	// Leading is the distance between columns, and Stride that between the matrices of a batch, both in elements.
	Leading, Stride        int
	Transposed, Conjugated bool
}

// Triangle is the part of the result that is written.
type Triangle uint8

// The parts.
const (
	Whole Triangle = iota
	Lower
	Upper
)

// Product is D = alpha A B + beta C for a batch, where A has M rows and K columns, and B has N columns.
type Product struct {
	M, N, K, Batch int
	A, B, C, D     Matrix
	Indirect       bool
	Alpha, Beta    standin.Scalar
	// Scale is the type of alpha and beta.
	Scale emit.Data
	// TF32 allows singles to be rounded for the tensor cores.
	TF32         bool
	Triangle     Triangle
	RealDiagonal bool
	Epilogue     Epilogue
	// HoldsScratch says that an operand is in the stream's scratch memory, so that the product must not use that.
	HoldsScratch bool
}

// Check says what is wrong with a product's sizes or types, if anything.
func (p *Product) Check() error {
	switch {
	case min(p.M, p.N, p.K, p.Batch) < 0:
		return standin.Invalid("a size is negative")
	case !p.A.fits(p.M, p.K), !p.B.fits(p.K, p.N), !p.C.fits(p.M, p.N), !p.D.fits(p.M, p.N):
		return standin.Invalid("a leading dimension is less than its matrix's rows")
	case !p.hasKnownTypes():
		return standin.Unsupported("of %s and %s into %s and %s, scaled in %s", p.A.Data, p.B.Data, p.C.Data, p.D.Data, p.Scale)
	default:
		return nil
	}
}

func (m Matrix) fits(rows, columns int) bool {
	if m.Transposed {
		rows = columns
	}
	return m.Leading >= max(rows, 1)
}

func isFP8(d emit.Data) bool { return d == emit.E4M3 || d == emit.E5M2 }

func (p *Product) hasKnownTypes() bool {
	var results, scales []emit.Data
	switch input := p.A.Data; input {
	case emit.E4M3, emit.E5M2:
		results = []emit.Data{emit.Single, emit.Half, emit.BFloat, emit.E4M3, emit.E5M2}
		return isFP8(p.B.Data) && slices.Contains(results, p.C.Data) && slices.Contains(results, p.D.Data) && p.Scale == emit.Single
	case emit.Half, emit.BFloat:
		results, scales = []emit.Data{input, emit.Single}, []emit.Data{emit.Single, emit.Half}
	case emit.Int8:
		results, scales = []emit.Data{input, emit.Int32, emit.Single}, []emit.Data{emit.Single, emit.Int32}
	case emit.Single, emit.Double, emit.Complex, emit.DoubleComplex:
		results, scales = []emit.Data{input}, []emit.Data{input, input.Real()}
	default:
		return false
	}
	return p.B.Data == p.A.Data && p.C.Data == p.D.Data && slices.Contains(results, p.D.Data) && slices.Contains(scales, p.Scale)
}

// Run checks a product, and queues it.
func (p *Product) Run(host standin.Host, in standin.Stream) error {
	if err := p.Check(); err != nil || p.M*p.N*p.Batch == 0 {
		return err
	}
	gpu, err := host.GPU()
	if err != nil {
		return err
	}
	if p.Alpha.Is(0) { // BLAS promises not to read A and B then.
		p.K = 0
	}
	k := p.chooseKernel(gpu)
	if splits := p.splits(k, gpu); splits > 1 {
		return p.runSplit(host, in, k, splits)
	}
	if p.suitsWarpgroups(gpu) {
		return p.runOnWarpgroups(host, in, gpu)
	}
	return host.Launch(in, p.launch(k, p.K, p.K))
}

// launch gives each member of the batch a depth of its own, up to a total. Only a split product uses that.
func (p *Product) launch(k kernel, depth, totalDepth int) *standin.Launch {
	tilesM, tilesN := standin.Blocks(p.M, k.Tile.M), standin.Blocks(p.N, k.Tile.N)
	l := &standin.Launch{Kernel: k, Grid: [3]int{tilesM * tilesN * p.Batch, 1, 1}, Threads: k.Tile.threads(), Shared: k.Stages * k.stageBytes()}
	l.Args.Int("k", depth)
	if depth != totalDepth {
		l.Args.Int("total_k", totalDepth)
	}
	l.Args.Int("tiles_m", tilesM)
	l.Args.Int("tiles_n", tilesN)
	p.A.pass(&l.Args, "a")
	p.B.pass(&l.Args, "b")
	p.passEpilogue(&l.Args)
	return l
}

func (m Matrix) pass(args *emit.Args, name string) {
	args.Pointer(name, m.Address)
	args.Long(name+"_pitch", m.Leading*m.Data.Bytes())
	args.Long(name+"_stride", m.Stride*m.Data.Bytes())
}

// matrixParam is the address of a member of the batch.
func matrixParam(b *emit.Builder, name string, member emit.Value, indirect bool) emit.Value {
	if indirect {
		return b.Param(name).Element(member, 8).At(0).LoadBits(emit.S64, 1, 8, emit.Always)[0]
	}
	return b.Param(name).Index(member, b.Param(name+"_stride"))
}
