package runner

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

const defaultError = Percent(0.02)

// Percent is a share, written like 2% or 0.02.
type Percent float64

// UnmarshalText reads a share above 0 and up to a half.
func (p *Percent) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		share /= 100
	}
	if *p = Percent(share); err != nil || !(share > 0 && share <= 0.5) {
		return fmt.Errorf("%q is not above 0 and at most 50%%; write it like 2%% or 0.02", text)
	}
	return nil
}

// MarshalText writes a share as UnmarshalText reads it.
func (p Percent) MarshalText() ([]byte, error) { return fmt.Append(nil, float64(p)), nil }

// checkSampling refuses the options that a sampled run cannot honour.
func (o *Options) checkSampling(gpu *sim.Config) error {
	inCycles := func(r sim.Region) bool { return r.From.Unit == sim.Cycles || r.To.Unit == sim.Cycles }
	switch {
	case o.Trace != "" || o.EndAfterRegions || len(o.StopAt)+len(o.CheckpointAt) > 0:
		return input.Errorf("sampling takes no --trace, --stop-at, --checkpoint-at or --end-after-regions; " +
			"stop it with --time-limit, and look into a sample with `warpsim run --from POINT --to POINT`")
	case slices.ContainsFunc(o.regions(), inCycles):
		return input.Errorf("a point in cycles can be found only by timing all that comes before it; to sample, give kernel=, insn= or block=")
	}
	return o.chooseTimedWork(gpu, new(sim.Options))
}

// ofSamples returns those of the options that decide which samples are timed.
func (o *Options) ofSamples() *Options {
	return &Options{Error: o.Error, Seed: o.Seed, Kernels: o.Kernels, Range: o.Range, From: o.From, To: o.To, Regions: o.Regions, WarmUp: o.WarmUp}
}

// saveForSamples leaves checkpoints along a profile, between launches, for the samples to start from. They are
// spaced so as to take a small part of the time, and further apart as the run goes on, so as to be few.
func (s *session) saveForSamples() {
	const leastGap, thrift, resolution = 100 * time.Millisecond, 4, 16
	p := &s.stops
	if s.saving == nil && time.Since(p.lastAt) >= max(leastGap, thrift*p.lastTook, s.simulated/resolution) {
		s.beginSave(forSamples, "for samples")
	}
}
