package sample

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/warpsim/warpsim/sim"
)

// A rough cost is a roofline. It need only rank work, because timing corrects its scale.
const (
	usableShare      = 0.7 // of a peak rate
	dependentLatency = 5   // cycles between a warp's instructions
	slowInstCost     = 6   // what a division or a root costs beyond another instruction
)

// The limits on how fast work can go, each in cycles.
const (
	issueBound = iota
	loadStoreBound
	l2Bound
	dramBound
	latencyBound
	atomicBound
	longestWarpBound
	heaviestBlockBound
	boundCount
)

type bounds [boundCount]float64

func (b *bounds) combined() float64 { return max(floats.Norm(b[:], 2), 1e-9) }

// features place a unit among those of its kernel. A distance of 1 may put its cycles over cost out by a third.
type features [codeFeature + codeFeatures]float64

const (
	sizeFeature = iota
	launchesFeature
	divergenceFeature
	writesFeature
	reachFeature
	scatterFeature
	contentionFeature
	spreadFeature
	stragglerFeature
	chainFeature
	writeBackFeature
	boundFeature                             // the first of one for each bound
	codeFeature  = boundFeature + boundCount // the first of those into which the basic-block counts are folded
	codeFeatures = 12
)

func (f *features) squaredDistance(other *features) (sum float64) {
	for i := range f {
		sum += (f[i] - other[i]) * (f[i] - other[i])
	}
	return sum
}

// work is a launch, or a part of one, as the roofline sees it.
type work struct {
	*sim.Profile
	threadInsts, warpInsts, slowInsts float64
	// cores is how many are busy, on average, and warps how many are resident.
	cores, warps float64
	// fetched is the bytes that it asks of L2, and missed those that go on to DRAM.
	fetched, missed float64
}

// imbalanceOf is by how many times a block holds its place longer than its mean warp runs.
func imbalanceOf(p *sim.Profile) float64 {
	if p.Blocks == nil {
		return 1
	}
	return max(p.Blocks.Imbalance, 1)
}

// farShare is that of a profile's sectors whose neighbouring threads reach further than L2 holds.
func (b *Basis) farShare(p *sim.Profile) (share float64) {
	for class, sectors := range p.SectorsByReach {
		typicalBytes := 1500 * math.Pow(8, float64(class))
		share += float64(sectors) / float64(max(p.Sectors, 1)) * max(1-b.L2Bytes/typicalBytes, 0)
	}
	return share
}

func (b *Basis) loadLatency(w *work) float64 {
	return b.L2Latency + min(w.missed/max(w.fetched, 1), 1)*(b.DRAMLatency-b.L2Latency)
}

// throughputBounds leaves those of single warps and blocks at 0.
func (b *Basis) throughputBounds(w *work) bounds {
	written, slices := float64(w.Written*sectorBytes), b.L2Rate/sectorBytes
	loads := float64(w.Accesses) * (1 - float64(w.Written)/float64(max(w.Sectors, 1)))
	contended := float64(w.ContendedAtomics) / max(min(float64(w.AtomicLines), slices), 1)
	return bounds{
		issueBound:     (w.warpInsts + slowInstCost*w.slowInsts) / (w.cores * b.Schedulers * usableShare),
		loadStoreBound: float64(w.SharedPasses+max(w.Lines, w.AtomicRequests)) / w.cores,
		l2Bound:        (w.fetched + written) / (b.L2Rate * usableShare),
		dramBound:      w.missed * (1 + min(written/max(w.fetched, 1), 1)) / (b.DRAMRate * usableShare),
		latencyBound:   (w.warpInsts*dependentLatency + loads*b.loadLatency(w)/2) / w.warps,
		atomicBound:    contended + float64(w.AtomicRequests)/slices,
	}
}

// featuresOf leaves those of size and of single blocks at 0.
func featuresOf(w *work, limits *bounds) (f features) {
	// A bound counts well before it is the tightest, in case the roofline has it far too low.
	const caution, weight = 8, 0.5
	cost := limits.combined()
	for i, bound := range limits {
		f[boundFeature+i] = weight * math.Log1p(caution*bound/cost)
	}
	memory := min(2*math.Hypot(limits[l2Bound], limits[dramBound])/cost, 1)
	sectors := float64(max(w.Sectors, 1))
	for class, reaching := range w.SectorsByReach {
		f[reachFeature] += memory * float64(class) * float64(reaching) / sectors / 4
	}
	f[scatterFeature] = memory * float64(w.Lines) / sectors
	f[writesFeature] = memory * float64(w.Written) / sectors
	f[contentionFeature] = f[boundFeature+atomicBound] * float64(w.ContendedAtomics) / float64(max(w.AtomicRequests, 1)) / 2
	f[divergenceFeature] = math.Log(max(w.threadInsts/max(w.warpInsts, 1), 1)) / 2
	executions := 1.0
	for _, count := range w.BasicBlocks {
		executions += float64(count)
	}
	for i, count := range w.BasicBlocks {
		f[codeFeature+i%codeFeatures] += float64(count) / executions
	}
	return f
}

func blocksOf(k *sim.KernelStats) float64 {
	return float64(k.Grid[0]) * float64(k.Grid[1]) * float64(k.Grid[2])
}

// describe gives a launch its cost and features. A share of its footprint is in L2 when it starts.
func (b *Basis) describe(u *Unit, k *sim.KernelStats, residentShare float64) {
	p, blocks := k.Profile, blocksOf(k)
	footprint := float64(p.FootprintBytes)
	w := &work{
		Profile: p, threadInsts: float64(k.ThreadInsts), warpInsts: float64(k.WarpInsts), slowInsts: float64(k.ByClass["sfu"]),
		cores: blocks / math.Ceil(blocks/b.Cores), warps: b.residentWarps(u.Warps), fetched: float64(p.BlockSectors * sectorBytes),
	}
	// What is fetched again has been evicted as far as the footprint overflows L2, unless it was fetched again soon.
	evicted := max(1-b.L2Bytes/max(footprint, 1), 0) * (1 + 3*b.farShare(p)) / 4
	w.missed = footprint*(1-residentShare) + max(w.fetched-footprint, 0)*evicted
	limits := b.throughputBounds(w)
	u.imbalance = imbalanceOf(p)
	limits[latencyBound] *= u.imbalance
	if p.Blocks != nil {
		limits[longestWarpBound] = float64(p.Blocks.LongestWarp)*dependentLatency + float64(p.Blocks.LongestWarpLoads)*b.loadLatency(w)/2
		limits[heaviestBlockBound] = math.Hypot(float64(p.Blocks.HeaviestInsts)/b.Schedulers, float64(p.Blocks.HeaviestPasses)/2)
	}
	u.cost, u.features = limits.combined()+b.L2Latency, featuresOf(w, &limits)
	u.features[sizeFeature] = math.Log(u.cost) / 3
	if p.Blocks != nil {
		// A straggler matters more the later that it starts.
		straggling := math.Hypot(limits[longestWarpBound], limits[heaviestBlockBound]) / u.cost * min(p.Blocks.Spread*math.Sqrt(blocks)/4, 1)
		u.features[stragglerFeature] = straggling * float64(p.Blocks.Heaviest) / blocks * (1 - w.warps/float64(u.Warps))
		u.features[spreadFeature] = math.Log1p(p.Blocks.Spread) / 2
	}
	if b.canSurvey(u, k, &limits) {
		u.shape = &shape{basis: b, warps: w.warps, freshShare: w.fetched / float64(max(p.Sectors, 1)*sectorBytes), missShare: w.missed / max(w.fetched, 1)}
		u.shape.usual = u.shape.describe(k.ThreadInsts, k.WarpInsts, p)
		u.shape.usual.Locality = nil
	}
}

// canSurvey is false for a launch that is too short, or that may end with a block or a warp whose instructions are far slower
// than the others'. A survey runs all at one pace between its windows, and would let that one finish early.
func (b *Basis) canSurvey(u *Unit, k *sim.KernelStats, limits *bounds) bool {
	p, insts := k.Profile, float64(k.WarpInsts)
	// A few warps that run straight through their code have no steady rate, and are quickly timed whole.
	const leastInsts = 250_000
	if insts < max(surveyGain*endSpans*shortestSpan*b.residentWarps(u.Warps), leastInsts) {
		return false
	}
	if p.Blocks == nil {
		return true
	}
	usualPasses := float64(p.Blocks.HeaviestInsts) * float64(p.SharedPasses+p.Sectors+p.AtomicRequests) / insts
	hidden, left := float64(p.Blocks.HeaviestPasses)-2*usualPasses, 1-float64(p.Blocks.Heaviest)/blocksOf(k)
	slowBlock := hidden > 0.02*u.cost && 2*hidden > left*u.cost
	usualLoads := float64(p.Blocks.LongestWarp) * float64(p.Accesses) / insts
	slowWarp := float64(p.Blocks.LongestWarpLoads) > 3*usualLoads && limits[longestWarpBound] > 0.1*u.cost
	// If the launch waits for its longest warp, only that warp's own pace matters, and a window measures all of them together.
	const waits = 1.25
	waitsForOne := limits[longestWarpBound] > waits*slices.Max(limits[:longestWarpBound])
	return !slowBlock && !slowWarp && !waitsForOne
}

// shape is what the parts of a surveyed launch have in common. A part is too short to show its own reuse.
type shape struct {
	basis                        *Basis
	warps, freshShare, missShare float64
	usual                        sim.WorkSignature
}

// describe gives the signature of a part of the launch.
func (s *shape) describe(threadInsts, warpInsts int64, p *sim.Profile) sim.WorkSignature {
	// A longer part finds more repeats among the lines of its atomics, so only their number says how contended they are.
	part := *p
	part.ContendedAtomics = round(float64(p.AtomicRequests) * min(s.basis.L2Rate/sectorBytes/float64(max(p.AtomicLines, 1)), 1))
	w := &work{Profile: &part, threadInsts: float64(threadInsts), warpInsts: float64(warpInsts), cores: s.basis.Cores, warps: s.warps}
	w.fetched = float64(p.Sectors*sectorBytes) * s.freshShare
	w.missed = w.fetched * s.missShare
	limits := s.basis.throughputBounds(w)
	f := featuresOf(w, &limits)
	// The more often that it comes back to the same data, the nearer the cache that serves it.
	const reuseWeight, caution = 0.3, 8
	reuse := math.Log(float64(p.Sectors*sectorBytes+1) / float64(p.FootprintBytes+1))
	locality := []float64{f[reachFeature], reuseWeight * reuse * min(caution*limits[l2Bound]/limits.combined(), 1)}
	f[reachFeature] = 0
	return sim.WorkSignature{Cost: limits.combined() / max(w.warpInsts, 1), Features: f[:], Locality: locality}
}
