package sample

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/warpsim/warpsim/sim"
)

// spinTolerance is how far a survey's instruction count may be from the profile's. Beyond it warps were spinning
// on each other, which says nothing of how long they would if timed.
const spinTolerance = 0.03

// trial is the doing of one job.
type trial struct {
	bench   *Bench
	job     *Job
	basis   Basis
	journal *io.SectionReader
	threads func() int

	// The reference runs the same launches functionally, as the profile did, for their results to be compared.
	timed, reference *replay
	surveyor         *sim.Surveyor
	savedAt          time.Time

	trialProgress
}

// trialProgress is what a trial has found so far.
type trialProgress struct {
	// Measured has the first samples. The last of them has yet to be compared if Comparing is set.
	Measured  []*Measurement `cbor:"measured"`
	Comparing bool           `cbor:"comparing"`
	// Copied says that the copies of the present sample's warm-up have been repeated.
	Copied bool `cbor:"copied"`
	// Aligning says that the device has reached the present sample, and waits for the reference to. Aligned says that the two have the same memory since.
	Aligning bool `cbor:"aligning"`
	Aligned  bool `cbor:"aligned"`
	// ReferenceAtEnd says that the reference has run the present sample.
	ReferenceAtEnd bool `cbor:"reference_at_end"`
	// Surveying says that the device has reached the sample that is to be surveyed. Survey is that survey, if it has been suspended.
	Surveying bool   `cbor:"surveying"`
	Survey    []byte `cbor:"survey"`
	// SurveyFailed says that the sample is timed whole after all, and Wasted is what the survey had timed.
	SurveyFailed bool  `cbor:"survey_failed"`
	Wasted       int64 `cbor:"wasted"`
	// Timing is the host's time on the timing engine for the present sample.
	Timing time.Duration `cbor:"timing"`
}

func (t *trial) done() bool { return len(t.Measured) == len(t.job.Samples) && !t.Comparing }

func (t *trial) surveys() bool { return t.job.Samples[0].Survey != nil && !t.SurveyFailed }

func (t *trial) run(ctx context.Context) error {
	t.resume()
	for !t.done() {
		if err := t.step(); err != nil {
			return err
		}
		stopping := ctx.Err() != nil
		due := t.bench.SaveEvery > 0 && time.Since(t.savedAt) >= t.bench.SaveEvery
		if !stopping && !due || t.done() || t.surveyor != nil && !t.surveyor.CanSuspend() {
			continue
		}
		if err := t.save(); err != nil {
			return err
		}
		if stopping {
			return context.Cause(ctx)
		}
	}
	return nil
}

// warmFrom is where the caches begin to be warmed for a sample.
func (t *trial) warmFrom(s *Sample) int64 {
	if given := t.bench.Options.WarmUp; given != nil {
		return max(s.Start-int64(*given), 0)
	}
	return max(s.warmUp.from, 0)
}

// nextWarmFrom is the earliest of those of the samples to come.
func (t *trial) nextWarmFrom() int64 {
	from := int64(math.MaxInt64)
	for _, s := range t.job.Samples[len(t.Measured):] {
		from = min(from, t.warmFrom(s))
	}
	return from
}

func (t *trial) functionalOptions() sim.Options {
	return sim.Options{Threads: t.threads(), Portable: t.bench.Options.Portable, SASS: t.bench.SASS}
}

func (t *trial) timedOptions() sim.Options {
	o := t.functionalOptions()
	o.Timed = true
	if t.surveys() {
		// A region that is never reached gives the device caches, and has it time nothing by itself.
		o.Regions = []sim.Region{{From: sim.Point{ID: math.MaxInt32}}}
		return o
	}
	for _, s := range t.job.Samples {
		o.Regions = append(o.Regions, s.Region())
	}
	return o
}

// step goes on for a moment.
func (t *trial) step() (err error) {
	switch {
	case t.timed == nil:
		// Some work must pass the caches by, or what is in them would depend on the checkpoint.
		from := t.nextWarmFrom()
		t.timed, err = t.bench.startReplay(t.journal, t.timedOptions(), func(s Start) bool { return s.ThreadInsts < from })
		return err
	case t.Aligning:
		return t.align(t.job.Samples[len(t.Measured)])
	case t.Comparing && t.ReferenceAtEnd:
		return t.compare()
	case t.Comparing:
		return t.runReferenceThrough(t.job.Samples[len(t.Measured)-1])
	case t.Surveying && t.job.Samples[0].canBeCompared() && !t.ReferenceAtEnd:
		// The reference goes first, because a device cannot be saved once its survey has ended.
		return t.runReferenceThrough(t.job.Samples[0])
	case t.surveyor != nil:
		return t.stepSurvey()
	case t.Surveying:
		return t.beginSurvey()
	}
	fed, err := t.timed.feed()
	if fed || err != nil {
		return err
	}
	return t.advance()
}

// advance runs the device towards the end of the next sample or, if that is surveyed, towards its start.
func (t *trial) advance() error {
	device, s := t.timed.Device, t.job.Samples[len(t.Measured)]
	before, warmFrom := device.Progress(), t.nextWarmFrom()
	var points []sim.Point
	warming := before.ThreadInsts >= warmFrom
	if warming {
		if err := t.warm(s); err != nil {
			return err
		}
	} else {
		device.StopWarming()
		points = append(points, sim.Point{Unit: sim.Insts, Count: warmFrom})
	}
	aligns := s.canBeCompared() && s.First > 1 && !t.Aligned
	if t.surveys() || aligns {
		points = append(points, s.Region().From)
	}
	device.SetThreads(t.threads())
	began := time.Now()
	reached, ended, err := t.timed.advance(points...)
	atSample := reached && (warming || device.Progress().ThreadInsts < warmFrom)
	switch {
	case err != nil:
		return err
	case aligns:
		t.Aligning = atSample
		return nil
	case t.surveys() && atSample:
		t.Surveying = true
		return nil
	case t.surveys() || ended < s.First && !before.Current.Timed && !device.Progress().Current.Timed && !s.isCut():
		return nil
	}
	t.Timing += time.Since(began)
	_, totals := device.Stats()
	if i := len(t.Measured); i < len(totals.Regions) && !totals.Regions[i].Unfinished {
		r := &totals.Regions[i]
		m := &Measurement{Cycles: float64(max(r.Cycles, 1)), TimedThreadInsts: r.TimedThreadInsts + totals.WarmUp.FillInsts, Counters: *r.Counters}
		t.record(m)
	}
	return nil
}

// warm has the work from here on go through the caches, and once for each sample repeats the copies that it needs.
func (t *trial) warm(s *Sample) error {
	device := t.timed.Device
	if err := device.WarmFromHere(); err != nil {
		return err
	}
	if t.Copied || t.bench.Options.WarmUp != nil || t.nextWarmFrom() == 0 {
		return nil
	}
	t.Copied = true
	for _, e := range s.warmUp.copies {
		data := make([]byte, e.Bytes)
		// Memory that is not yet allocated has its copy still to come.
		if device.Read(e.Address, data) != nil {
			continue
		}
		if err := device.Write(e.Address, data); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) beginSurvey() (err error) {
	s := t.job.Samples[0]
	plan := *s.Survey
	bytesPerInst := float64(s.FootprintBytes) / float64(max(s.LaunchEnd-s.LaunchStart, 1))
	plan.WarmUp = int64(t.bench.Options.WarmUpOn(t.bench.GPU))
	if t.bench.Options.WarmUp == nil {
		plan.WarmUp = int64(min(turnover*t.basis.L2Bytes/max(bytesPerInst, 1e-12), float64(plan.WarmUp)))
	}
	t.surveyor, err = t.timed.Device.BeginSurvey(&plan, t.Survey)
	t.Survey = nil
	return err
}

func (t *trial) stepSurvey() error {
	t.timed.Device.SetThreads(t.threads())
	began, timing := time.Now(), t.surveyor.Timing()
	result, err := t.surveyor.Step()
	if timing {
		t.Timing += time.Since(began)
	}
	if result == nil {
		return err
	}
	s := t.job.Samples[0]
	t.surveyor = nil
	if result.Windows == 0 || !s.isCut() && math.Abs(float64(result.WarpInsts)/float64(s.WarpInsts)-1) > spinTolerance {
		t.trialProgress = trialProgress{SurveyFailed: true, Wasted: result.TimedThreadInsts}
		return t.close()
	}
	t.record(&Measurement{
		Cycles: result.Cycles + result.LaunchCycles, TimedThreadInsts: result.TimedThreadInsts,
		Counters: *result.Counters, CountersError: result.CountersError, Survey: result,
	})
	if t.Comparing {
		return t.compare()
	}
	return nil
}

func (t *trial) record(m *Measurement) {
	s := t.job.Samples[len(t.Measured)]
	m.FullSeconds = t.Timing.Seconds() * float64(s.insts()) / float64(max(m.TimedThreadInsts, 1))
	m.TimedThreadInsts += t.Wasted
	if t.warmFrom(s) > 0 || m.Survey != nil {
		t.basis.allowForCold(s.Unit, m)
	}
	t.Measured, t.Comparing = append(t.Measured, m), s.canBeCompared()
	t.Timing, t.Copied, t.Aligned = 0, false, false
}
