package checkpoint_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"os"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner"
)

// The example job leaves a checkpoint, whose memory, stacks and registers are then read.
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

	plate, word := saved.Device.Allocations[0], make([]byte, 4)
	check(saved.ReadMemory(plate.Address, word))
	fmt.Println(plate.Name, "has", plate.Size, "bytes, and starts with", math.Float32frombits(binary.LittleEndian.Uint32(word)))

	blocks, err := saved.Device.Blocks()
	check(err)
	warp := blocks[0].Warps[0]
	fmt.Printf("launch %d, block %d: lanes %x are in %s\n", blocks[0].Launch, blocks[0].Index, warp.Stack[0].Mask, warp.Stack[0].Function)
	fmt.Println("registers are live:", len(warp.Registers) > 0)
	check(os.RemoveAll(dir))
	// Output:
	// kernel=6,cycle=400
	// plate has 262144 bytes, and starts with 2
	// launch 6, block 0: lanes ffffffff are in sweep
	// registers are live: true
}
