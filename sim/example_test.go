package sim_test

import (
	"encoding/binary"
	"fmt"
	"log"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

const countThreads = `.version 8.0
.target sm_70
.address_size 64
.entry count(.param .u64 total) {
	.reg .u64 %address;
	ld.param.u64 %address, [total];
	red.global.add.u32 [%address], 1;
	ret;
}`

// A device is stepped through one launch, with no run directory.
func ExampleDevice() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	gpu, err := runner.GPU("v100", nil)
	check(err)
	device, err := sim.New(gpu, sim.Options{Timed: true})
	check(err)
	module, err := device.LoadModule("count.ptx", countThreads)
	check(err)
	total, err := device.Allocate(4, "total")
	check(err)
	_, err = device.Launch(&sim.Launch{
		Module: module, Symbol: "count", Grid: [3]uint32{10, 1, 1}, Block: [3]uint32{64, 1, 1},
		Params: binary.LittleEndian.AppendUint64(nil, total),
	})
	for check(err); !device.Done(); check(err) {
		_, err = device.Advance(nil)
	}
	result := make([]byte, 4)
	check(device.Read(total, result))
	kernel := device.TakeFinished()[0]
	fmt.Println(binary.LittleEndian.Uint32(result), "threads ran", kernel.ThreadInsts, "instructions in", kernel.Mode, "mode")
	check(device.Close())
	// Output: 640 threads ran 1920 instructions in timing mode
}
