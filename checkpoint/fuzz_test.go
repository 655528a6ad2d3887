package checkpoint_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// FuzzForgedCheckpoint changes a byte of a checkpoint and mends its hash. Any error is fine; a panic is not.
func FuzzForgedCheckpoint(f *testing.F) {
	dir, overrides := f.TempDir(), []string{"core.count=1", "core.max_threads=256", "core.max_blocks=1", "dram.channels=1", "l2.size=8KiB", "launch.concurrent_kernels=1"}
	stop := runner.Points{{ID: 5, Unit: sim.Cycles, Count: 100}}
	must(new(runner.Runner).Run(context.Background(), "../configs/jobs/heat/job.toml", &runner.Options{Out: dir, Set: overrides, StopAt: stop}))
	gpu, path := must(runner.GPU("v100", overrides)), filepath.Join(dir, "checkpoints", "000001.cbor")
	var body cbor.RawMessage
	if err := checkpoint.ReadDocument(disk.OS(), path, &body); err != nil {
		f.Fatal(err)
	}
	for at := 0; at < len(body); at += len(body) / 100 {
		f.Add(uint(at), byte(0x17))
	}
	f.Fuzz(func(_ *testing.T, at uint, value byte) {
		forged := cbor.RawMessage(append([]byte(nil), body...))
		forged[at%uint(len(forged))] = value
		if checkpoint.WriteDocument(disk.OS(), path, forged) != nil {
			return // it is no longer CBOR
		}
		_ = new(runner.Runner).Inspect(io.Discard, dir, &runner.Inspection{Stacks: true})
		store := must(checkpoint.Open(dir))
		c, err := store.Load(1)
		if err != nil {
			return
		}
		d, err := store.Restore(c, gpu, sim.Options{Timed: true})
		if err != nil {
			return
		}
		defer func() { _ = d.Close() }()
		if _, err := d.Advance([]sim.Point{{Unit: sim.Cycles, Count: d.Progress().Cycles + 600}}); err == nil {
			d.Stats()
			_, _ = d.Snapshot()
		}
	})
}

func FuzzPack(f *testing.F) {
	r := newRig(f, 1)
	r.save()
	pack := must(filepath.Glob(filepath.Join(r.dir, "data", "*")))[0]
	f.Add(must(os.ReadFile(pack)))
	f.Fuzz(func(t *testing.T, data []byte) {
		r.tb = t
		if err := os.WriteFile(pack, data, 0o600); err != nil {
			t.Fatal(err)
		}
		store := must(checkpoint.Open(r.dir))
		if _, problems := store.Verify(); len(problems) == 0 && r.digestOf(1) != r.device.MemoryDigest() {
			t.Error("a pack that verifies gives other memory")
		}
	})
}
