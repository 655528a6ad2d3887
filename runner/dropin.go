package runner

import (
	"context"
	"path/filepath"

	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// WriteDropIn fills a directory with libraries that go on LD_LIBRARY_PATH in place of GPGPU-Sim's.
// A CUDA program that loads them becomes `warpsim gpgpusim -- PROGRAM`, with the warpsim at a path.
func WriteDropIn(dir, warpsim string) error {
	path, err := filepath.Abs(warpsim)
	if err != nil {
		return err
	}
	return shim.WriteDropIn(dir, path, Version())
}

// RunAsGPGPUSim runs a CUDA program as ./gpgpusim.config and PTX_SIM_MODE_FUNC say, and prints
// GPGPU-Sim's statistics among its output. A run that reaches one of the config's limits has succeeded.
func (r *Runner) RunAsGPGPUSim(ctx context.Context, commandLine []string) (Result, error) {
	if len(commandLine) == 0 {
		return Result{}, errNoProgram
	}
	return outcome(r.runs().RunAsGPGPUSim(ctx, commandLine))
}
