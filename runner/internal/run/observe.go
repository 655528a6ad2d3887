package run

import (
	"time"

	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

const (
	activityInterval = time.Second
	// The timeline gains a sample each time that the cycles have grown by one part in so many,
	timelineResolution = 400
	// and is given at most one part in so many of the wall time.
	timelineThrift = 100
)

// observer keeps the two files that are only for show: progress.json and timeline.jsonl.
// No checkpoint depends on them, and a run does not fail for want of them.
type observer struct {
	meter       report.Meter
	activityDue time.Time

	timelineDue  time.Time
	sampledCycle int64
}

func (s *session) activityDue(now time.Time) bool {
	return now.Sub(s.began) >= activityInterval && now.After(s.stops.observer.activityDue)
}

func (s *session) writeActivity(a *report.Activity) {
	_ = a.Write(s.path(rundir.Progress))
	s.stops.observer.activityDue = a.At.Add(max(activityInterval, min(a.At.Sub(s.began)/10, 15*activityInterval)))
}

func (s *session) showSampling(a *report.Activity) {
	if s.activityDue(a.At) {
		s.writeActivity(a)
	}
	if s.console.ProgressDue(a.At) {
		s.console.ShowSampling(a)
	}
}

func (s *session) observe(now time.Time) {
	o, progress := &s.stops.observer, s.device.Progress()
	if s.activityDue(now) {
		activity := o.meter.Measure(now, &progress)
		activity.CallsDone, activity.CallsToRepeat = s.catchUp.done, s.catchUp.total
		s.writeActivity(&activity)
	}
	if progress.Cycles-o.sampledCycle > progress.Cycles/timelineResolution && now.After(o.timelineDue) {
		if _, totals := s.device.Stats(); totals.Total.Timed != nil {
			_ = report.AppendSample(s.path(rundir.Timeline), report.SampleOf(&totals.Total))
		}
		o.sampledCycle, o.timelineDue = progress.Cycles, now.Add(timelineThrift*time.Since(now))
	}
}
