package sim

import (
	"encoding/json"
	"io"
	"math"

	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/usage"
)

// SeriesOptions ask for every counter as a time series.
type SeriesOptions struct {
	_ struct{}
	// Interval is in timed cycles. With 0 there is no series.
	Interval int64
	// Output gets a line of JSON for each interval. Its owner has to notice if it fails.
	Output io.Writer
}

// seriesDue is the measured cycle at which the present interval ends.
func (d *Device) seriesDue() int64 {
	interval := d.options.Series.Interval
	return (d.history.Series.Cycles/interval + 1) * interval
}

// beginSeries starts one where the device is, unless it has one. That may be in the middle of a run, after a fork.
func (d *Device) beginSeries() {
	switch {
	case d.options.Series.Interval == 0:
		d.history.Series = nil
	case d.history.Series == nil:
		d.history.Series = new(d.runningTotals())
	}
}

// seriesLimit is the engine's cycle at which it has to pause for the series.
func (d *Device) seriesLimit() int64 {
	if d.history.Series == nil || d.history.Regions.Phase == filling {
		return math.MaxInt64
	}
	return d.engine.Cycle + min(d.seriesDue()-d.measuredCycles(), math.MaxInt32)
}

func (d *Device) extendSeries() {
	if d.history.Series != nil && d.measuredCycles() >= d.seriesDue() {
		d.EndSeries()
	}
}

// EndSeries writes the interval that the device is in, as far as it has got. Call it when the workload is over.
func (d *Device) EndSeries() {
	if d.options.Series.Interval == 0 || d.history.Series == nil || d.measuredCycles() == d.history.Series.Cycles {
		return
	}
	// A snapshot may share the earlier totals, so they are replaced and never changed.
	span := d.runningTotals()
	span.Since(d.history.Series)
	d.history.Series = new(d.runningTotals())

	interval := stats.Work{Timed: &stats.Timed{Cycles: span.Cycles, LaunchCycles: span.LaunchCycles, TimedThreadInsts: span.TimedThreadInsts}}
	interval.Counters = *span.Counters
	interval.Derive(d.gpu.WarpsPerCore())
	usage.DeriveElapsed(&d.gpu, interval.Timed)
	_ = json.NewEncoder(d.options.Series.Output).Encode(stats.Interval{StartCycle: span.StartCycle, Timed: *interval.Timed}) // see SeriesOptions.Output
}
