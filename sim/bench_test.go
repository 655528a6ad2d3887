package sim_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// BenchmarkLibrary loads 100 MB of kernels, and launches one.
func BenchmarkLibrary(b *testing.B) {
	_, kernel, _ := strings.Cut(string(must(os.ReadFile("../configs/jobs/heat/heat.ptx"))), ".address_size 64")
	var text strings.Builder
	text.WriteString(kernelOf(""))
	for i := 0; text.Len() < 100e6; i++ {
		text.WriteString(strings.ReplaceAll(kernel, "sweep", fmt.Sprint("sweep", i)))
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		newRig(b, tinyGPU(), sim.Options{}, text.String(), 4).launch(1, 1).finish()
	}
}
