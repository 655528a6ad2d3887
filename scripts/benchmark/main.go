// Command benchmark measures warpsim, and prints the tables of docs/performance.md and docs/sampling.md.
//
//	go run ./scripts/benchmark [options] speed|threads|scaling|regions|sampling|hostile|programs|long|profiling|host [WORKLOAD...]
//
// It needs nvcc on the path, and nothing else should be running.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	b := &bench{}
	flag.StringVar(&b.dir, "work", filepath.Join(os.TempDir(), "warpsim-benchmark"), "keep the programs and the full timing runs in this `DIR`, for the next time")
	flag.StringVar(&b.warpsim, "warpsim", "", "measure this `BINARY` (default: build the one of this checkout)")
	flag.StringVar(&b.baseline, "baseline", "", "speed, threads: also time this other `BINARY` of warpsim, on one thread")
	flag.StringVar(&b.peer, "peer", "", "speed: also time the GPGPU-Sim whose libcudart is in this `DIR`; its setup_environment must have been sourced")
	flag.StringVar(&b.peerConfig, "peer-config", "", "speed: the `DIR` with its gpgpusim.config")
	flag.IntVar(&b.repeats, "repeats", 3, "speed, threads, scaling, profiling: take the fastest of `N` runs of warpsim")
	flag.IntVar(&b.seeds, "seeds", 3, "sampling, programs: estimate with `N` seeds; hostile: generate so many workloads")
	flag.IntVar(&b.firstSeed, "first-seed", 1, "sampling, programs, hostile: the `SEED` to begin with")
	flag.StringVar(&b.list, "list", "", "programs: the `FILE` that has a command on each line")
	flag.StringVar(&b.args, "args", "", "long: the `ARGUMENTS` of the workload, instead of its usual ones; host: which of resume, slots, dump, memory and traps to measure")
	flag.BoolVar(&b.scaled, "scaled", false, "sampling, programs, long: use a tenth of the GPU and smaller workloads, so as to afford many seeds")
	flag.BoolVar(&b.short, "short", false, "sampling, long: use those smaller workloads on the whole GPU")
	flag.Parse()
	if err := b.measure(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func (b *bench) measure(args []string) error {
	tables := map[string]func() error{
		"speed": b.speed, "threads": b.threads, "scaling": b.scaling, "regions": b.regions,
		"sampling": b.sampling, "hostile": b.hostile, "programs": b.programs, "long": b.long, "profiling": b.profiling,
		"host": b.host,
	}
	if len(args) == 0 || tables[args[0]] == nil {
		return errors.New("say speed, threads, scaling, regions, sampling, hostile, programs, long, profiling or host, after any options; -help lists those")
	}
	if b.firstSeed < 0 {
		return errors.New("a seed cannot be negative")
	}
	for _, name := range args[1:] {
		if !slices.ContainsFunc(workloads, func(w workload) bool { return w.name == name }) {
			return fmt.Errorf("there is no workload %s", name)
		}
	}
	for _, w := range workloads {
		if len(args) == 1 || slices.Contains(args[1:], w.name) {
			b.workloads = append(b.workloads, w)
		}
	}
	switch args[0] {
	case "hostile":
		b.workloads = []workload{hostileWorkload}
	case "host":
		b.workloads = []workload{hostWorkload}
	case "programs":
		b.workloads = nil
	}
	if err := b.prepare(); err != nil {
		return err
	}
	return tables[args[0]]()
}

func heading(cells ...string) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v / float64(len(values))
	}
	return sum
}

func geometricMean(values []float64) float64 {
	product := 1.0
	for _, v := range values {
		product *= math.Pow(v, 1/float64(len(values)))
	}
	return product
}
