package sim_test

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestReconcileTellsRoundingFromOtherDifferences(t *testing.T) {
	t.Parallel()
	bits := math.Float32bits
	for name, c := range map[string]struct {
		mine, theirs uint32
		floatBytes   []int
		differs      bool
	}{
		"the same":                      {7, 7, nil, false},
		"integers":                      {7, 8, nil, true},
		"integers beside float atomics": {7, 8, []int{4}, true},
		"rounding":                      {bits(1000), bits(1000.001), []int{4}, false},
		"rounding without atomics":      {bits(1000), bits(1000.001), nil, true},
		"a lost update":                 {bits(1000), bits(990), []int{4}, true},
		"not a number":                  {bits(1000), bits(float32(math.NaN())), []int{4}, true},
	} {
		const offset = 100_004
		mine, theirs := newRig(t, smallGPU(), sim.Options{}, kernelOf(""), 1<<17), newRig(t, smallGPU(), sim.Options{}, kernelOf(""), 1<<17)
		check(t, mine.Write(mine.buffer+offset, binary.LittleEndian.AppendUint32(nil, c.mine)))
		check(t, theirs.Write(theirs.buffer+offset, binary.LittleEndian.AppendUint32(nil, c.theirs)))
		got := must(mine.Reconcile(theirs.Device, c.floatBytes))
		if (got != nil) != c.differs || got != nil && *got != (sim.MemoryDifference{Words: 1, Address: mine.buffer + offset, Name: "buffer"}) {
			t.Errorf("%s: got %+v", name, got)
		}
		if !slices.Equal(mine.words(), theirs.words()) {
			t.Errorf("%s: the memories still differ", name)
		}
	}
}
