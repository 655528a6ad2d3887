package page

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// maxNames is the most kernels that a chart has a row for.
const maxNames = 12

// run is all that the page shows of one.
type run struct {
	*report.Source
	sim.Totals  // with the kernels that took longest first
	launches    []launch
	samples     []report.Sample
	checkpoints []report.Checkpoint
	whole       *report.Table
	names       *report.Table
}

// launch is as little of one as the timelines need, since there may be millions.
type launch struct {
	id, stream, name int // the last is an index into ByName
	threadInsts      int64
	timed            bool
	start, latency   int64
	work             report.Sample // whose Cycle is its length
}

func readRun(source *report.Source, checkpoints []report.Checkpoint) (*run, error) {
	r := &run{Source: source, checkpoints: checkpoints, samples: report.ReadTimeline(filepath.Join(source.Dir, rundir.Timeline))}
	r.whole = &report.Table{Sources: []*report.Source{source}, Grain: report.PerRun}
	r.names = &report.Table{Sources: []*report.Source{source}, Grain: report.PerName}
	if err := cmp.Or(report.ReadSummary(source.Dir, &r.Totals), r.whole.Fill([]string{"*"}), r.names.Fill(nil)); err != nil {
		return nil, err
	}
	slices.SortStableFunc(r.ByName, func(a, b sim.Group) int {
		return cmp.Or(cmp.Compare(b.Elapsed(), a.Elapsed()), cmp.Compare(b.ThreadInsts, a.ThreadInsts))
	})
	index := map[string]int{}
	for i := range r.ByName {
		index[r.ByName[i].Name] = i
	}
	return r, report.EachLaunch(source.Dir, func(k *sim.KernelStats) error {
		name, known := index[k.Name]
		if !known {
			return fmt.Errorf("by_name lacks the kernel %q", k.Name)
		}
		l := launch{id: k.ID, stream: k.Stream, name: name, threadInsts: k.ThreadInsts}
		if k.Timed != nil && k.StartCycle != nil {
			l.timed, l.start, l.latency, l.work = true, *k.StartCycle, k.LaunchCycles, report.SampleOf(&k.Work)
		}
		r.launches = append(r.launches, l)
		return nil
	})
}

func (r *run) sections() []section {
	list := []section{r.overview()}
	if len(r.launches) == 0 {
		return list
	}
	list = append(list, section{Title: "Timeline", Figures: r.timelines()})
	if r.Total.Timed != nil {
		list = append(list, section{Title: "Stalls", Figures: []figure{r.stalls()}}, section{Title: "Memory divergence", Figures: r.histograms()},
			section{Title: "Latency", Figures: r.latencies()}, section{Title: "Utilisation", Figures: r.utilisation()}, section{Title: "Energy", Figures: r.energy()})
	}
	list = append(list, section{Title: "Instruction mix", Figures: r.mix()}, section{Title: "Kernels", Table: gridOf(r.names)})
	if r.Total.Timed != nil {
		list = append(list, section{Title: "Hot lines", Remark: "The PTX at which warps spent most cycles.", Table: r.hotLines()})
	}
	return slices.DeleteFunc(list, func(s section) bool { return s.Title != "" && s.Figures == nil && s.Table == nil })
}

func (r *run) overview() section {
	row := r.whole.Rows[0]
	s := section{Remark: fmt.Sprintf("%d launches on %s. The run is %s.", len(r.launches), r.Labels["gpu"], r.State)}
	switch mode := row.Stat("mode").Text; {
	case mode == report.Estimated:
		s.Remark += fmt.Sprintf(" The figures of the timing model are estimates from samples; the 95%% interval is %s to %s cycles.",
			report.Display("", row.Stat("cycles_low")), report.Display("", row.Stat("cycles_high")))
	case r.Total.Timed == nil:
		s.Remark += " Nothing was timed."
	case r.Total.TimedThreadInsts < r.Total.ThreadInsts:
		s.Remark += fmt.Sprintf(" Cycles, stalls and traffic are of the %.3g%% of its instructions that were timed.", 100*float64(r.Total.TimedThreadInsts)/float64(r.Total.ThreadInsts))
	}
	if r.Cause != "" {
		s.Remark += " Cause: " + r.Cause
	}
	for _, t := range []tile{
		{"cycles", "cycles"}, {"device time", "seconds"}, {"thread instructions", "thread_insts"}, {"IPC", "ipc"}, {"SIMT efficiency", "simt_efficiency"},
		{"occupancy", "occupancy"}, {"L1 hits", "l1.hit_rate"}, {"L2 hits", "l2.hit_rate"}, {"DRAM traffic", "dram.bytes"},
		{"energy", "energy.joules"}, {"power", "energy.watts"},
	} {
		if value := row.Stat(t.Value); value.IsNumber {
			s.Tiles = append(s.Tiles, tile{t.Name, report.Display(t.Value, value)})
		}
	}
	return s
}

func (r *run) hotLines() *grid {
	var rows [][]cell
	whole := func(n int64) cell { return cellOf("", report.NumberValue(float64(n))) }
	for _, g := range r.ByName[:min(len(r.ByName), maxNames)] {
		for _, l := range g.HotLines {
			share := 100 * float64(l.WarpCycles) / float64(max(r.Total.WarpCycles, 1))
			rows = append(rows, []cell{
				{Text: report.Printable(g.Name)}, whole(int64(l.Line)), {Text: report.Printable(l.Text)}, {Text: report.Printable(l.Source)},
				whole(l.WarpInsts), whole(l.WarpCycles), {Text: fmt.Sprintf("%.1f%%", share), Number: fmt.Sprint(share)},
			})
		}
	}
	return newGrid([]string{"kernel", "line", "instruction", "source", "warp instructions", "warp cycles", "of all"}, rows, 3)
}
