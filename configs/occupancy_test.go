package configs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// findNVCC returns the first compiler in WARPSIM_TEST_NVCC, or else the one on the path.
func findNVCC(t *testing.T) string {
	t.Helper()
	if compilers := filepath.SplitList(os.Getenv("WARPSIM_TEST_NVCC")); len(compilers) > 0 {
		return compilers[0]
	}
	path, err := exec.LookPath("nvcc")
	if err != nil {
		t.Skip("this needs nvcc, from CUDA 12 or 13, on the path")
	}
	return path
}

func TestPresetsAgreeWithTheOccupancyCalculator(t *testing.T) {
	t.Parallel()
	calculator := filepath.Join(t.TempDir(), "calculator")
	if output, err := exec.CommandContext(t.Context(), findNVCC(t), "-cudart", "none", "testdata/occupancy.cpp", "-o", calculator).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	// The compute capability, threads and KiB of shared memory of an SM, from the programming guide.
	for preset, card := range map[string]string{"v100": "70 2048 96", "rtx2060": "75 1024 64", "a100": "80 2048 164", "rtx3070": "86 1536 100", "h100": "90 2048 228"} {
		gpu := must(runner.GPU(preset, nil))
		for line := range strings.Lines(string(must(exec.CommandContext(t.Context(), calculator, strings.Fields(card)...).Output()))) {
			var threads, registers, shared, want int
			must(fmt.Sscan(line, &threads, &registers, &shared, &want))
			if got, _ := gpu.BlocksPerCore(threads, registers, sim.Bytes(shared)); got != want {
				t.Fatalf("%s holds %d blocks of %d threads, %d registers and %d shared bytes, not %d", preset, got, threads, registers, shared, want)
			}
		}
	}
}
