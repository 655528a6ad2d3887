package option

import (
	"slices"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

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
	return o.ChooseTimedWork(gpu, new(sim.Options))
}

// OfSamples returns those of the options that decide which samples are timed.
func (o *Options) OfSamples() *Options {
	return &Options{Error: o.Error, Seed: o.Seed, Kernels: o.Kernels, Range: o.Range, From: o.From, To: o.To, Regions: o.Regions, WarmUp: o.WarmUp}
}
