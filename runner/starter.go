package runner

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/job"
)

// StarterJob returns the text of a job that launches a kernel of a PTX file or, if kernel is empty, each of them.
// The GPU is a preset or a file, or empty for the default.
func StarterJob(ptx, kernel, gpu string) (string, error) {
	gpu = cmp.Or(gpu, gpuconfig.Default)
	config, err := GPU(gpu, nil)
	if err != nil {
		return "", err
	}
	config.Name = gpu
	return job.Starter(ptx, kernel, config)
}
