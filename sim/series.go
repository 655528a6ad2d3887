package sim

import (
	"encoding/json"
	"io"
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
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

// seriesTaker cuts the timed cycles into intervals, and reports the counters of each.
type seriesTaker struct {
	gpu      *config.GPU
	options  *Options
	history  *history
	timeline *timeline
	meter    *regionMeter
}

// seriesDue is the measured cycle at which the present interval ends.
func (s *seriesTaker) seriesDue() int64 {
	interval := s.options.Series.Interval
	return (s.history.Series.Cycles/interval + 1) * interval
}

// beginSeries starts one where the device is, unless it has one. That may be in the middle of a run, after a fork.
func (s *seriesTaker) beginSeries() {
	switch {
	case s.options.Series.Interval == 0:
		s.history.Series = nil
	case s.history.Series == nil:
		s.history.Series = new(s.meter.runningTotals())
	}
}

// seriesLimit is the engine's cycle at which it has to pause for the series.
func (s *seriesTaker) seriesLimit() int64 {
	if s.history.Series == nil || s.history.Regions.Phase == filling {
		return math.MaxInt64
	}
	return s.timeline.engine.Cycle + min(s.seriesDue()-s.timeline.measuredCycles(), math.MaxInt32)
}

func (s *seriesTaker) extendSeries() {
	if s.history.Series != nil && s.timeline.measuredCycles() >= s.seriesDue() {
		s.endSeries()
	}
}

// EndSeries writes the interval that the device is in, as far as it has got. Call it when the workload is over.
func (d *Device) EndSeries() { d.series.endSeries() }

func (s *seriesTaker) endSeries() {
	if s.options.Series.Interval == 0 || s.history.Series == nil || s.timeline.measuredCycles() == s.history.Series.Cycles {
		return
	}
	// A snapshot may share the earlier totals, so they are replaced and never changed.
	span := s.meter.runningTotals()
	span.Since(s.history.Series)
	s.history.Series = new(s.meter.runningTotals())

	interval := stats.Work{Timed: &stats.Timed{Cycles: span.Cycles, LaunchCycles: span.LaunchCycles, TimedThreadInsts: span.TimedThreadInsts}}
	interval.Counters = *span.Counters
	interval.Derive(s.gpu.WarpsPerCore())
	usage.DeriveElapsed(s.gpu, interval.Timed)
	_ = json.NewEncoder(s.options.Series.Output).Encode(stats.Interval{StartCycle: span.StartCycle, Timed: *interval.Timed}) // see SeriesOptions.Output
}
