package gemm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
	"github.com/warpsim/warpsim/sim"
)

// A slice of an operand comes in panels, each of which is one tensor copy: 64 lines of 128 swizzled bytes.
const (
	panelLines, lineBytes = 64, 128
	panelBytes            = panelLines * lineBytes
	// stepBytes is how much of K one wgmma covers.
	stepBytes = 32

	warpgroups, warpgroupThreads = 2, 4 * warpSize
	warpgroupStages              = 4
	mbarrierBytes                = 8
)

// warpgroupKernel is a product on Hopper. One warp asks for panels with tensor copies, and two warpgroups multiply
// them with wgmma. As in tensorMultiplier, B is the first operand: a warpgroup has one panel of B, and all those of A.
type warpgroupKernel struct {
	A, B operand
	// PanelsA is how many a block has. A cluster's blocks share them, and each fetches its part for all.
	PanelsA, Cluster int
	Output           output
}

func (k warpgroupKernel) tileM() int      { return k.PanelsA * panelLines }
func (k warpgroupKernel) tileN() int      { return warpgroups * panelLines }
func (k warpgroupKernel) stageBytes() int { return (k.PanelsA + warpgroups) * panelBytes }

// depth is how much of K a stage has.
func (k warpgroupKernel) depth() int { return lineBytes / k.A.Data.Bytes() }

func (k warpgroupKernel) sharedBytes() int {
	return warpgroupStages * (k.stageBytes() + 2*mbarrierBytes)
}

func (k warpgroupKernel) Name() string {
	letters := map[bool]string{false: "n", true: "t"}
	return fmt.Sprintf("gemm_%s_wgmma_%dx%d_%s%s", k.A.Data, k.tileM(), k.tileN(), letters[k.A.AlongK], letters[!k.B.AlongK])
}

func (p *Product) suitsWarpgroups(gpu standin.GPU) bool {
	const hopper, alignment = 90, 16
	aligned := func(m Matrix) bool {
		return m.Stride >= 0 && (int(m.Address)|m.Leading*m.Data.Bytes()|m.Stride*m.Data.Bytes())%alignment == 0
	}
	// wgmma can transpose only 16-bit elements.
	readable := p.A.Data.Bytes() == 2 || p.A.Transposed && !p.B.Transposed
	onTensorCores := p.chooseUnit(gpu.Capability) == ampereUnit && p.A.Data != emit.Double
	return gpu.Capability == hopper && gpu.SharedPerBlock >= (warpgroupKernel{PanelsA: 4}).sharedBytes() && onTensorCores && readable &&
		!p.Indirect && aligned(p.A) && aligned(p.B) && min(p.M, p.N) > panelLines && p.K > 0
}

// choosePanels takes the panels of A with which the busiest SM has the least to do.
func (p *Product) choosePanels(sms int) int {
	cost := func(panels int) int {
		k := warpgroupKernel{PanelsA: panels}
		return p.busiestSM(tile{M: k.tileM(), N: k.tileN()}, sms, tensorLoadCost)
	}
	return slices.MinFunc([]int{4, 2, 1}, func(a, b int) int { return cmp.Compare(cost(a), cost(b)) })
}

func (p *Product) runOnWarpgroups(host standin.Host, in standin.Stream, gpu standin.GPU) error {
	k := warpgroupKernel{
		A: operand{Data: p.A.Data, AlongK: p.A.Transposed}, B: operand{Data: p.B.Data, AlongK: !p.B.Transposed},
		PanelsA: p.choosePanels(gpu.SMs), Cluster: 1, Output: p.output(),
	}
	tilesN := standin.Blocks(p.N, k.tileN())
	if tilesN%2 == 0 && k.PanelsA > 1 {
		k.Cluster = 2
	}
	tilesM := standin.Blocks(p.M, k.tileM())
	l := &standin.Launch{Kernel: k, Grid: [3]int{tilesM * tilesN * p.Batch, 1, 1}, Threads: warpgroups*warpgroupThreads + warpSize, Shared: k.sharedBytes()}
	mapA, errA := p.tensorMapOf(p.A, k.A.AlongK, p.M)
	mapB, errB := p.tensorMapOf(p.B, k.B.AlongK, p.N)
	if err := cmp.Or(errA, errB); err != nil {
		return standin.Invalid("%v", err)
	}
	l.Args.Opaque("a", mapA)
	l.Args.Opaque("b", mapB)
	l.Args.Int("k", p.K)
	l.Args.Int("tiles_m", tilesM)
	l.Args.Int("tiles_n", tilesN)
	p.passEpilogue(&l.Args)
	return host.Launch(in, l)
}

// tensorMapOf describes an operand that has an extent along M or N. What lies outside it reads as zero.
func (p *Product) tensorMapOf(m Matrix, alongK bool, extent int) ([]byte, error) {
	bytes := m.Data.Bytes()
	t := sim.TensorMap{
		Element: map[int]sim.TensorElement{1: sim.TensorU8, 2: sim.TensorU16, 4: sim.TensorTF32}[bytes], Address: m.Address,
		Sizes: []uint64{uint64(extent), uint64(p.K), uint64(p.Batch)}, Strides: []uint64{uint64(m.Leading * bytes), uint64(m.Stride * bytes)},
		Box: []uint32{uint32(lineBytes / bytes), panelLines, 1}, SwizzleBytes: lineBytes,
	}
	if alongK {
		slices.Reverse(t.Sizes[:2])
	}
	return t.Encode()
}

// ring is a block's stages, as one of its warps goes round them. Each has an mbarrier that says when it is full,
// and one that says when every warpgroup of the cluster has emptied it.
type ring struct {
	warpgroupKernel
	b *emit.Builder
	// turn counts the stages that the warp has been through.
	turn emit.Value
}

func (r ring) stageAt(turn emit.Value) emit.Value {
	return r.b.Shared().Element(turn.Modulo(warpgroupStages), r.stageBytes())
}

func (r ring) fullAt(turn emit.Value) emit.Value {
	return r.b.Shared().Plus(warpgroupStages*r.stageBytes()).Element(turn.Modulo(warpgroupStages), 2*mbarrierBytes)
}

func (r ring) emptyAt(turn emit.Value) emit.Value { return r.fullAt(turn).Plus(mbarrierBytes) }

// wait waits until an mbarrier has completed the phase with a number. That before the first counts as complete.
func (r ring) wait(barrier, phase emit.Value) {
	parity := phase.Modulo(2)
	r.b.Until(func() emit.Value {
		return r.b.Result(emit.Predicate, "mbarrier.try_wait.parity.shared.b64", barrier.At(0), parity)
	})
}

// eachSlice runs a body for each stage's worth of K, and gives it where that starts.
func (r ring) eachSlice(body func(first emit.Value)) {
	r.b.For(r.b.Int(0), r.b.Param("k"), r.b.Int(r.depth()), func(first emit.Value) {
		body(first)
		r.turn.Increase(r.b.Int(1))
	})
}

func (k warpgroupKernel) Write(b *emit.Builder) {
	b.UseSpecificFeatures()
	b.RequireClusters(k.Cluster)
	syncCluster := func() {
		b.Op("barrier.cluster.arrive.relaxed")
		b.Op("barrier.cluster.wait")
	}
	r := ring{warpgroupKernel: k, b: b, turn: b.Int(0).Copy()}
	thread := b.Special("tid.x")
	b.If(thread.Less(b.Int(warpgroupStages)), func() {
		b.Op("mbarrier.init.shared.b64", r.fullAt(thread).At(0), b.Int(1))
		b.Op("mbarrier.init.shared.b64", r.emptyAt(thread).At(0), b.Int(warpgroups*k.Cluster))
	})
	b.Op("fence.mbarrier_init.release.cluster")
	syncCluster()

	block := b.Special("ctaid.x")
	tilesM, tilesN := b.Param("tiles_m"), b.Param("tiles_n")
	rest := block.Div(tilesN)
	member := rest.Div(tilesM)
	firstN := block.Sub(rest.Mul(tilesN)).Times(k.tileN())
	firstM := rest.Sub(member.Mul(tilesM)).Times(k.tileM())
	producer := b.Int(warpgroups * warpgroupThreads)
	b.If(thread.Compare("eq", producer), func() { r.produce(firstM, firstN, member) })
	b.If(thread.Less(producer), func() {
		result := r.consume(thread)
		result.m = result.m.Add(firstM)
		result.n = result.n.Add(firstN)
		k.Output.write(b, member, result)
	})
	if k.Cluster > 1 { // A block must outlive what the other sends it.
		syncCluster()
	}
}

func (r ring) produce(firstM, firstN, member emit.Value) {
	const opcode = "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
	b := r.b
	mapA, mapB := b.AddressOf("a"), b.AddressOf("b")
	share := r.PanelsA / r.Cluster
	firstPanel := b.Special("cluster_ctarank").Times(share)
	r.eachSlice(func(firstK emit.Value) {
		box := func(tensorMap emit.Value, o operand, line emit.Value) emit.Text {
			if o.AlongK {
				return emit.Text(fmt.Sprintf("[%s, %s]", tensorMap, emit.Vector{firstK, line, member}))
			}
			return emit.Text(fmt.Sprintf("[%s, %s]", tensorMap, emit.Vector{line, firstK, member}))
		}
		stage, full := r.stageAt(r.turn), r.fullAt(r.turn).At(0)
		r.wait(r.emptyAt(r.turn), r.turn.Over(warpgroupStages).Plus(1))
		b.Op("mbarrier.arrive.expect_tx.shared.b64", emit.Text("_"), full, b.Int(r.stageBytes()))
		for i := range share {
			panel := firstPanel.Plus(i)
			to, from := stage.Element(panel, panelBytes).At(0), box(mapA, r.A, firstM.Element(panel, panelLines))
			if r.Cluster > 1 {
				b.Op(opcode+".multicast::cluster", to, from, full, b.Int(1<<r.Cluster-1))
			} else {
				b.Op(opcode, to, from, full)
			}
		}
		for i := range warpgroups {
			b.Op(opcode, stage.At((r.PanelsA+i)*panelBytes), box(mapB, r.B, firstN.Plus(i*panelLines)), full)
		}
	})
}

// descriptor tells wgmma where a step of some panels lies.
func descriptor(b *emit.Builder, o operand, panels emit.Value, step int) emit.Value {
	const unit, eightLines, swizzle128 = 16, 8 * lineBytes, 1 << 30
	offset := step * stepBytes
	if !o.AlongK {
		offset = step * stepBytes / o.Data.Bytes() * lineBytes
	}
	low := panels.Plus(offset).Over(unit).Plus(panelBytes / unit << 16)
	return b.Result(emit.S64, "mov.b64", emit.Vector{low, b.Int(swizzle128 | eightLines/unit).Copy()})
}

func (r ring) consume(thread emit.Value) sums {
	b := r.b
	lane := thread.Modulo(warpSize)
	result := sums{m: lane.Modulo(4).Times(2), n: thread.Over(warpSize).Times(fragmentExtent).Add(lane.Over(4)), columns: []int{0, 8}}
	for row := 0; row < r.tileM(); row += 8 {
		result.rows = append(result.rows, row, row+1)
	}
	result.clear(b, kernel{A: r.A}.sumType())
	var accumulators emit.Vector
	for i := 0; i < len(result.rows); i += 2 {
		accumulators = append(accumulators, result.values[0][i].Re, result.values[0][i+1].Re, result.values[1][i].Re, result.values[1][i+1].Re)
	}

	opcode, options := r.instruction()
	// One thread of each warpgroup tells each block of the cluster when a stage is free.
	rank := thread.Modulo(warpgroupThreads)
	releases := rank.Less(b.Int(r.Cluster))
	r.eachSlice(func(firstK emit.Value) {
		panelsA := r.stageAt(r.turn)
		panelB := panelsA.Plus(r.PanelsA*panelBytes).Element(thread.Over(warpgroupThreads), panelBytes)
		r.wait(r.fullAt(r.turn), r.turn.Over(warpgroupStages))
		b.Op("wgmma.fence.sync.aligned")
		for step := range lineBytes / stepBytes {
			b.Op(opcode, accumulators, descriptor(b, r.B, panelB, step), descriptor(b, r.A, panelsA, step), options)
		}
		b.Op("wgmma.commit_group.sync.aligned")
		// These products go on, while the stage of those before them is given back.
		b.Op("wgmma.wait_group.sync.aligned", b.Int(1))
		b.If(releases.And(b.Int(0).Less(firstK)), func() {
			empty := b.Result(emit.S32, "mapa.shared::cluster.u32", r.emptyAt(r.turn.Plus(-1)), rank)
			b.Op("mbarrier.arrive.shared::cluster.b64", emit.Text("_"), empty.At(0))
		})
	})
	b.Op("wgmma.wait_group.sync.aligned", b.Int(0))
	return result
}

// instruction returns the opcode of a product, and its operands from scale-d on.
func (k warpgroupKernel) instruction() (opcode string, options emit.Text) {
	names := map[emit.Data]string{emit.Half: "f16", emit.BFloat: "bf16", emit.Single: "tf32", emit.E4M3: "e4m3", emit.E5M2: "e5m2", emit.Int8: "s8"}
	transposed := map[bool]string{true: ", 0", false: ", 1"}
	sum, rest := "f32", "1, 1, 1"
	switch {
	case k.A.Data == emit.Int8:
		sum, rest = "s32", "1"
	case k.A.Data.Bytes() == 2:
		rest += transposed[k.B.AlongK] + transposed[k.A.AlongK]
	}
	shape := fmt.Sprintf("m%dn%dk%d", panelLines, k.tileM(), stepBytes/k.A.Data.Bytes())
	return fmt.Sprintf("wgmma.mma_async.sync.aligned.%s.%s.%s.%s", shape, sum, names[k.B.Data], names[k.A.Data]), emit.Text(rest)
}
