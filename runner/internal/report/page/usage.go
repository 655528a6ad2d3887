package page

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// utilisation shows how near the run came to what the GPU can do.
func (r *run) utilisation() (figures []figure) {
	if u := r.Total.Utilisation; u != nil {
		names := []string{"SMs", "issue", "int", "fp32", "fp64", "SFU", "tensor", "L1", "L2", "DRAM"}
		c := newChart("", "% of peak")
		c.gridLines()
		for i, share := range []float64{u.Cores, u.Issue, u.Int, u.FP32, u.FP64, u.SFU, u.Tensor, u.L1, u.L2, u.DRAM} {
			x := float64(i)
			c.addBoxes(box{x - 0.4, x + 0.4, 0, 100 * share, shadeOf(0), fmt.Sprintf("%s: %.1f%%", names[i], 100*share)})
		}
		name(&c.X, names, 8, len(names))
		c.Y.Min, c.Y.Max = 0, max(c.Y.Max, 100)
		figures = append(figures, c.figure("How busy each part was", half, 190))
	}
	if gpu, err := gpuconfig.ReadUnchecked(filepath.Join(r.Dir, rundir.GPU)); err == nil {
		figures = append(figures, r.roofline(gpu)...)
	}
	return figures
}

// roof is the most flops a second of a class of fused operations.
func roof(g *sim.Config, fma sim.InstructionTiming) float64 {
	const flopsOfWarp = 2 * 32
	return float64(g.Core.Count*g.Pipelines.Units(fma.Pipeline)*flopsOfWarp) / float64(fma.Interval) * g.Core.ClockMHz * 1e6
}

// memoryLevel is one of the slopes of a roofline.
type memoryLevel struct {
	name           string
	bytesPerSecond float64
	sectors        func(*sim.Work) int64
	mark           draw.GlyphDrawer
	dashes         []vg.Length
}

func memoryLevels(g *sim.Config) []memoryLevel {
	return []memoryLevel{
		{
			name: "DRAM", bytesPerSecond: float64(g.DRAM.Channels*g.DRAM.BytesPerCycle) * g.DRAM.ClockMHz * 1e6,
			sectors: func(w *sim.Work) int64 { return w.DRAM.Reads + w.DRAM.Writes }, mark: draw.CircleGlyph{},
		},
		{
			name: "L2", bytesPerSecond: float64(g.Slices()*g.L2.BytesPerCycle) * g.L2.ClockMHz * 1e6,
			sectors: func(w *sim.Work) int64 { return w.L2.Accesses }, mark: draw.RingGlyph{}, dashes: []vg.Length{3, 2},
		},
	}
}

// roofline has points for each kernel that has flops, and was timed whole.
func (r *run) roofline(g *sim.Config) []figure {
	const sectorBytes = 32
	c := newChart("flops for each byte of DRAM (dots, solid line) and of L2 (rings, dashed)", "flops a second")
	least, most := 1.0/16, 256.0
	for _, k := range r.ByName[:min(len(r.ByName), maxNames)] {
		flops := float64(k.Flops.FP32 + k.Flops.FP64)
		if k.Timed == nil || k.TimedThreadInsts != k.ThreadInsts || flops == 0 || k.L2.Accesses == 0 {
			continue
		}
		y, colour := flops/float64(k.Cycles)*g.Core.ClockMHz*1e6, shadeOf(len(c.legend))
		c.legend = append(c.legend, legendEntry{k.Name, colour})
		for _, level := range memoryLevels(g) {
			if sectors := level.sectors(&k.Work); sectors > 0 {
				x := flops / float64(sectorBytes*sectors)
				least, most = min(least, x/2), max(most, 2*x)
				c.Add(&plotter.Scatter{XYs: plotter.XYs{{X: x, Y: y}}, GlyphStyle: draw.GlyphStyle{Color: colour, Radius: 3, Shape: level.mark}})
				c.addBoxes(box{x, x, y, y, 0, fmt.Sprintf("%s: %s at %.3g flops a byte of %s", k.Name, humanize.SIWithDigits(y, 2, "flop/s"), x, level.name)})
			}
		}
	}
	if len(c.legend) == 0 {
		return nil
	}
	for _, top := range []struct {
		name  string
		flops float64
		shade shade
	}{{"fp64 roof", roof(g, g.Instructions.FP64Fma), grey}, {"fp32 roof", roof(g, g.Instructions.FP32Fma), ink}} {
		c.legend = append(c.legend, legendEntry{top.name, top.shade})
		for _, level := range memoryLevels(g) {
			knee := top.flops / level.bytesPerSecond
			from := min(least, knee/2)
			corners := plotter.XYs{{X: from, Y: from * level.bytesPerSecond}, {X: knee, Y: top.flops}, {X: max(most, 2*knee), Y: top.flops}}
			c.Add(&plotter.Line{XYs: corners, LineStyle: draw.LineStyle{Color: top.shade, Width: 1.2, Dashes: level.dashes}})
		}
	}
	c.Y.Min, c.Y.Max = c.Y.Min/2, 2*c.Y.Max
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(decadeTicks)
	}
	return []figure{c.figure("Roofline, without tensor cores", half, 190)}
}

func decadeTicks(low, high float64) (ticks []plot.Tick) {
	for power := math.Ceil(math.Log10(low)); power <= math.Log10(high); power++ {
		value := math.Pow(10, power)
		label := fmt.Sprint(value)
		if value >= 1000 {
			label = humanize.SIWithDigits(value, 0, "")
		}
		ticks = append(ticks, plot.Tick{Value: value, Label: label})
	}
	return ticks
}

func (r *run) energy() []figure {
	if r.Total.Energy == nil {
		return nil
	}
	parts := []string{"constant", "static", "issue", "register file", "units", "shared memory", "L1", "L2", "interconnect", "DRAM", "mechanisms"}
	return []figure{r.shares("Where the energy went", "picojoules", wide, parts, func(w *sim.Work) (picojoules []int64) {
		if w.Timed == nil || w.Energy == nil {
			return nil
		}
		e := w.Energy
		for _, joules := range []float64{e.Constant, e.Static, e.Issue, e.RegisterFile, e.Units, e.Shared, e.L1, e.L2, e.Interconnect, e.DRAM, e.Mechanisms} {
			picojoules = append(picojoules, int64(joules*1e12))
		}
		return picojoules
	})}
}

func (r *run) latencies() (figures []figure) {
	for _, h := range []struct {
		title  string
		counts []int64
	}{{"Loads", r.Total.LoadLatencies}, {"Atomics", r.Total.AtomicLatencies}} {
		first := slices.IndexFunc(h.counts, func(n int64) bool { return n > 0 })
		if first < 0 {
			continue
		}
		c := newChart("cycles from issue to end, at least", "warp instructions")
		c.gridLines()
		var names []string
		for i, count := range h.counts[first:] {
			x, from := float64(i), int64(1)<<(first+i)
			names = append(names, humanize.Comma(from))
			c.addBoxes(box{x - 0.4, x + 0.4, 0, float64(count), shadeOf(0), fmt.Sprintf("%d to %d cycles: %s", from, 2*from-1, humanize.Comma(count))})
		}
		name(&c.X, names, 9, 10)
		figures = append(figures, c.figure(h.title, half, 120))
	}
	return figures
}
