package sim_test

import (
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
	"github.com/warpsim/warpsim/sim/codec"
)

// asOfModel makes a snapshot say that another version of the timing model took it.
func asOfModel(t *testing.T, s *sim.Snapshot, version int) *sim.Snapshot {
	t.Helper()
	var device, state map[string]codec.Raw
	check(t, codec.Unmarshal(must(s.MarshalCBOR()), &device))
	check(t, codec.Unmarshal(device["timing"], &state))
	state["model"] = must(codec.Marshal(version))
	device["timing"] = must(codec.Marshal(state))
	altered := &sim.Snapshot{}
	check(t, altered.UnmarshalCBOR(must(codec.Marshal(device))))
	altered.Modules, altered.Chunks, altered.ReadChunk = s.Modules, s.Chunks, s.ReadChunk
	return altered
}

func TestACheckpointOfAnotherModelKeepsItsCaches(t *testing.T) {
	t.Parallel()
	const blocks, threads = 16, 256
	for _, halves := range []string{"l2.partitions=1", "l2.partitions=2"} {
		var said strings.Builder
		o := sim.Options{Timed: true, Warn: func(message string) { said.WriteString(message) }}
		r := newRig(t, smallGPU(halves), o, reread, 4*blocks*threads).launch(blocks, threads).launch(blocks, threads)
		check(t, r.runTo(sim.Point{ID: 2, Unit: sim.Cycles, Count: 1}))
		first := r.TakeFinished()[0]

		restored := must(sim.Restore(r.gpu, o, asOfModel(t, must(r.Snapshot()), sim.ModelVersion()+1)))
		check(t, r.Close())
		r.Device = restored
		second := r.finish()[0]
		if first.DRAM.Reads != blocks*threads*4/32 || second.DRAM.Reads != 0 || !strings.Contains(said.String(), "caches keep their contents") {
			t.Errorf("with %s the launches read %d and %d sectors from DRAM, and the restore says: %s", halves, first.DRAM.Reads, second.DRAM.Reads, &said)
		}
	}
}
