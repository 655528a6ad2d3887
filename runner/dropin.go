package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/report"
)

// WriteDropIn fills a directory with libraries that go on LD_LIBRARY_PATH in place of GPGPU-Sim's.
// A CUDA program that loads them becomes `warpsim gpgpusim -- PROGRAM`, with the warpsim at a path.
// It also writes an accel-sim.out that becomes `warpsim accelsim`.
func WriteDropIn(dir, warpsim string) error {
	path, err := filepath.Abs(warpsim)
	if err != nil {
		return err
	}
	if err := shim.WriteDropIn(dir, path, Version()); err != nil {
		return err
	}
	// run_simulations.py names the build after a string that it finds in the executable.
	script := fmt.Sprintf("#!/bin/sh\n# accelsim-commit-warpsim-%x\nexec %s accelsim \"$@\"\n", xxh3.HashString(path+Version()), report.ShellWord(path))
	return os.WriteFile(filepath.Join(dir, "accel-sim.out"), []byte(script), 0o777)
}

// RunAsGPGPUSim runs a CUDA program as ./gpgpusim.config and PTX_SIM_MODE_FUNC say, and prints
// GPGPU-Sim's statistics among its output. A run that reaches one of the config's limits has succeeded.
func (r *Runner) RunAsGPGPUSim(ctx context.Context, commandLine []string) (Result, error) {
	if len(commandLine) == 0 {
		return Result{}, errNoProgram
	}
	return outcome(r.runs().RunAsGPGPUSim(ctx, commandLine))
}
