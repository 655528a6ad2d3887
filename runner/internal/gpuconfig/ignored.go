package gpuconfig

import (
	"reflect"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim"
)

// Ignored says why the model pays no heed to a key of a config, or returns "" if it does.
func Ignored(g *sim.Config, key string) string {
	key = strings.ToLower(key)
	table, rest, _ := strings.Cut(key, ".")
	switch {
	case key == "name" || key == "source":
		return "it is only a label"
	case key == "dram.transfers_per_cycle":
		return "it only changes the bus width and clock that programs are told"
	case key == "l2.far_latency" && g.L2.Partitions == 1:
		return "l2.partitions is 1"
	case key == "l2.slice_interleave" && g.L2.SlicesPerChannel == 1:
		return "l2.slices_per_channel is 1"
	case key == "dram.timing.rfc" && g.DRAM.Timing.REFI == 0:
		return "dram.timing.refi is 0"
	case key == "launch.kernels_share_cores" && g.Launch.ConcurrentKernels == 1:
		return "launch.concurrent_kernels is 1"
	case table == "constant_cache" && g.ConstantCache.Size == 0 && rest != "size" && rest != "latency",
		table == "texture_cache" && g.TextureCache.Size == 0 && rest != "size":
		return table + ".size is 0"
	case table == "energy" && rest != "enabled" && !g.Energy.Enabled:
		return "energy.enabled is false"
	case table == "pipelines" && !slices.Contains(pipelinesInUse(g), rest):
		return "no class of instructions uses that pipeline"
	}
	return ""
}

func pipelinesInUse(g *sim.Config) (names []string) {
	for _, class := range reflect.ValueOf(g.Instructions).Fields() {
		names = append(names, class.FieldByName("Pipeline").String())
	}
	for _, unit := range reflect.ValueOf(g.SASS).Fields() {
		if timing, isTiming := reflect.TypeAssert[sim.InstructionTiming](unit); isTiming {
			names = append(names, string(timing.Pipeline))
		}
	}
	return names
}
