package sim_test

import (
	"fmt"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestALaunchsLatencyDependsOnHowItIsQueued(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		latency, stream, graph int
		want                   [4]int64
	}{
		{900, 500, 200, [...]int64{900, 500, 200, 900}},
		{900, 0, 200, [...]int64{900, 900, 200, 900}},
		{900, 500, 0, [...]int64{900, 500, 500, 900}},
		{100, 500, 200, [...]int64{100, 100, 100, 100}},
	} {
		gpu := smallGPU(fmt.Sprint("launch.latency=", c.latency), fmt.Sprint("launch.stream_latency=", c.stream), fmt.Sprint("launch.graph_latency=", c.graph))
		r := newRig(t, gpu, timing(), kernelOf(""), 4).launch(1, 32).launch(1, 32)
		node := r.launchOf(1, 32)
		node.InGraph = true
		must(r.Launch(node))
		r.restore()
		kernels := r.finish()
		must(r.Launch(node)) // with nothing before it
		for i, k := range append(kernels, r.finish()...) {
			if k.LaunchCycles != c.want[i] {
				t.Errorf("%+v: launch %d, queued %q, waited %d cycles", c, k.ID, k.Queued, k.LaunchCycles)
			}
		}
	}
}

// cyclesPerBlock is what each further block adds to a kernel.
func cyclesPerBlock(t *testing.T, gpu *sim.Config, body string, blocks int) float64 {
	t.Helper()
	kernels := newRig(t, gpu, timing(), kernelOf(body), 1<<20).launch(blocks, 32).launch(2*blocks, 32).finish()
	return float64(kernels[1].Cycles-kernels[0].Cycles) / float64(blocks)
}

func TestBlocksAreDispatchedAtTheirInterval(t *testing.T) {
	t.Parallel()
	for _, interval := range []float64{0.75, 1.25, 30} {
		gpu := smallGPU("core.count=40", fmt.Sprint("launch.block_interval=", interval))
		if got := cyclesPerBlock(t, gpu, "", 2000); got != interval {
			t.Errorf("a block every %g cycles, want %g", got, interval)
		}
	}
}

func TestABlocksLatencyRunsFromTheExitOfTheOneBefore(t *testing.T) {
	t.Parallel()
	turn := func(latency int, body string) float64 {
		return cyclesPerBlock(t, smallGPU("core.count=1", "core.max_blocks=1", fmt.Sprint("launch.block_latency=", latency)), body, 20)
	}
	const store = "st.global.u32 [mine], id;"
	if short, long := turn(1000, store), turn(1300, store); long-short != 300 {
		t.Errorf("300 cycles more of latency make a turn of %g cycles one of %g", short, long)
	}
	// The store takes about 200 cycles to end, and a few to issue.
	if with, without := turn(1000, store), turn(1000, ""); with-without > 30 {
		t.Errorf("a store makes a turn of %g cycles one of %g, though it ends while the next block starts", without, with)
	}
}
