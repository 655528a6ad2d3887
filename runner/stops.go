package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/sim"
)

// periodicKept is how many checkpoints are kept, besides those at points.
const periodicKept = 3

var errStopped = errors.New("stopped at a checkpoint")

// stops is when a session has to checkpoint or stop.
type stops struct {
	points, spent []sim.Point
	interrupt     <-chan struct{}
	every, limit  time.Duration

	lastAt    time.Time // when the last checkpoint ended
	lastTook  time.Duration
	lastState state
}

// state tells whether there is anything new to save.
type state struct {
	commands int64
	progress sim.Progress
}

func (s *session) state() state { return state{s.commands, s.device.Progress()} }

func (s *session) planStops(from *checkpoint.Header) {
	p := &s.stops
	p.spent, p.lastAt, p.lastState = from.Spent, time.Now(), s.state()
	p.every = time.Duration(*cmp.Or(s.options.CheckpointEvery, new(defaultCheckpointEvery)))
	p.limit = time.Duration(*cmp.Or(s.options.TimeLimit, new(Duration)))
	for _, point := range slices.Concat(s.options.StopAt, s.options.CheckpointAt) {
		if !slices.Contains(p.spent, point) && !slices.Contains(p.points, point) {
			p.points = append(p.points, point)
		}
	}
}

// Idle is part of command.Device. It does whatever wall time calls for.
func (s *session) Idle() error {
	p, now := &s.stops, time.Now()
	select {
	case <-p.interrupt:
		return s.stop("interrupted")
	default:
	}
	if p.limit > 0 && now.Sub(s.began)+2*p.lastTook >= p.limit {
		return s.stop("time limit")
	}
	if p.every > 0 && now.Sub(p.lastAt) >= p.every && s.state() != p.lastState {
		if _, err := s.save("periodic", false); err != nil {
			s.Warn(fmt.Sprintf("a periodic checkpoint failed, and the run goes on: %v", err))
		}
	}
	switch {
	case !s.console.ProgressDue(now):
	case s.catchUp.active():
		s.console.ShowCatchUp(s.catchUp.done, s.catchUp.total)
	default:
		s.console.ShowProgress(now, s.device.Progress())
	}
	return nil
}

// stop saves what is new, and ends the session.
func (s *session) stop(reason string) error {
	if s.state() == s.stops.lastState {
		s.console.Printf("%s; there is nothing new to save", reason)
		return errStopped
	}
	return cmp.Or(s.announce(reason, false), errStopped)
}

// reach checkpoints at points, and stops if one of them says so.
func (s *session) reach(indices []int) error {
	p, stopping := &s.stops, false
	var names []string
	for _, i := range slices.Backward(indices) {
		point := p.points[i]
		stopping = stopping || slices.Contains(s.options.StopAt, point)
		names, p.spent, p.points = slices.Insert(names, 0, point.String()), append(p.spent, point), slices.Delete(p.points, i, i+1)
	}
	if err := s.announce(strings.Join(names, " and "), true); err != nil || !stopping {
		return err
	}
	return errStopped
}

func (s *session) announce(reason string, kept bool) error {
	number, err := s.save(reason, kept)
	if err != nil {
		return fmt.Errorf("writing a checkpoint (%s): %w", reason, err)
	}
	s.console.Printf("checkpoint %d (%s): %s; %s of data so far",
		number, reason, report.Position(&s.stops.lastState.progress), humanize.IBytes(uint64(s.store.Size())))
	return nil
}

func (s *session) save(reason string, kept bool) (number int, err error) {
	p, began := &s.stops, time.Now()
	defer func() { p.lastAt, p.lastTook = time.Now(), time.Since(began) }()
	header := checkpoint.Header{
		Reason: reason, Kept: kept, Build: Version(), Commands: s.commands, Spent: p.spent, Logs: map[string]checkpoint.Extent{},
	}
	for name, log := range s.logs {
		if header.Logs[name], err = log.Sync(); err != nil {
			return 0, err
		}
	}
	snapshot, err := s.device.Snapshot()
	if err != nil {
		return 0, err
	}
	if number, err = s.store.Save(header, snapshot, s.deviceOptions.Threads); err != nil {
		return 0, err
	}
	p.lastState = s.state()
	if err := s.store.Prune(periodicKept); err != nil {
		s.Warn(fmt.Sprintf("old checkpoints could not be removed: %v", err))
	}
	return number, nil
}
