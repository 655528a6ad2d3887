package sim

import (
	"strings"

	"github.com/warpsim/warpsim/sim/internal/timing"
)

// Extension is a mechanism that a config has chosen, and that is not one of warpsim's own.
type Extension struct {
	_ struct{}
	// Key is the config's key that chooses it, and Package the import path of its constructor's package.
	Key     string `json:"key"`
	Name    string `json:"name"`
	Package string `json:"package"`
}

// Extensions lists those of a valid config.
func (c *Config) Extensions() []Extension {
	engine, err := c.smallEngine()
	if err != nil {
		return nil
	}
	return extensionsOf(engine)
}

func extensionsOf(engine *timing.Engine) (list []Extension) {
	for _, built := range engine.Mechanisms() {
		if !strings.HasSuffix(built.Package, "/warpsim/sim/internal/policies") {
			list = append(list, Extension{Key: built.Key, Name: built.Name, Package: built.Package})
		}
	}
	return list
}
