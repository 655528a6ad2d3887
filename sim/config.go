package sim

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing"
	"github.com/warpsim/warpsim/sim/internal/trace"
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
)

func (c *Config) model() *config.GPU { return (*config.GPU)(c) }

// Validate reports everything that is wrong with the config, by key.
func (c *Config) Validate() error {
	if err := config.Validate(c.model()); err != nil {
		return err
	}
	// One of each part is enough to check the mechanisms.
	small := *c.model()
	small.Core.Count, small.DRAM.Channels, small.L2.Partitions = 1, 1, 1
	_, err := timing.New(&small, nil, trace.Tracer{}, 1)
	return err
}

// Slices is the number of L2 slices.
func (c *Config) Slices() int { return c.model().Slices() }

// WarpsPerCore is the number of warps that a core can hold.
func (c *Config) WarpsPerCore() int { return c.model().WarpsPerCore() }

// BlocksPerCore is how many blocks of a size a core can hold at once, and what limits that. It is 0 if one does not fit.
func (c *Config) BlocksPerCore(threads, registersPerThread int, shared Bytes) (blocks int, limit string) {
	f, err := c.model().Footprint(threads, registersPerThread, shared)
	if blocks, limit = c.model().BlocksPerCore(f); err != nil {
		blocks = 0
	}
	return blocks, limit
}

// ModelVersion names the timing model. Two builds with the same version give the same cycles.
func ModelVersion() int { return timing.ModelVersion }
