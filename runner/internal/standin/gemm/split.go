package gemm

import (
	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// splits is into how many parts K is cut, so that a deep product with a small result fills the GPU.
// It costs a second launch, which only a long loop repays.
func (p *Product) splits(k kernel, gpu standin.GPU) int {
	const fewestSlices, slicesInPart, usualDepth = 64, 16, 32
	slices := p.K / min(k.Depth, usualDepth)
	if p.Batch > 1 || p.Indirect || p.HoldsScratch || slices < fewestSlices {
		return 1
	}
	blocks := standin.Blocks(p.M, k.Tile.M) * standin.Blocks(p.N, k.Tile.N)
	return min(gpu.SMs/blocks, slices/slicesInPart)
}

// runSplit computes the parts as a batch, and then adds them up in a fixed order.
func (p *Product) runSplit(host standin.Host, in standin.Stream, k kernel, splits int) error {
	depth := standin.Blocks(standin.Blocks(p.K, k.Depth), splits) * k.Depth
	sum := k.sumType()
	parts := Product{M: p.M, N: p.N, Batch: standin.Blocks(p.K, depth), A: p.A, B: p.B, Alpha: standin.Scalar{Value: 1}, Scale: sum}
	parts.A.Stride, parts.B.Stride = depth*p.A.Leading, depth*p.B.Leading
	if k.A.AlongK {
		parts.A.Stride = depth
	}
	if k.B.AlongK {
		parts.B.Stride = depth
	}
	scratch, err := host.Scratch(in, parts.Batch*p.M*p.N*sum.Bytes())
	if err != nil {
		return err
	}
	parts.D = Matrix{Address: scratch, Data: sum, Leading: p.M, Stride: p.M * p.N}
	k.Output = parts.output()
	if err := host.Launch(in, parts.launch(k, depth, p.K)); err != nil {
		return err
	}
	const threads = 128
	finish := &standin.Launch{Kernel: partAdder{sum, p.output()}, Grid: [3]int{standin.Blocks(p.M*p.N, threads), 1, 1}, Threads: threads}
	finish.Args.Int("count", parts.Batch)
	parts.D.pass(&finish.Args, "parts")
	p.passEpilogue(&finish.Args)
	return host.Launch(in, finish)
}

// partAdder is the second kernel of a split product. A thread has one element.
type partAdder struct {
	Sum    emit.Data
	Output output
}

func (k partAdder) Name() string { return "gemm_add_parts_" + k.Output.D.String() }

func (k partAdder) Write(b *emit.Builder) {
	index, m := b.GlobalThread(), b.Param("m")
	at, stride := b.Param("parts").Element(index, k.Sum.Bytes()), b.Param("parts_stride")
	inside := index.Less(m.Mul(b.Param("n")))
	total := b.Zero(k.Sum)
	b.For(b.Int(0), b.Param("count"), b.Int(1), func(emit.Value) {
		for i, part := range at.At(0).Load(k.Sum, inside).Parts() {
			total.Parts()[i].Increase(part)
		}
		at.Increase(stride)
	})
	k.Output.write(b, b.Int(0), sums{m: index.Apply("rem", m), n: index.Div(m), rows: []int{0}, columns: []int{0}, values: [][]emit.Number{{total}}})
}
