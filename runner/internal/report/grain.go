package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// Grain is what a row of a table stands for.
type Grain string

// The grains.
const (
	PerRun         Grain = "run"
	PerKernel      Grain = "kernel" // each launch
	PerName        Grain = "name"   // the launches of one name
	PerInstruction Grain = "instruction"
	PerSM          Grain = "sm"
	PerSlice       Grain = "slice"
	PerChannel     Grain = "channel"
	PerInterval    Grain = "interval" // of a time series
)

// Grains lists them.
func Grains() []Grain {
	return []Grain{PerRun, PerKernel, PerName, PerInstruction, PerSM, PerSlice, PerChannel, PerInterval}
}

// HasSpeedups reports whether rows are pieces of work, whose times can be compared.
func (g Grain) HasSpeedups() bool { return g == PerRun || g == PerKernel || g == PerName }

func (g Grain) hasKernels() bool { return g == PerKernel || g == PerName || g == PerInstruction }

// numberKey is the statistic that numbers the rows of one run.
func (g Grain) numberKey() string {
	switch g {
	case PerRun:
		return ""
	case PerKernel:
		return "id"
	case PerName:
		return "launches"
	case PerInstruction:
		return "pc"
	case PerInterval:
		return "start_cycle"
	default:
		return string(g)
	}
}

func (g Grain) usualStats() []string {
	switch g {
	case PerInstruction:
		return []string{"line", "text", "source", "warp_insts", "issues", "warp_cycles", "stalls.*", "sectors", "l1_hits", "latency"}
	case PerSM:
		return []string{"issues", "core_cycles", "warp_cycles", "l1.accesses", "l1.hit_rate", "l1.reservation_failures"}
	case PerSlice:
		return []string{"l2.accesses", "l2.hit_rate", "l2.writes", "l2.evictions", "l2.reservation_failures"}
	case PerChannel:
		return []string{"dram.reads", "dram.writes", "dram.row_hits", "dram.activates"}
	case PerInterval:
		return []string{"cycles", "ipc", "occupancy", "l1.hit_rate", "l2.hit_rate", "dram.bytes", "energy.watts"}
	default:
		return []string{"mode", "thread_insts", "cycles", "cycles_low", "cycles_high", "ipc", "l1.hit_rate", "l2.hit_rate", "dram.bytes"}
	}
}

// openChecked reads a file of a run, if it is the one that the run wrote. The advice is for when there is none.
func openChecked(dir, name, advice string, read func(*io.SectionReader) error) error {
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return input.Errorf("%s has no %s: %s", dir, name, advice)
	}
	err := rundir.CheckFiles(disk.OS(), dir, name)
	if err != nil {
		return fmt.Errorf("%w; `warpsim resume` on that run repairs it", err)
	}
	return disk.ReadFile(disk.OS(), path, read)
}

// readDetails returns the rows of a grain that details.json has.
func readDetails(dir string, grain Grain) (rows []object, err error) {
	var details struct{ Instructions, SMs, Slices, Channels []object }
	err = openChecked(dir, rundir.Details, "it timed nothing, was sampled, or is from an earlier release", func(r *io.SectionReader) error {
		return numberDecoder(r).Decode(&details)
	})
	switch grain {
	case PerInstruction:
		return details.Instructions, err
	case PerSM:
		rows = details.SMs
	case PerSlice:
		rows = nested("l2", details.Slices)
	default:
		rows = nested("dram", details.Channels)
	}
	for i := range rows {
		rows[i][grain.numberKey()] = number(i)
	}
	return rows, err
}

// nested puts each part's counters under the key that they have in stats.json.
func nested(key string, parts []object) (rows []object) {
	for _, part := range parts {
		rows = append(rows, object{key: map[string]any(part)})
	}
	return rows
}

// EachInterval decodes a run's time series line by line.
func EachInterval[T any](dir string, visit func(*T)) error {
	return openChecked(dir, rundir.Series, "ask for one with --series CYCLES", func(r *io.SectionReader) error {
		for decoder := numberDecoder(r); decoder.More(); {
			interval := new(T)
			err := decoder.Decode(interval)
			if err != nil {
				return fmt.Errorf("%s is damaged: %w", filepath.Join(dir, rundir.Series), err)
			}
			visit(interval)
		}
		return nil
	})
}
