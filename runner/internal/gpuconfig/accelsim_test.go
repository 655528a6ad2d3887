package gpuconfig

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

const traceConfig = `-trace_opcode_latency_initiation_int 3,2
-trace_opcode_latency_initiation_sp 5,4
-trace_opcode_latency_initiation_dp 30,16
-specialized_unit_1 1,2,4,4,4,BRA
-trace_opcode_latency_initiation_spec_op_1 7,6
-specialized_unit_3 1,2,8,4,4,TENSOR
-trace_opcode_latency_initiation_spec_op_3 9,8
-specialized_unit_4 0,4,4,4,4,UDP
`

func TestATraceConfigTimesAccelSimsUnits(t *testing.T) {
	dir := t.TempDir()
	gpu, trace := filepath.Join(dir, "gpgpusim.config"), filepath.Join(dir, "trace.config")
	for path, text := range map[string]string{gpu: sample + "-gpgpu_perf_sim_memcpy 1\n", trace: traceConfig} {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	asked, err := ReadAccelSim([]string{"-config", gpu, "-trace", "t/kernelslist.g", "-config", trace, "-gpgpu_max_cycle", "99"})
	if err != nil {
		t.Fatal(err)
	}
	s, units := &asked.GPU.SASS, asked.GPU.Pipelines
	var got [][2]int
	for _, timing := range []sim.InstructionTiming{s.Int, s.FP32, s.FP16, s.FP64, s.SFU, s.Branch, s.Tensor, s.Uniform} {
		got = append(got, [2]int{timing.Latency, timing.Interval})
	}
	if want := [][2]int{{3, 2}, {5, 4}, {5, 2}, {30, 16}, {4, 1}, {7, 6}, {9, 8}, {3, 2}}; !reflect.DeepEqual(got, want) || units.Branch != 2 || units.Tensor != 2 {
		t.Errorf("got %v on %+v, want %v", got, units, want)
	}
	if asked.Traces != "t/kernelslist.g" || asked.MaxCycles != 99 || asked.GPU.L2.FilledByCopies || !strings.Contains(asked.Notes[0], "copies leave nothing in L2") {
		t.Errorf("got %+v", asked)
	}
	if ofDir, _, err := Load(dir, nil); err != nil || !reflect.DeepEqual(ofDir, asked.GPU) {
		t.Errorf("their directory is another GPU: %v", err)
	}
	if alone, _, err := Load(gpu, nil); err != nil || !reflect.ValueOf(alone.SASS).IsZero() {
		t.Errorf("the gpgpusim.config alone has %+v, %v", alone.SASS, err)
	}
	_, err = ReadAccelSim([]string{"-config", gpu, "-config", trace, "-specialized_unit_1", "yes"})
	if err == nil || !strings.HasPrefix(err.Error(), "the command line: -specialized_unit_1 yes: expected") {
		t.Errorf("got %v", err)
	}
}
