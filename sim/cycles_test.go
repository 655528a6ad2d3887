package sim_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

var update = flag.Bool("update", false, "add the rows that the table of cycles lacks")

const pinnedGPU = "testdata/cycles/gpu.toml"

// pinnedLaunch is a launch of one of the kernels in testdata/cycles.
type pinnedLaunch struct {
	kernel          string
	blocks, threads int
	stream          int
}

type pinnedJob struct {
	name     string
	launches []pinnedLaunch
}

var pinnedJobs = []pinnedJob{
	{"stream", []pinnedLaunch{{"stream", 256, 256, 0}, {"stream", 100, 96, 0}}},
	{"scatter", []pinnedLaunch{{"scatter", 12, 128, 0}}},
	{"atomics", []pinnedLaunch{{"atomics", 40, 128, 0}}},
	{"tile", []pinnedLaunch{{"tile", 12, 256, 0}}},
	{"arithmetic", []pinnedLaunch{{"arithmetic", 1, 32, 0}, {"arithmetic", 4, 512, 0}}},
	{"local", []pinnedLaunch{{"local", 8, 256, 0}}},
	{"streams", []pinnedLaunch{{"tile", 3, 256, 1}, {"stream", 64, 128, 2}, {"atomics", 8, 64, 1}}},
}

// hopperJob needs a GPU that can run it, and has a file of its own.
var hopperJob = pinnedJob{"hopper", []pinnedLaunch{{"hopper", 4, 128, 0}}}

// pinnedVariant is the pinned GPU with some keys changed.
type pinnedVariant struct{ name, overrides string }

const finerClasses = `instructions.bit_count={pipeline="sfu",latency=14,interval=8} instructions.special_register={pipeline="sfu",latency=23,interval=2} ` +
	`instructions.fp64_compare={pipeline="fp64",latency=12,interval=4} instructions.fp64_convert={pipeline="fp64",latency=18,interval=8} ` +
	`instructions.fp16_convert={pipeline="int",latency=5,interval=2}`

var pinnedVariants = []pinnedVariant{
	{"plain", ""},
	{"in-order", "core.hoists_loads=false core.scheduler=lrr core.issue_width=2 core.pipeline_queue=2 core.pipeline_overhead=3 " +
		"launch.block_latency=300 launch.latency_per_block=2 launch.blocks_per_cycle=1 launch.kernels_share_cores=false " +
		"launch.block_interval=2.5 launch.stream_latency=60 launch.graph_latency=30"},
	{"small-caches", "shared.carve_outs=[] l1.size=4KiB l1.replacement=fifo l2.size=32KiB l2.replacement=srrip l2.filled_by_copies=false " +
		"constant_cache.size=1KiB texture_cache.size=2KiB core.scheduler=two_level dram.timing.ccd=2 dram.timing.ccdl=4"},
	{"split-l2", "l2.partitions=2 l2.hash=linear l1.write_policy=evict l1.local_write_back=false l2.clock_mhz=1000 dram.scheduler=fcfs"},
	{"short-queues", "core.load_store_queue=1 core.collectors=1 core.register_bank_ports=1 l1.mshrs=4 l1.mshr_merges=2 l2.mshrs=4 l2.miss_queue=2 " +
		"interconnect.input_buffer=2 interconnect.output_buffer=2 dram.queue=4 l1.caches_global=false l2.write_allocate=false"},
	{"assembled", "assembler.enabled=true assembler.predicated_instructions=7 assembler.uniform_datapath=true assembler.guard_latency=9 " +
		"assembler.branch_stall=5 assembler.access_stall=4 " + finerClasses},
	{"refined", "instruction_cache.size=512 instruction_cache.miss_latency=150 instruction_cache.prefetch_lines=2 l1.access_interval=1.7 " +
		"interconnect.speedup=2 l2.write_bytes_per_cycle=16 dram.write_batch=32 dram.write_wait=500 dram.refreshes_by_bank=true"},
	{hopperJob.name, "compute_capability=90 cluster.groups=1 cluster.latency=150 cluster.bytes_per_cycle=16 " +
		"bulk_copy.latency=100 bulk_copy.requests=8 warpgroup.latency=50 warpgroup.queue=4"},
}

func (v pinnedVariant) jobs() []pinnedJob {
	if v.name == hopperJob.name {
		return []pinnedJob{hopperJob}
	}
	return pinnedJobs
}

const cycleColumns = "job\tgpu\tcycles\twarp cycles\tmemory stalls\tL1 hits\tL2 accesses\tL2 hits\tDRAM reads\tDRAM writes\tactivates"

// figures times a job, and returns the figures of its row.
func (job pinnedJob) figures(t *testing.T, gpu *sim.Config) string {
	t.Helper()
	file := pick(job.name == hopperJob.name, "hopper.ptx", "kernels.ptx")
	r := newRig(t, gpu, timing(), string(must(os.ReadFile("testdata/cycles/"+file))), 1<<20)
	check(t, r.Write(r.buffer, make([]byte, 64<<10))) // so that some of it starts in L2
	for _, l := range job.launches {
		launch := r.launchOf(l.blocks, l.threads)
		launch.Symbol = l.kernel
		launch.Stream = sim.Stream{ID: l.stream}
		launch.InGraph = l.stream != 0
		launch.Registers = 32
		must(r.Launch(launch))
	}
	r.finish()
	_, totals := r.Stats()
	w := totals.Total
	figures := fmt.Sprint(w.Cycles, w.WarpCycles, w.Stalls.Memory, w.L1.Hits, w.L2.Accesses, w.L2.Hits, w.DRAM.Reads, w.DRAM.Writes, w.DRAM.Activates)
	return strings.ReplaceAll(figures, " ", "\t")
}

func (v pinnedVariant) gpu() *sim.Config {
	return must(runner.GPU(pinnedGPU, strings.Fields(v.overrides)))
}

// Users compare runs that have one model version, and resume one on another build. So -update only ever adds rows:
// a change to any that exists needs a new version, which starts a table of its own.
func TestAModelVersionAlwaysGivesTheSameCycles(t *testing.T) {
	t.Parallel()
	path := fmt.Sprintf("testdata/cycles/model-%d.tsv", sim.ModelVersion())
	table, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		table, err = []byte(cycleColumns+"\n"), nil
	}
	check(t, err)
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")

	for _, variant := range pinnedVariants {
		for _, job := range variant.jobs() {
			key := job.name + "\t" + variant.name + "\t"
			got := key + job.figures(t, variant.gpu())
			known := slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(row, key) })
			switch {
			case known < 0 && *update:
				rows = append(rows, got)
			case known < 0:
				t.Errorf("%s has no row for %s on %s; add it with -update", path, job.name, variant.name)
			case rows[known] != got:
				t.Errorf("the model has changed, so raise timing.ModelVersion:\n     %s\ngot  %s\nwant %s", cycleColumns, got, rows[known])
			}
		}
	}
	if *update {
		check(t, os.WriteFile(path, []byte(strings.Join(rows, "\n")+"\n"), 0o644))
	}
}

// durations calls visit with each key of a config that is a latency, an interval or a DRAM timing.
func durations(prefix string, table reflect.Value, visit func(key string, value reflect.Value)) {
	for field, value := range table.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		key := prefix + name
		switch {
		case field.Tag.Get("optional") != "" && value.IsZero():
		case field.Anonymous:
			durations(prefix, value, visit)
		case value.Kind() == reflect.Struct:
			durations(key+".", value, visit)
		case value.Kind() == reflect.Int && (strings.Contains(key, "latency") || strings.Contains(key, "interval") || prefix == "dram.timing."):
			visit(key, value)
		}
	}
}

// The table is worth only as much of the model as it exercises.
func TestTheTableOfCyclesNoticesEveryDuration(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it times some hundreds of jobs")
	}
	table := string(must(os.ReadFile(fmt.Sprintf("testdata/cycles/model-%d.tsv", sim.ModelVersion()))))
	noticed := func(key string) bool {
		for _, variant := range pinnedVariants {
			gpu := variant.gpu()
			durations("", reflect.ValueOf(gpu).Elem(), func(other string, value reflect.Value) {
				if other == key {
					value.SetInt(4*value.Int() + 20)
				}
			})
			for _, job := range slices.Backward(variant.jobs()) {
				if !strings.Contains(table, job.name+"\t"+variant.name+"\t"+job.figures(t, gpu)+"\n") {
					return true
				}
			}
		}
		return false
	}
	// These classes have no unit to hold, or no result to wait for.
	idle := []string{"instructions.move.interval", "instructions.param_load.interval", "instructions.control.interval", "instructions.control.latency"}
	durations("", reflect.ValueOf(pinnedVariant{overrides: finerClasses}.gpu()).Elem(), func(key string, _ reflect.Value) {
		isOfCopies := strings.HasPrefix(key, "copy.") // whose time is not among a kernel's cycles
		if !slices.Contains(idle, key) && !isOfCopies && !noticed(key) {
			t.Errorf("no row of the table changes with %s", key)
		}
	})
}
