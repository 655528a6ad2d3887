package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// traceEvent is one of Chrome's trace event format, which Perfetto opens. Times are in microseconds.
type traceEvent[Arguments any] struct {
	Name      string    `json:"name"`
	Phase     string    `json:"ph"`
	Process   int       `json:"pid"`
	Thread    int       `json:"tid"`
	Start     float64   `json:"ts"`
	Duration  float64   `json:"dur,omitempty"`
	Arguments Arguments `json:"args"`
}

// The format knows processes and threads. The GPU is one process, with a thread for each stream,
// and each SM is another, with a thread for each of its slots for blocks. Perfetto sets the number 0 apart.
const gpuProcess, firstSMProcess, firstThread = 1, 2, 1

// timelineWriter writes the events as they come, since there may be millions.
type timelineWriter struct {
	out       *bufio.Writer // which keeps its first error
	separator string
	clockMHz  float64
	named     map[[2]int]bool
	kernels   map[int]string
}

// WritePerfetto writes a run's launches and, if it has those, its thread blocks and its time series.
func WritePerfetto(to io.Writer, dir string) error {
	w := &timelineWriter{out: bufio.NewWriter(to), clockMHz: clockMHz(dir), named: map[[2]int]bool{}, kernels: map[int]string{}}
	var totals sim.Totals
	err := ReadSummary(dir, &totals)
	if err != nil {
		return err
	}
	if totals.Total.Timed == nil || w.clockMHz == 0 {
		return input.Errorf("%s has no timeline, since it timed nothing or was sampled", dir)
	}
	fmt.Fprintln(w.out, `{"displayTimeUnit": "ns", "traceEvents": [`)
	err = EachLaunch(dir, w.launch)
	if err == nil && has(dir, rundir.BlockTrace) {
		err = openChecked(dir, rundir.BlockTrace, "", w.blocks)
	}
	if err == nil && has(dir, rundir.Series) {
		err = EachInterval(dir, w.interval)
	}
	fmt.Fprintln(w.out, "\n]}")
	return errors.Join(err, w.out.Flush())
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func (w *timelineWriter) microseconds(cycles int64) float64 { return float64(cycles) / w.clockMHz }

func writeEvent[Arguments any](w *timelineWriter, event traceEvent[Arguments]) {
	text, _ := json.Marshal(event) // it has only text and finite numbers
	fmt.Fprintf(w.out, "%s%s", w.separator, text)
	w.separator = ",\n"
}

// name labels a track and its process, the first time that each is used.
func (w *timelineWriter) name(process, thread int, processName, threadName string) {
	for _, label := range []struct {
		kind, text string
		thread     int
	}{{"process_name", processName, 0}, {"thread_name", threadName, thread}} {
		if key := [2]int{process, label.thread}; !w.named[key] {
			w.named[key] = true
			writeEvent(w, traceEvent[map[string]string]{Name: label.kind, Phase: "M", Process: process, Thread: label.thread, Arguments: map[string]string{"name": label.text}})
		}
	}
}

func (w *timelineWriter) launch(k *sim.KernelStats) error {
	if k.Timed == nil || k.StartCycle == nil {
		return nil
	}
	type arguments struct {
		Launch int       `json:"launch"`
		Grid   [3]uint32 `json:"grid"`
		Block  [3]uint32 `json:"block"`
		Cycles int64     `json:"cycles"`
		IPC    float64   `json:"ipc"`
	}
	// The slices of one track must not overlap, as launches from the device may. Each of those gets a track of its own.
	const firstChild = 1 << 24
	thread, track := firstThread+k.Stream, fmt.Sprint("stream ", k.Stream)
	if k.Parent != 0 {
		thread, track = firstChild+k.ID, fmt.Sprintf("launch %d, from launch %d", k.ID, k.Parent)
	}
	w.kernels[k.ID] = k.Name
	w.name(gpuProcess, thread, "GPU", track)
	writeEvent(w, traceEvent[arguments]{
		Name: k.Name, Phase: "X", Process: gpuProcess, Thread: thread, Start: w.microseconds(*k.StartCycle), Duration: w.microseconds(k.Cycles),
		Arguments: arguments{k.ID, k.Grid, k.Block, k.Cycles, k.IPC},
	})
	return nil
}

func (w *timelineWriter) blocks(table *io.SectionReader) error {
	lines := bufio.NewScanner(table)
	lines.Scan() // the header
	for lines.Scan() {
		var launch, sm, slot int
		var block, start, end int64
		_, err := fmt.Sscanf(lines.Text(), "%d,%d,%d,%d,%d,%d", &launch, &block, &sm, &slot, &start, &end)
		if err != nil {
			return fmt.Errorf("%s is damaged: %w", rundir.BlockTrace, err)
		}
		// A block may start in the cycle in which the last has left. Half a cycle keeps rounding from making them overlap.
		duration := w.microseconds(end-start) - w.microseconds(1)/2
		w.name(firstSMProcess+sm, firstThread+slot, fmt.Sprint("SM ", sm), fmt.Sprint("slot ", slot))
		writeEvent(w, traceEvent[map[string]int64]{
			Name: cmp.Or(w.kernels[launch], "block"), Phase: "X", Process: firstSMProcess + sm, Thread: firstThread + slot,
			Start: w.microseconds(start), Duration: max(duration, 0), Arguments: map[string]int64{"launch": int64(launch), "block": block},
		})
	}
	return lines.Err()
}

func (w *timelineWriter) interval(o *object) {
	f := figuresOf(*o, w.clockMHz)
	start := f["start_cycle"].Number() / w.clockMHz
	for _, key := range []string{"ipc", "occupancy", "l1.hit_rate", "l2.hit_rate", "utilisation.issue", "utilisation.l2", "utilisation.dram", "energy.watts"} {
		if value := f[key]; value.IsNumber {
			writeEvent(w, traceEvent[map[string]float64]{Name: key, Phase: "C", Process: gpuProcess, Start: start, Arguments: map[string]float64{"value": value.Number()}})
		}
	}
}
