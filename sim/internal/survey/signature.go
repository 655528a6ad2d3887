package survey

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/profile"
)

const (
	// alike is the distance up to which signatures differ only by the noise of their samples.
	alike = 0.1
	// unlikeError is the standard error of a rough cost, for each unit of distance from the work by which it was scaled.
	unlikeError = 0.3
	// costWeight is the distance between work that differs only in the logarithm of its cost, by 1.
	costWeight = 0.7
)

// Signature says what kind of work some instructions were.
type Signature struct {
	// Cost is a rough guess at the cycles of a warp instruction. It is 0 if nothing is known of the work.
	Cost float64
	// Features are such that a distance of 1 may put that guess out by a third. Like Cost, they must not
	// depend on how much of the work was seen, or in what order.
	Features []float64
	// Locality has those that do. Only whole legs can be compared by them, so a window borrows the next leg's.
	Locality []float64
}

func (s *Signature) known() bool { return s.Cost > 0 }

// minus is empty unless both are known. It has the locality only if both have one.
func (s *Signature) minus(other *Signature) []float64 {
	if !s.known() || !other.known() {
		return nil
	}
	difference := []float64{costWeight * math.Log(s.Cost/other.Cost)}
	for i := range min(len(s.Features), len(other.Features)) {
		difference = append(difference, s.Features[i]-other.Features[i])
	}
	for i := range min(len(s.Locality), len(other.Locality)) {
		difference = append(difference, s.Locality[i]-other.Locality[i])
	}
	return difference
}

func (s *Signature) distance(other *Signature) float64 { return floats.Norm(s.minus(other), 2) }

// unlikeness is the part of a distance that is beyond noise.
func unlikeness(distance float64) float64 { return max(distance-alike, 0) }

// towards is the signature that lies a share of the way to another.
func (s *Signature) towards(other *Signature, share float64) Signature {
	switch {
	case !other.known():
		return *s
	case !s.known():
		return *other
	}
	between := func(from, to []float64) []float64 {
		values := make([]float64, min(len(from), len(to)))
		for i := range values {
			values[i] = from[i] + share*(to[i]-from[i])
		}
		return values
	}
	return Signature{
		Cost:     s.Cost * math.Pow(other.Cost/s.Cost, share),
		Features: between(s.Features, other.Features), Locality: between(s.Locality, other.Locality),
	}
}

// placeBetween is the share of the way from one signature to another that comes nearest to this one.
func (s *Signature) placeBetween(from, to *Signature) float64 {
	own, whole := s.minus(from), to.minus(from)
	both := min(len(own), len(whole))
	squaredLength := floats.Dot(whole[:both], whole[:both])
	if squaredLength == 0 {
		return 0
	}
	return min(max(floats.Dot(own[:both], whole[:both])/squaredLength, 0), 1)
}

// costAgainst is the logarithm of how much more the work should cost than some other.
// Between work that is alike, the rough costs differ mostly by the noise of their samples, so they count for little.
func (s *Signature) costAgainst(other *Signature) float64 {
	squared := square(s.distance(other))
	if squared == 0 {
		return 0
	}
	return math.Log(s.Cost/other.Cost) * squared / (squared + square(alike/2))
}

func square(x float64) float64 { return x * x }

// description gathers the signature of a leg, or of a span of a window.
type description struct {
	sampler *profile.Profiler
	// These are the launch's counts at its start.
	counts []exec.Count
	total  exec.Count
}

// beginDescription returns nil if the plan tells no work apart.
func (s *Survey) beginDescription(warpInsts float64) *description {
	if s.plan.Describe == nil {
		return nil
	}
	// Short work is looked at more often, so that its signature is as steady as that of long work.
	const instsPerGap = 1 << 14
	gap := min(int64(1)<<bits.Len64(uint64(warpInsts/instsPerGap)), profile.UsualGap)
	return &description{sampler: s.grid.NewSampler(gap), counts: s.grid.Counts(), total: s.grid.Total()}
}

// describe gives the signature so far, which is unknown for nil.
func (s *Survey) describe(d *description) Signature {
	if d == nil {
		return Signature{}
	}
	counts, done := s.grid.Counts(), s.grid.Total()
	for pc, earlier := range d.counts {
		counts[pc].Warps -= earlier.Warps
		counts[pc].Threads -= earlier.Threads
	}
	return s.plan.Describe(done.Threads-d.total.Threads, done.Warps-d.total.Warps, d.sampler.Profile(counts))
}

func (s *Survey) endDescription(d *description) Signature {
	signature := s.describe(d)
	if d != nil {
		d.sampler.Forget()
	}
	return signature
}
