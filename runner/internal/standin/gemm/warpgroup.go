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
	// PanelsA is how many a block has.
	PanelsA int
	// A cluster has so many tiles along M and N. The blocks that need the same panels each fetch a part for all.
	ClusterM, ClusterN int
	Output             output
}

func (k warpgroupKernel) cluster() int    { return k.ClusterM * k.ClusterN }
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
	return fmt.Sprintf("gemm_%s_wgmma_%dx%d_%dx%d_%s%s", k.A.Data, k.tileM(), k.tileN(), k.ClusterM, k.ClusterN, letters[k.A.AlongK], letters[!k.B.AlongK])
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

// clusters counts those that cover the result of one product.
func (p *Product) clusters(k warpgroupKernel) (alongM, alongN int) {
	return standin.Blocks(p.M, k.ClusterM*k.tileM()), standin.Blocks(p.N, k.ClusterN*k.tileN())
}

// chooseShape takes the tile and the cluster with which the busiest SM has the least to do. What limits the largest tile is L2.
func (p *Product) chooseShape(sms int) warpgroupKernel {
	// Some groups have a pair of SMs more, which a cluster of four cannot use. Those of a much smaller GPU may not hold one at all.
	const smsInGroup, fewestForFour = 16, 64
	cost := func(k warpgroupKernel) int {
		atOnce := sms / k.cluster()
		if k.cluster() == 4 {
			atOnce = sms / smsInGroup * smsInGroup / 4
		}
		alongM, alongN := p.clusters(k)
		waves := standin.Blocks(alongM*alongN*p.Batch, max(atOnce, 1))
		return waves * (k.tileM()*k.tileN() + tensorLoadCost*(k.tileM()/k.ClusterN+k.tileN()/k.ClusterM))
	}
	shapes := []warpgroupKernel{{PanelsA: 1, ClusterM: 1, ClusterN: 1}}
	for _, panels := range []int{2, 4} {
		shapes = append(shapes, warpgroupKernel{PanelsA: panels, ClusterM: 1, ClusterN: 1}, warpgroupKernel{PanelsA: panels, ClusterM: 1, ClusterN: 2})
		if sms >= fewestForFour {
			shapes = append(shapes, warpgroupKernel{PanelsA: panels, ClusterM: 2, ClusterN: 2})
		}
	}
	return slices.MinFunc(shapes, func(a, b warpgroupKernel) int { return cmp.Compare(cost(a), cost(b)) })
}

func (p *Product) runOnWarpgroups(host standin.Host, in standin.Stream, gpu standin.GPU) error {
	k := p.chooseShape(gpu.SMs)
	k.A, k.B = operand{Data: p.A.Data, AlongK: p.A.Transposed}, operand{Data: p.B.Data, AlongK: !p.B.Transposed}
	k.Output = p.output()
	alongM, alongN := p.clusters(k)
	l := &standin.Launch{Kernel: k, Grid: [3]int{alongM * alongN * k.cluster() * p.Batch, 1, 1}, Threads: warpgroups*warpgroupThreads + warpSize, Shared: k.sharedBytes()}
	mapA, errA := p.tensorMapOf(p.A, k.A.AlongK, p.M)
	mapB, errB := p.tensorMapOf(p.B, k.B.AlongK, p.N)
	if err := cmp.Or(errA, errB); err != nil {
		return standin.Invalid("%v", err)
	}
	l.Args.Opaque("a", mapA)
	l.Args.Opaque("b", mapB)
	l.Args.Int("k", p.K)
	l.Args.Int("clusters_m", alongM)
	l.Args.Int("clusters_n", alongN)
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
	b.RequireClusters(k.cluster())
	syncCluster := func() {
		b.Op("barrier.cluster.arrive.relaxed")
		b.Op("barrier.cluster.wait")
	}
	r := ring{warpgroupKernel: k, b: b, turn: b.Int(0).Copy()}
	thread := b.Special("tid.x")
	b.If(thread.Less(b.Int(warpgroupStages)), func() {
		b.Op("mbarrier.init.shared.b64", r.fullAt(thread).At(0), b.Int(1))
		b.Op("mbarrier.init.shared.b64", r.emptyAt(thread).At(0), b.Int(warpgroups*k.cluster()))
	})
	b.Op("fence.mbarrier_init.release.cluster")
	syncCluster()

	cluster, rank := b.Special("clusterid.x"), b.Special("cluster_ctarank")
	alongM, alongN := b.Param("clusters_m"), b.Param("clusters_n")
	rest := cluster.Div(alongN)
	member := rest.Div(alongM)
	firstN := cluster.Sub(rest.Mul(alongN)).Times(k.ClusterN).Add(rank.Modulo(k.ClusterN)).Times(k.tileN())
	firstM := rest.Sub(member.Mul(alongM)).Times(k.ClusterM).Add(rank.Over(k.ClusterN)).Times(k.tileM())
	producer := b.Int(warpgroups * warpgroupThreads)
	b.If(thread.Compare("eq", producer), func() { r.produce(firstM, firstN, member) })
	b.If(thread.Less(producer), func() {
		result := r.consume(thread)
		result.m = result.m.Add(firstM)
		result.n = result.n.Add(firstN)
		k.Output.write(b, member, result)
	})
	if k.cluster() > 1 { // A block must outlive what the others send it.
		syncCluster()
	}
}

// share is the panels of one operand that a block fetches, for itself and for others of its cluster.
type share struct {
	operand
	tensorMap emit.Value
	// place is that of the first panel in a stage, and line where it starts in the matrix.
	place, line emit.Value
	panels      int
	// receivers has a bit for each block that gets them. It does not exist if only this one does.
	receivers emit.Value
}

func (r ring) shares(firstM, firstN emit.Value) []share {
	b := r.b
	rank := b.Special("cluster_ctarank")
	row, column := rank.Over(r.ClusterN), rank.Modulo(r.ClusterN)
	ofA := share{operand: r.A, tensorMap: b.AddressOf("a"), panels: r.PanelsA / r.ClusterN}
	ofA.place, ofA.line = column.Times(ofA.panels*panelBytes), firstM.Element(column, ofA.panels*panelLines)
	if r.ClusterN > 1 {
		ofA.receivers = b.Int(1<<r.ClusterN-1).Bitwise("shl", row.Times(r.ClusterN))
	}
	ofB := share{operand: r.B, tensorMap: b.AddressOf("b"), panels: warpgroups / r.ClusterM}
	ofB.place, ofB.line = row.Times(ofB.panels*panelBytes).Plus(r.PanelsA*panelBytes), firstN.Element(row, ofB.panels*panelLines)
	if r.ClusterM > 1 {
		ofB.receivers = b.Int(1|1<<r.ClusterN).Bitwise("shl", column)
	}
	return []share{ofA, ofB}
}

func (s share) fetch(b *emit.Builder, stage, firstK, member emit.Value, full emit.Place) {
	const opcode = "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
	for i := range s.panels {
		corner := emit.Vector{s.line.Plus(i * panelLines), firstK, member}
		if s.AlongK {
			slices.Reverse(corner[:2])
		}
		to, from := stage.Add(s.place).At(i*panelBytes), emit.Text(fmt.Sprintf("[%s, %s]", s.tensorMap, corner))
		if s.receivers.Exists() {
			b.Op(opcode+".multicast::cluster", to, from, full, b.Result(emit.B16, "cvt.u16.u32", s.receivers))
		} else {
			b.Op(opcode, to, from, full)
		}
	}
}

func (r ring) produce(firstM, firstN, member emit.Value) {
	b, shares := r.b, r.shares(firstM, firstN)
	r.eachSlice(func(firstK emit.Value) {
		stage, full := r.stageAt(r.turn), r.fullAt(r.turn).At(0)
		r.wait(r.emptyAt(r.turn), r.turn.Over(warpgroupStages).Plus(1))
		b.Op("mbarrier.arrive.expect_tx.shared.b64", emit.Text("_"), full, b.Int(r.stageBytes()))
		for _, s := range shares {
			s.fetch(b, stage, firstK, member, full)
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
	releases := rank.Less(b.Int(r.cluster()))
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
