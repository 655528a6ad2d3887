package blas

import (
	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
	"github.com/warpsim/warpsim/runner/internal/standin/gemm"
)

func addGEMM(all routines) {
	for _, form := range []string{"", "Batched", "StridedBatched"} {
		all.add(allTypes("gemm"+form)+"Hgemm"+form+" Cgemm3m"+form+" Gemm"+form+"Ex", multiplyMatrices)
	}
	all.add("Zgemm3m SgemmEx CgemmEx Cgemm3mEx", multiplyMatrices)
}

func addLevel3(all routines) {
	all.add(allTypes("syrk")+"Cherk Zherk", updateRankK)
	all.add(allTypes("symm")+"Chemm Zhemm", multiplyBySymmetric)
	all.add(allTypes("trsm")+allTypes("trsmBatched"), solveMatrix)
}

// operand takes a matrix of a product: its pointer, perhaps its type, its leading dimension, and perhaps its stride.
func (r *routine) operand(op operation) gemm.Matrix {
	m := gemm.Matrix{Address: r.Pointer(), Data: r.data, Transposed: op.Transposed}
	if r.is("Ex") {
		m.Data = r.dataType()
	}
	m.Leading, m.Conjugated = r.Int(), op.Conjugated && m.Data.IsComplex()
	if r.is("Strided") {
		m.Stride = r.Long()
	}
	return m
}

// computeType reads a cublasComputeType_t, or the cudaDataType that C programs may still pass for one.
// It returns the type of alpha and beta, and whether singles may be rounded to TF32.
func computeType(c *standin.Call, value int, result emit.Data) (scale emit.Data, tf32 bool) {
	switch value {
	case 64, 65, int(emit.Half):
		scale = emit.Half
	case 68, 69, 78, int(emit.Single), int(emit.Complex):
		scale = emit.Single
	case 74, 75, 77: // These allow halves, bfloats and TF32. The last is as exact as either of the others.
		scale, tf32 = emit.Single, true
	case 70, 71, 79, int(emit.Double), int(emit.DoubleComplex):
		scale = emit.Double
	case 72, 73, int(emit.Int32):
		scale = emit.Int32
	default:
		c.Fail(standin.Unsupported("with compute type %d", value))
	}
	if result.IsComplex() {
		scale += emit.Complex
	}
	return scale, tf32
}

func (r *routine) allowsTF32() bool {
	const tensorOps, tf32, modeBits = 1, 3, 15
	mode := r.handle.MathMode & modeBits
	return mode == tensorOps || mode == tf32
}

func (r *routine) multiply(p *gemm.Product) error {
	if r.Err() != nil {
		return r.Err()
	}
	p.D = p.C
	return p.Run(r, r.handle.Stream)
}

func multiplyMatrices(r *routine) error {
	opA, opB := r.operation(), r.operation()
	p := &gemm.Product{M: r.Int(), N: r.Int(), K: r.Int(), Batch: 1, Scale: r.data, TF32: r.allowsTF32()}
	alpha := r.scalarPointer()
	p.A, p.B = r.operand(opA), r.operand(opB)
	beta := r.scalarPointer()
	p.C = r.operand(operation{})
	if r.is("Batched") {
		p.Batch, p.Indirect = r.Int(), !r.is("Strided")
	}
	if r.is("Gemm") {
		const pedanticSingle = 69
		value := r.Enum()
		scale, tf32 := computeType(r.Call, value, p.C.Data)
		p.Scale, p.TF32 = scale, tf32 || p.TF32 && value != pedanticSingle
	}
	p.Alpha, p.Beta = r.scalarAt(alpha, p.Scale), r.scalarAt(beta, p.Scale)
	return r.multiply(p)
}

// updateRankK is syrk and herk: a product of A with its transpose, of which one triangle is kept.
func updateRankK(r *routine) error {
	p := &gemm.Product{Batch: 1, Scale: r.data, Triangle: gemm.Lower, RealDiagonal: r.is("herk"), TF32: r.allowsTF32()}
	if r.choice("fill mode") {
		p.Triangle = gemm.Upper
	}
	if p.RealDiagonal {
		p.Scale = r.data.Real()
	}
	transposed := r.operation().Transposed
	p.N, p.K, p.Alpha = r.Int(), r.Int(), r.scalar(p.Scale)
	p.A = r.operand(operation{transposed, transposed && p.RealDiagonal})
	p.M, p.B = p.N, p.A
	p.B.Transposed, p.B.Conjugated = !transposed, !transposed && p.RealDiagonal
	p.Beta, p.C = r.scalar(p.Scale), r.operand(operation{})
	return r.multiply(p)
}

// multiplyBySymmetric is symm and hemm. It fills in the other triangle in a copy.
func multiplyBySymmetric(r *routine) error {
	right := r.choice("side")
	a := matrix{form: r.formOf()}
	a.Upper = r.choice("fill mode")
	p := &gemm.Product{M: r.size(), N: r.size(), Alpha: r.scalar(r.data), Batch: 1, Scale: r.data, TF32: r.allowsTF32()}
	p.K = p.M
	if right {
		p.K = p.N
	}
	r.place(&a, p.K)
	p.B, p.Beta, p.C = r.operand(operation{}), r.scalar(r.data), r.operand(operation{})
	whole := matrix{form: form{Data: r.data, Structure: general}, address: r.scratch(p.K * p.K * r.data.Bytes()), leading: max(p.K, 1)}
	l := matrixKernel{Op: expand, A: a.form}.launch(&whole, p.K, p.K)
	a.pass(&l.Args, "a")
	r.Fail(r.launch(l))
	p.A, p.HoldsScratch = gemm.Matrix{Address: whole.address, Data: r.data, Leading: whole.leading}, true
	if right {
		p.A, p.B = p.B, p.A
	}
	return r.multiply(p)
}
