package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
)

// Beyond these a figure cannot be read.
const (
	maxBarSeries = 24
	maxBarGroups = 200
)

// barStudy is a paper's usual figure: a group of bars for each workload and one for their geometric mean, with a bar for each config.
type barStudy struct {
	// quantity labels the axis.
	quantity       string
	groups, series []string
	// bars is by group and then by series. A bar that is missing is zero.
	bars [][]report.Interval
}

// newBarStudy compares the speed-ups in a table that has a baseline or, if stat is not empty, that statistic over the baseline's.
func newBarStudy(t *report.Table, stat string) (*barStudy, error) {
	s := &barStudy{quantity: "speed-up"}
	if stat != "" {
		s.quantity = report.Printable(stat) + ", relative"
	}
	labels := varying(t)
	type place struct{ group, series int }
	bars := map[place]report.Interval{}
	for _, r := range t.Rows {
		at := place{indexIn(&s.groups, groupOf(t, r)), indexIn(&s.series, (&point{labels: r.Labels}).name(labels, true))}
		if len(s.groups) > maxBarGroups || len(s.series) > maxBarSeries {
			return nil, input.Errorf("a figure holds at most %d workloads and %d configs; name fewer runs, or plot the output of --format csv", maxBarGroups, maxBarSeries)
		}
		bars[at] = r.Speedup
		if stat != "" {
			bars[at] = r.Relative(stat)
		}
	}
	drawn := false
	for group := range s.groups {
		s.bars = append(s.bars, make([]report.Interval, len(s.series)))
		for series := range s.series {
			s.bars[group][series] = bars[place{group, series}]
			drawn = drawn || s.bars[group][series].Value > 0
		}
	}
	if !drawn {
		return nil, input.Errorf("there is nothing to draw: no run that is done has a %s above zero, with a baseline that has one too", cmp.Or(stat, "time"))
	}
	s.addMeans()
	return s, nil
}

// varying lists the labels, other than the job, in which the rows differ.
func varying(t *report.Table) []string {
	return slices.DeleteFunc(t.Labels(), func(label string) bool {
		differs := slices.ContainsFunc(t.Sources, func(s *report.Source) bool { return s.Labels[label] != t.Sources[0].Labels[label] })
		return label == report.JobLabel || !differs
	})
}

func groupOf(t *report.Table, r *report.Row) string {
	name := r.Labels[report.JobLabel] + " " + r.Kernel.Text
	if t.Grain == report.PerKernel {
		name += " #" + r.Number.Text
	}
	return strings.TrimSpace(name)
}

// indexIn returns a name's place in a list, and first appends it if it is new.
func indexIn(list *[]string, name string) int {
	if i := slices.Index(*list, name); i >= 0 {
		return i
	}
	*list = append(*list, name)
	return len(*list) - 1
}

// addMeans leaves out the mean of a config that lacks a workload, since it could not be compared with the others.
func (s *barStudy) addMeans() {
	if len(s.groups) < 2 {
		return
	}
	means := make([]report.Interval, len(s.series))
	for series := range means {
		var column []report.Interval
		for _, group := range s.bars {
			if slices.ContainsFunc(group, func(bar report.Interval) bool { return bar.Value > 0 }) {
				column = append(column, group[series])
			}
		}
		if !slices.ContainsFunc(column, func(bar report.Interval) bool { return bar.Value <= 0 }) {
			means[series] = report.GeometricMean(column)
		}
	}
	s.groups, s.bars = append(s.groups, meanPanel), append(s.bars, means)
}

// width is what the bars need, in points.
func (s *barStudy) width() int {
	const axis, bar, gap, narrowest = 50, 11, 16, 300
	return max(axis+len(s.groups)*(len(s.series)*bar+gap), narrowest)
}

// chart draws the bars for a width, and returns the height that the names under them take.
func (s *barStudy) chart(width int) (c *chart, namesHeight int) {
	c = newChart("", s.quantity)
	c.gridLines()
	thickness := 0.8 / float64(len(s.series))
	var intervals errorBars
	var missing plotter.XYs
	for group, bars := range s.bars {
		for series, bar := range bars {
			at := plotter.XY{X: float64(group) - 0.4 + thickness*(float64(series)+0.5), Y: bar.Value}
			if bar.Value <= 0 {
				missing = append(missing, at)
				continue
			}
			tip := fmt.Sprintf("%s, %s: %s", s.groups[group], s.series[series], bar.Display())
			c.addBoxes(box{at.X - thickness/2, at.X + thickness/2, 0, at.Y, shadeOf(series), tip})
			if bar.Estimated() {
				intervals.XYs = append(intervals.XYs, at)
				intervals.YErrors = append(intervals.YErrors, struct{ Low, High float64 }{bar.Value - bar.Low, bar.High - bar.Value})
			}
		}
	}
	last := float64(len(s.groups)) - 0.5
	dashed := draw.LineStyle{Color: ink, Width: 0.5, Dashes: []vg.Length{3, 2}}
	c.Add(&plotter.Line{XYs: plotter.XYs{{X: -0.5, Y: 1}, {X: last, Y: 1}}, LineStyle: dashed})
	if intervals.XYs != nil {
		c.Add(&plotter.YErrorBars{XYs: intervals.XYs, YErrors: intervals.YErrors, LineStyle: draw.LineStyle{Color: ink, Width: 0.7}, CapWidth: 4})
	}
	if missing != nil {
		c.Add(&plotter.Scatter{XYs: missing, GlyphStyle: draw.GlyphStyle{Color: ink, Radius: 2.5, Shape: draw.CrossGlyph{}}})
	}
	c.Y.Min, c.Y.Max = 0, 1.05*c.Y.Max
	if len(s.groups) > 1 {
		c.Add(&plotter.Line{XYs: plotter.XYs{{X: last - 1}, {X: last - 1, Y: c.Y.Max}}, LineStyle: draw.LineStyle{Color: grey, Width: 0.7}})
	}
	for series, name := range s.series {
		if name != "" {
			c.legend = append(c.legend, legendEntry{report.Printable(name), shadeOf(series)})
		}
	}
	return c, s.nameGroups(c, width)
}

// nameGroups slants the names if they do not fit side by side, and returns the height that that adds.
func (s *barStudy) nameGroups(c *chart, width int) int {
	const longestName, axis, slant = 40, 50, math.Pi / 4
	name(&c.X, s.groups, longestName, len(s.groups))
	label := &c.X.Tick.Label
	var widest vg.Length
	for _, tick := range c.X.Tick.Marker.Ticks(0, 0) {
		widest = max(widest, label.Width(tick.Label))
	}
	if widest+4 <= vg.Length(width-axis)/vg.Length(len(s.groups)) {
		return 0
	}
	label.Rotation, label.XAlign, label.YAlign = slant, draw.XRight, draw.YCenter
	return int(float64(widest) * math.Sin(slant))
}

// barSection is the figure of a study's page, if it can have one.
func barSection(t *report.Table) []section {
	if t.Baseline == nil {
		return nil
	}
	s, tooLarge := newBarStudy(t, "")
	if tooLarge != nil || len(s.series) < 2 {
		return nil
	}
	const height = 190
	width := min(max(s.width(), 2*third), wide)
	c, namesHeight := s.chart(width)
	remark := "Over " + t.BaselineName() + ". Error bars are the 95% intervals of estimates, and a cross is a missing result. " +
		"--format svg and --format pdf write this figure alone."
	return []section{{Title: "Speed-up by workload", Remark: remark, Figures: []figure{c.figure("All workloads", width, height+namesHeight)}}}
}
