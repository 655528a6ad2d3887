package runner_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// A run stops at a checkpoint, and goes on from there.
func ExampleRunner() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	var r runner.Runner
	options := &runner.Options{Out: dir, Set: []string{"l2.size=3MiB"}, StopAt: runner.Points{sim.Point{ID: 7}}}
	result, err := r.Run(context.Background(), "../configs/jobs/heat/job.toml", options)
	fmt.Println("stopped:", result.Stopped, err)

	result, err = r.Resume(context.Background(), dir, 0, nil)
	fmt.Println("stopped:", result.Stopped, "status:", result.Status, err)
	_ = os.RemoveAll(dir)
	// Output:
	// stopped: true <nil>
	// stopped: false status: 0 <nil>
}

func ExampleGPU() {
	gpu, err := runner.GPU("v100", []string{"l2.size=3MiB"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(gpu.Core.Count, gpu.L2.Size)
	// Output: 80 3 MiB
}
