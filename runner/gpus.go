package runner

import (
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/sim"
)

// Presets lists the built-in GPUs.
func Presets() []string { return gpuconfig.Presets() }

// GPU reads a preset, a TOML file or a gpgpusim.config, and applies overrides of the form KEY=VALUE.
func GPU(name string, overrides []string) (*sim.Config, error) {
	gpu, _, err := gpuconfig.Load(name, overrides)
	return gpu, err
}

// DescribeGPU returns what GPU would as TOML that stands alone, after comments on whatever was approximated or ignored.
func DescribeGPU(name string, overrides []string) (string, error) {
	gpu, notes, err := gpuconfig.Load(name, overrides)
	if err != nil {
		return "", err
	}
	text, err := gpuconfig.Encode(gpu)
	return gpuconfig.Comment(notes) + string(text), err
}
