package page

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/warpsim/warpsim/runner/internal/report"
)

// series joins the run's samples with the totals that hold whenever no kernel is running.
func (r *run) series() []report.Sample {
	samples := slices.Clone(r.samples)
	var sum report.Sample // whose Cycle is the latest end
	for _, l := range r.timedLaunches() {
		if idle := sum; l.start >= sum.Cycle {
			idle.Cycle = l.start
			samples = append(samples, sum, idle)
		}
		sum = report.Sample{
			Cycle: max(sum.Cycle, l.start+l.work.Cycle), ThreadInsts: sum.ThreadInsts + l.work.ThreadInsts,
			L1: sum.L1 + l.work.L1, L2: sum.L2 + l.work.L2, DRAM: sum.DRAM + l.work.DRAM,
		}
	}
	end := report.SampleOf(&r.Total)
	slices.SortStableFunc(samples, func(a, b report.Sample) int { return cmp.Compare(a.Cycle, b.Cycle) })
	kept := []report.Sample{{}}
	for _, s := range samples {
		if s.Cycle-kept[len(kept)-1].Cycle > end.Cycle/slots && s.Cycle < end.Cycle {
			kept = append(kept, s)
		}
	}
	return append(kept, end)
}

func (r *run) rates() []figure {
	const sectorBytes = 32
	samples := r.series()
	add := func(c *chart, name string, total func(report.Sample) int64) {
		line := &plotter.Line{StepStyle: plotter.PreStep, LineStyle: draw.LineStyle{Color: shadeOf(len(c.legend)), Width: 1.2}}
		for i, s := range samples[1:] {
			rate := max(float64(total(s)-total(samples[i]))/float64(s.Cycle-samples[i].Cycle), 0)
			if i == 0 {
				line.XYs = append(line.XYs, plotter.XY{Y: rate})
			}
			line.XYs = append(line.XYs, plotter.XY{X: float64(s.Cycle), Y: rate})
		}
		c.Add(line)
		c.Y.Min, c.Y.Max, c.legend = 0, max(c.Y.Max, 1), append(c.legend, legendEntry{name, shadeOf(len(c.legend))})
	}
	ipc, traffic := newChart("cycles", "thread insts / cycle"), newChart("cycles", "bytes / cycle")
	ipc.gridLines()
	traffic.gridLines()
	add(ipc, "IPC", func(s report.Sample) int64 { return s.ThreadInsts })
	add(traffic, "L1", func(s report.Sample) int64 { return sectorBytes * s.L1 })
	add(traffic, "L2", func(s report.Sample) int64 { return sectorBytes * s.L2 })
	add(traffic, "DRAM", func(s report.Sample) int64 { return sectorBytes * s.DRAM })
	ipc.legend = nil
	return []figure{ipc.figure("IPC", half, 140), traffic.figure("Memory traffic", half, 140)}
}
