package checkpoint_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner"
)

// The example job leaves a checkpoint, which is then read.
func ExampleStore_Load() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "run")
	check(err)
	_, err = new(runner.Runner).Run(context.Background(), "../configs/jobs/heat/job.toml", &runner.Options{Out: dir})
	check(err)

	store, err := checkpoint.Open(dir)
	check(err)
	saved, err := store.Load(1)
	check(err)
	fmt.Println(saved.Reason)
	for _, a := range saved.Device.Allocations {
		fmt.Println(a.Name, a.Size)
	}
	check(os.RemoveAll(dir))
	// Output:
	// kernel=6,cycle=400
	// plate 262144
	// spare 262144
}
