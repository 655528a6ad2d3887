package profile

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// SMSampler looks at a sample of the accesses that one SM of the timing engine makes. It sees each warp alone, so
// the profile's SectorsByReach is not what functional execution would give.
type SMSampler struct {
	probe *probe
	count uint64
}

// SampleSM adds a sampler. No block may be running.
func (p *Profiler) SampleSM(sm int) *SMSampler {
	made := newProbe(p, nil)
	made.gap, made.weight, made.gangShare, made.picked, made.closely = p.gap, p.gap, 1, true, false
	p.probes.Store(new(append(slices.Clip(*p.probes.Load()), made)))
	return &SMSampler{probe: made, count: uint64(sm) << 48}
}

// pick hashes the count of accesses, since a fixed stride could keep step with a loop.
func (s *SMSampler) pick() bool {
	s.count++
	s.probe.choice = mix(s.count) >> 32
	return s.probe.choice&uint64(s.probe.gap-1) == 0
}

// Issued is part of timed.Observer.
func (s *SMSampler) Issued(pc exec.PC, addresses *program.Addresses) {
	if !s.pick() {
		return
	}
	p := s.probe
	p.coalescer.previous = 0
	p.look(pc, p.profiler.code[pc].Access.Space, addresses, p.weight)
	p.instruction(pc).Sample.Accesses += p.weight
}

// IssuedComposite is part of timed.Observer.
func (s *SMSampler) IssuedComposite(pc exec.PC, touches []exec.Touch) {
	if s.pick() {
		s.probe.Touched(pc, touches)
	}
}
