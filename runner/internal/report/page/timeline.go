package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/sim"
)

// slots is how many things a timeline tells apart along its length.
const slots = 600

// maxStreams is the most rows of a timeline. The last is shared by the streams beyond it.
const maxStreams = 32

func (r *run) timelines() (figures []figure) {
	if r.Total.Timed == nil || r.Total.TimedThreadInsts < r.Total.ThreadInsts {
		figures = append(figures, r.wholeRun())
	}
	if r.Total.Timed != nil && r.Total.Cycles > 0 {
		figures = append(figures, r.timedPart())
		figures = append(figures, r.rates()...)
	}
	return figures
}

// lanes is a chart with a row for each stream.
type lanes struct {
	*chart
	rows   map[int]float64 // by stream
	length float64
	list   []box
	last   map[float64]int // by row: its latest in list
}

func (r *run) newLanes(unit string, length int64) *lanes {
	l := &lanes{chart: newChart(unit, ""), rows: map[int]float64{}, length: float64(length), last: map[float64]int{}}
	var names []string
	for i, g := range r.ByStream {
		stream := *cmp.Or(g.Stream, new(int))
		l.rows[stream] = float64(min(i, maxStreams-1))
		if i < maxStreams {
			names = append(names, fmt.Sprintf("stream %d", stream))
		} else {
			names[maxStreams-1] = "others"
		}
	}
	l.rowsDown(names)
	l.X.Min, l.X.Max = 0, l.length
	for i, g := range r.ByName[:min(len(r.ByName), maxSeries)] {
		l.legend = append(l.legend, legendEntry{report.Printable(g.Name), shadeOf(i)})
	}
	if len(r.ByName) > maxSeries {
		l.legend[maxSeries-1].Name = "others"
	}
	return l
}

// add lengthens the last box of a row instead, if that is too short to see.
func (l *lanes) add(stream int, from, to int64, height float64, s shade, tip string) {
	row := l.rows[stream]
	if i, found := l.last[row]; found && float64(to)-l.list[i].x0 < l.length/slots {
		l.list[i].x1 = max(l.list[i].x1, float64(to))
		return
	}
	l.last[row] = len(l.list)
	l.list = append(l.list, box{float64(from), float64(to), row - height/2, row + height/2, s, tip})
}

const regionShade shade = 0xf9dd94

func (l *lanes) finish(title string, regions []box, checkpoints []report.Checkpoint, at func(*sim.Progress) int64) figure {
	for i := range regions {
		regions[i].y0, regions[i].y1, regions[i].shade = l.Y.Min, l.Y.Max, regionShade
	}
	if len(regions) > 0 {
		l.legend = append(l.legend, legendEntry{"timed region", regionShade})
	}
	for _, c := range checkpoints {
		x := float64(at(&c.Position))
		l.list = append(l.list, box{x, x + l.length/slots, l.Y.Min, l.Y.Max, ink, fmt.Sprintf("checkpoint %d (%s)", c.Number, c.Reason)})
	}
	if len(checkpoints) > 0 {
		l.legend = append(l.legend, legendEntry{"checkpoint", ink})
	}
	l.addBoxes(append(regions, l.list...)...)
	return l.figure(title, wide, 38+20*int(l.Y.Max-l.Y.Min))
}

func (r *run) describe(l *launch) string {
	text := fmt.Sprintf("kernel %d, %s: %s thread instructions", l.id, r.ByName[l.name].Name, humanize.Comma(l.threadInsts))
	if l.timed {
		text += fmt.Sprintf(", %s cycles", humanize.Comma(l.work.Cycle))
	}
	return text
}

func (r *run) wholeRun() figure {
	chart := r.newLanes("thread instructions", r.Total.ThreadInsts)
	var regions []box
	var at int64
	for i := range r.launches {
		l := &r.launches[i]
		from, to := at, at+l.threadInsts
		chart.add(l.stream, from, to, 0.6, shadeOf(min(l.name, maxSeries-1)), r.describe(l))
		// With regions of the user's, a launch may be timed only in part.
		at = to
		if !l.timed || r.Regions != nil {
			continue
		}
		if n := len(regions) - 1; n >= 0 && float64(from)-regions[n].x1 < chart.length/slots {
			regions[n].x1 = float64(to)
		} else {
			regions = append(regions, box{x0: float64(from), x1: float64(to)})
		}
	}
	for i := range r.Regions {
		region := &r.Regions[i]
		regions = append(regions, box{x0: float64(region.StartThreadInsts), x1: float64(region.StartThreadInsts + region.TimedThreadInsts), tip: "region " + report.RegionName(region)})
	}
	return chart.finish("The whole run", regions, r.checkpoints, func(p *sim.Progress) int64 { return p.ThreadInsts })
}

// timedLaunches are in the order in which they started.
func (r *run) timedLaunches() []launch {
	timed := slices.DeleteFunc(slices.Clone(r.launches), func(l launch) bool { return !l.timed })
	slices.SortStableFunc(timed, func(a, b launch) int { return cmp.Compare(a.start, b.start) })
	return timed
}

func (r *run) timedPart() figure {
	chart := r.newLanes("cycles", r.Total.Cycles)
	timed := r.timedLaunches()
	for _, l := range timed {
		if float64(l.latency) > chart.length/slots {
			chart.add(l.stream, l.start-l.latency, l.start, 0.12, grey, fmt.Sprintf("kernel %d waits %s cycles to start", l.id, humanize.Comma(l.latency)))
		}
		chart.add(l.stream, l.start, l.start+l.work.Cycle, 0.6, shadeOf(min(l.name, maxSeries-1)), r.describe(&l))
	}
	chart.legend = append(chart.legend, legendEntry{"waiting to start", grey})
	var regions []box
	for i := 0; i < len(r.Regions) && len(r.Regions) > 1; i++ {
		region := &r.Regions[i]
		regions = append(regions, box{x0: float64(region.StartCycle), x1: float64(region.StartCycle + region.Cycles), tip: "region " + report.RegionName(region)})
	}
	return chart.finish("Timed kernels", regions, r.checkpoints, func(p *sim.Progress) int64 { return p.Cycles })
}
