package blas

import (
	"math"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
	"github.com/warpsim/warpsim/runner/internal/standin/gemm"
)

// The bits of a cublasLtEpilogue_t.
const (
	plainEpilogue = 1 << iota
	withReLU
	withBias
	withReLUGradient
	withBiasGradient
	withGELU
	withGELUGradient
	withAux
	withGradientOfA
	withGradientOfB
)

// heuristicResult is a cublasLtMatmulHeuristicResult_t. The one algorithm that it offers is "whatever suits the product".
type heuristicResult struct {
	Algorithm [8]uint64
	Workspace uint64
	Status    int32
	Waves     float32
	_         [4]int32
}

func addLt(all functions) {
	addLtDescriptors(all)
	routines(all).add("LtMatmul", ltMultiply)
	routines(all).add("LtMatmulAlgoGetHeuristic", func(r *routine) error {
		r.checkLtProduct()
		_, wanted, results, count := r.Pointer(), r.Enum(), r.Pointer(), r.Pointer()
		r.Require(wanted > 0, "it asks for no algorithm")
		r.Fail(standin.Put(r.Call, results, heuristicResult{Waves: 1}))
		return standin.Put(r.Call, count, int32(1))
	})
	routines(all).add("LtMatmulAlgoCheck", func(r *routine) error {
		r.checkLtProduct()
		_, result := r.Pointer(), r.Pointer()
		return standin.Put(r.Call, result, heuristicResult{Waves: 1})
	})
}

func (r *routine) checkLtProduct() {
	var description matmul
	standin.Get(r.Call, r.Pointer(), &description)
	p := r.ltProduct(&description, [4]uint64{}, [4]uint64{r.Pointer(), r.Pointer(), r.Pointer(), r.Pointer()})
	r.Fail(p.Check())
}

// ltMatrix returns a matrix and its sizes after an operation. One that is stored by rows is the transpose of one by columns.
func (r *routine) ltMatrix(address uint64, l layout, op operation) (m gemm.Matrix, rows, columns int) {
	const byRows = 1
	if l.Order > byRows || l.Order < 0 || l.PlaneGap != 0 {
		r.Fail(standin.Unsupported("with a tiled or planar layout"))
	}
	if max(l.Rows, l.Columns) > math.MaxInt32 {
		r.Fail(standin.Unsupported("with a size of more than 31 bits"))
	}
	m = gemm.Matrix{Address: address, Data: knownType(r.Call, int(l.Type)), Leading: int(l.Leading), Stride: int(l.Stride)}
	m.Transposed, m.Conjugated = op.Transposed != (l.Order == byRows), op.Conjugated && m.Data.IsComplex()
	if op.Transposed {
		return m, int(l.Columns), int(l.Rows)
	}
	return m, int(l.Rows), int(l.Columns)
}

// ltProduct puts together the product of A, B, C and D, all but its alpha and beta.
func (r *routine) ltProduct(d *matmul, addresses, layoutsAt [4]uint64) *gemm.Product {
	var layouts [4]layout
	for i, address := range layoutsAt {
		standin.Get(r.Call, address, &layouts[i])
		r.Require(layouts[i].Batch == layouts[0].Batch, "its matrices have batches of different sizes")
		r.Require(layouts[i].BatchMode == layouts[0].BatchMode, "its matrices have different batch modes")
	}
	p := &gemm.Product{Batch: int(layouts[0].Batch), Indirect: layouts[0].BatchMode != 0, Scale: knownType(r.Call, int(d.Scale))}
	_, p.TF32 = computeType(r.Call, int(d.Compute), p.Scale)
	var sizes [5]int
	p.A, p.M, p.K = r.ltMatrix(addresses[0], layouts[0], operationOf(r.Call, int(d.TransposeA)))
	p.B, sizes[0], p.N = r.ltMatrix(addresses[1], layouts[1], operationOf(r.Call, int(d.TransposeB)))
	p.C, sizes[1], sizes[2] = r.ltMatrix(addresses[2], layouts[2], operation{})
	p.D, sizes[3], sizes[4] = r.ltMatrix(addresses[3], layouts[3], operation{})
	r.Require(sizes == [5]int{p.K, p.M, p.N, p.M, p.N}, "the sizes of its matrices do not agree")
	switch {
	case d.TransposeC != 0 || p.C.Transposed != p.D.Transposed:
		r.Fail(standin.Unsupported("with a C that lies otherwise than D"))
	case d.PointerMode > onDevice || d.ScaleModes != [4]int32{}:
		r.Fail(standin.Unsupported("with vectors or blocks of scales"))
	case d.MaximumOfD != 0:
		r.Fail(standin.Unsupported("with the maximum of D"))
	}
	p.Epilogue = r.ltEpilogue(d, p.D.Data)
	if p.D.Transposed { // The product's transpose is computed instead.
		p.M, p.N, p.A, p.B = p.N, p.M, p.B, p.A
		for _, m := range []*gemm.Matrix{&p.A, &p.B, &p.C, &p.D} {
			m.Transposed = !m.Transposed
		}
		if d.Epilogue&^(plainEpilogue|withReLU|withGELU) != 0 {
			r.Fail(standin.Unsupported("with epilogue %d and a D that is stored by rows", d.Epilogue))
		}
	}
	return p
}

func (r *routine) ltEpilogue(d *matmul, result emit.Data) gemm.Epilogue {
	typeOr := func(given int32, otherwise emit.Data) emit.Data {
		if given < 0 {
			return otherwise
		}
		return knownType(r.Call, int(given))
	}
	bias := result
	if result.Bytes() == 1 {
		bias = map[bool]emit.Data{true: emit.Single, false: emit.BFloat}[result == emit.Int8]
	}
	e := gemm.Epilogue{
		Bias:   gemm.Matrix{Data: typeOr(d.BiasType, bias), Stride: int(d.BiasStride)},
		ScaleA: d.Scales[0], ScaleB: d.Scales[1], ScaleC: d.Scales[2], ScaleD: d.Scales[3],
	}
	activation, known := map[int32]gemm.Activation{
		0: gemm.Identity, withReLU: gemm.ReLU, withReLU | withAux: gemm.ReLU, withGELU: gemm.GELU, withGELU | withAux: gemm.GELU,
		withReLUGradient | withAux: gemm.ReLUGradient, withGELUGradient | withAux: gemm.GELUGradient,
	}[d.Epilogue&^(plainEpilogue|withBias|withBiasGradient|withGradientOfA|withGradientOfB)]
	scale := emit.Data(d.Scale)
	if !known || d.Epilogue != plainEpilogue && scale.IsComplex() || activation > gemm.ReLU && scale.Register() != emit.F32 {
		r.Fail(standin.Unsupported("with epilogue %d, scaled in %s", d.Epilogue, scale))
	}
	e.Activation = activation
	if d.Epilogue&withBias != 0 {
		e.Bias.Address = d.Bias
	}
	if d.Epilogue&withAux != 0 {
		e.Aux = gemm.Matrix{Address: d.Aux, Data: typeOr(d.AuxType, result), Leading: int(d.AuxLeading), Stride: int(d.AuxStride)}
	}
	if activation == gemm.ReLU || activation == gemm.ReLUGradient { // Its sizes are in bits.
		e.Aux.Data, e.Aux.Leading, e.Aux.Stride = emit.Int8, e.Aux.Leading/8, e.Aux.Stride/8
	}
	return e
}

func ltMultiply(r *routine) error {
	var d matmul
	var addresses, layouts [4]uint64
	standin.Get(r.Call, r.Pointer(), &d)
	alpha := r.Pointer()
	addresses[0], layouts[0], addresses[1], layouts[1] = r.Pointer(), r.Pointer(), r.Pointer(), r.Pointer()
	beta := r.Pointer()
	addresses[2], layouts[2], addresses[3], layouts[3] = r.Pointer(), r.Pointer(), r.Pointer(), r.Pointer()
	_, _, _ = r.Pointer(), r.Pointer(), r.Long() // The algorithm and the workspace.
	r.handle.Stream, r.handle.PointerMode = standin.Stream(r.Pointer()), d.PointerMode
	if layouts[2] == 0 {
		layouts[2] = layouts[3]
	}
	p := r.ltProduct(&d, addresses, layouts)
	p.Alpha, p.Beta = r.scalarAt(alpha, p.Scale), r.scalarAt(beta, p.Scale)
	r.Require(d.Bias != 0 || d.Epilogue&(withBias|withBiasGradient|withGradientOfA|withGradientOfB) == 0, "its epilogue has no bias")
	if d.Epilogue&withAux != 0 {
		r.Require(d.Aux != 0 && int(d.AuxLeading) >= p.M, "its epilogue has no auxiliary matrix that is large enough")
		r.Require(p.Epilogue.Aux.Data != emit.Int8 || (d.AuxLeading|d.AuxStride)%128 == 0, "the columns of its mask are not a multiple of 128 bits apart")
	}
	if r.Err() != nil {
		return r.Err()
	}
	if err := p.Run(r, r.handle.Stream); err != nil {
		return err
	}
	return r.sumBiasGradient(&d, p)
}

// sumBiasGradient gives the sums of the rows of D or of A, or of the columns of B, if the epilogue asks for those.
func (r *routine) sumBiasGradient(d *matmul, p *gemm.Product) error {
	source, rows, columns := p.D, p.M, p.N
	switch {
	case d.Epilogue&withGradientOfA != 0:
		source, columns = p.A, p.K
	case d.Epilogue&withGradientOfB != 0:
		source, rows, columns = p.B, p.N, p.K
		source.Transposed = !source.Transposed
	case d.Epilogue&withBiasGradient == 0:
		return nil
	}
	if p.Indirect || source.Data.Bytes() == 1 {
		return standin.Unsupported("with the gradient of a bias, for pointers to matrices or for %s", source.Data)
	}
	a := matrix{form: form{Data: source.Data, Structure: general, Op: operation{Transposed: source.Transposed}}, address: source.Address, leading: source.Leading}
	bias := p.Epilogue.Bias
	var args emit.Args
	vector{d.Bias, bias.Data, 1}.pass(&args, "y", rows)
	args.Long("a_stride", source.Stride*source.Data.Bytes())
	args.Long("y_stride", bias.Stride*bias.Data.Bytes())
	return r.launch(gemvKernel{A: a.form, Result: bias.Data}.launch(args, &a, rows, columns, p.Batch))
}
