package runner_test

import (
	"path/filepath"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// savedTiming is what a saved device says of the model and the GPU that timed it.
type savedTiming struct {
	Timing *struct {
		Model int
		GPU   [32]byte
	}
}

// A resume compares the hashes only under the same model, so this test compares them itself.
func TestTheReleasesConfigHashStillMatches(t *testing.T) {
	t.Parallel()
	var released struct{ Device savedTiming }
	check(t, checkpoint.ReadDocument(disk.OS(), filepath.Join(fixture, "checkpoints", "000002.cbor"), &released))

	device := must(sim.New(must(runner.GPU(filepath.Join(fixture, "gpu.toml"), nil)), sim.Options{Timed: true}))
	defer func() { check(t, device.Close()) }()
	must(device.LoadModule("empty.ptx", ".version 8.0\n.target sm_70\n.address_size 64\n.entry empty() { ret; }\n"))
	must(device.Launch(&sim.Launch{Symbol: "empty", Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{32, 1, 1}}))
	for !device.Done() {
		must(device.Advance(nil))
	}
	snapshot := must(device.Snapshot())
	defer snapshot.Release()
	var today savedTiming
	check(t, cbor.Unmarshal(must(snapshot.MarshalCBOR()), &today))
	if today.Timing.GPU != released.Device.Timing.GPU {
		t.Error("the release's gpu.toml has another hash now; a key that it lacks must load as zero")
	}
}
