package sim

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/internal/usage"
)

// Config describes a GPU. It has a field for each key of a GPU's TOML file (docs/gpus.md), so that
// l2.size is L2.Size. Start from one that package runner has read, since releases add fields.
type Config config.GPU

// The types of a Config's fields that are worth naming.
type (
	// CacheConfig is the part that all caches have.
	CacheConfig = config.Cache
	// InstructionTiming is the cost of a class of instructions.
	InstructionTiming = config.Timing
	// Pipeline names where such a class executes.
	Pipeline = config.Pipeline
	// Bytes is a size that can be written like "96 KiB".
	Bytes = config.Bytes
	// Queueing is how a launch reaches the GPU, which decides its latency.
	Queueing = config.Queueing
)

// A launch has nothing to wait for, or is given behind unfinished work, or is that and a node of a graph.
const (
	Alone    = config.Alone
	InStream = config.InStream
	InGraph  = config.InGraph
)

func (c *Config) model() *config.GPU { return (*config.GPU)(c) }

// Validate reports everything that is wrong with the config, by key.
func (c *Config) Validate() error {
	if err := config.Validate(c.model()); err != nil {
		return err
	}
	engine, err := c.smallEngine()
	if err != nil || len(extensionsOf(engine)) == 0 {
		return err
	}
	// Some state shows that it cannot be saved only when that is tried, which must not wait for the first checkpoint.
	_, err = engine.Save()
	return err
}

// smallEngine has one of each part, which is enough to build every mechanism.
func (c *Config) smallEngine() (*timing.Engine, error) {
	small := *c.model()
	small.Core.Count, small.DRAM.Channels, small.L2.Partitions = 1, 1, 1
	return timing.New(&small, nil, trace.Tracer{}, 1)
}

// Slices is the number of L2 slices.
func (c *Config) Slices() int { return c.model().Slices() }

// WarpsPerCore is the number of warps that a core can hold.
func (c *Config) WarpsPerCore() int { return c.model().WarpsPerCore() }

// BlocksPerCore is how many blocks of a size a core can hold at once, and what limits that. It is 0 if one does not fit.
func (c *Config) BlocksPerCore(threads, registersPerThread int, shared Bytes) (blocks int, limit string) {
	f, err := c.model().Footprint(threads, registersPerThread, shared)
	blocks, limit = c.model().BlocksPerCore(f)
	if err != nil {
		blocks = 0
	}
	return blocks, limit
}

// EnergyOf returns the energy that goes with an estimate of some counters and cycles, or nil if the config has none.
func (c *Config) EnergyOf(counters *Counters, threadInsts, cycles int64) *Energy {
	return usage.Energy(c.model(), usage.Span{Counters: counters, ThreadInsts: threadInsts, Cycles: cycles, Estimated: true})
}

// ModelVersion names the timing model. Two builds with the same version give the same cycles.
func ModelVersion() int { return timing.ModelVersion }
