package sim_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// quoted lists what a section of docs/ptx.md has in backticks.
func quoted(t *testing.T, heading string) (list []string) {
	t.Helper()
	_, section, _ := strings.Cut(string(must(os.ReadFile("../docs/ptx.md"))), "### "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, match := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(section, -1) {
		list = append(list, match[1])
	}
	if len(list) == 0 {
		t.Fatalf("there is nothing under %q", heading)
	}
	return list
}

// refusal is why a kernel that starts with a statement cannot be launched, if it cannot.
func refusal(statement string) error {
	launch := sim.Launch{Symbol: "test", Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{1, 1, 1}, Params: make([]byte, 8)}
	return must(sim.ParseModule("test.ptx", kernelOf(statement+";"))).CheckLaunch(tinyGPU(), &launch)
}

// An opcode or a register that the decoder knows is a string in its source, or one with a count after it.
func TestCoverageTablesAreTrue(t *testing.T) {
	t.Parallel()
	opcodes, registers := quoted(t, "Instructions"), quoted(t, "Special registers")
	candidates := slices.Concat(opcodes, registers)
	for _, file := range slices.Concat(must(filepath.Glob("internal/frontend/ptx/isa/*/*.go")), must(filepath.Glob("internal/frontend/ptx/decode/*.go"))) {
		for _, match := range regexp.MustCompile(`"(%?[a-z]\w*)"`).FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			candidates = append(candidates, match[1], match[1]+"2", match[1]+"4")
		}
	}
	slices.Sort(candidates)
	for _, name := range slices.Compact(candidates) {
		listed, known := slices.Contains(opcodes, name), false
		if name[0] == '%' {
			listed, known = slices.Contains(registers, name) || strings.HasPrefix(name, "%envreg") && name != "%envreg", refusal("mov.u32 r0, "+name) == nil || refusal("mov.pred p0, "+name) == nil
		} else if err := refusal(name + ".f32"); !strings.Contains(err.Error(), "the instruction "+name+" is not supported") {
			known = true
		}
		if listed != known {
			t.Errorf("%s is listed: %v; the decoder knows it: %v", name, listed, known)
		}
	}
	for _, statement := range quoted(t, "Not supported") {
		if err := refusal(statement); !errors.Is(err, sim.ErrBadPTX) || !strings.Contains(err.Error(), "not supported") {
			t.Errorf("%s gives %v", statement, err)
		}
	}
}
