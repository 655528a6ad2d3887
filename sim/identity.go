package sim

import "github.com/warpsim/warpsim/sim/internal/config"

// Identity is a text to hash or to compare, which two configs share only if all their keys are the same.
// A later release gives the same text for the same config, as long as the keys that it has added are zero.
func (c *Config) Identity() (string, error) { return config.Identity(c.model()) }
