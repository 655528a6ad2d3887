package image

import (
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/process/tracee"
)

func TestAFeatureThatTheProcessorLacksIsNamed(t *testing.T) {
	if !tracee.Supported {
		t.Skip("only x86-64 programs are saved")
	}
	here, err := processorFeatures()
	if err != nil || !slices.Contains(here, "sse2") || slices.Contains(here, "fpu") {
		t.Fatalf("the features are %v (%v)", here, err)
	}
	if err := (&Image{Features: here[1:]}).CheckProcessor(); err != nil {
		t.Errorf("a processor with more is refused: %v", err)
	}
	if err := (&Image{Features: append(here, "avx2048")}).CheckProcessor(); err == nil || !strings.Contains(err.Error(), "lacks avx2048, which") {
		t.Errorf("got %v", err)
	}
}

func TestAnImageWhosePartsDoNotFitIsRefused(t *testing.T) {
	threads := []*Thread{{ID: 1}}
	for name, image := range map[string]*Image{
		"an orphan":        {Processes: []*Process{{ID: 1, Parent: 2, Threads: threads}}},
		"no thread":        {Processes: []*Process{{ID: 1}}},
		"a missing file":   {Processes: []*Process{{ID: 1, Threads: threads, Descriptors: []Descriptor{{File: 0}}}}},
		"a missing pipe":   {Files: []*File{{Object: 1}}},
		"a zombie's child": {Processes: []*Process{{ID: 1, Threads: threads}, {ID: 2, Parent: 1, Ended: new(uint32)}, {ID: 3, Parent: 2, Threads: threads}}},
	} {
		if image.validate() == nil {
			t.Errorf("one with %s is accepted", name)
		}
	}
}
