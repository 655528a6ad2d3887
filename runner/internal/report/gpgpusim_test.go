package report

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestTheGPGPUSimLogLeavesOutThreadsThatWereNotAllCounted(t *testing.T) {
	for counted, printed := range map[string]bool{``: false, `"loads": 32, "warp_insts": 1`: false, `"loads": 96, "warp_insts": 3`: true} {
		var k sim.KernelStats
		if err := json.Unmarshal([]byte(`{"cycles": 9, "gpgpu_mem_divergence_hist": [0, 2, 1], "thread_accesses": {`+counted+`}}`), &k); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		log := NewGPGPUSimLog(&out, &sim.Config{}, "")
		log.Kernel(&k, 0)
		if err := log.Flush(); err != nil || strings.Contains(out.String(), "gpgpu_n_load_insn") != printed {
			t.Errorf("with {%s}, got %v and\n%s", counted, err, &out)
		}
	}
}
