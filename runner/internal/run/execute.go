package run

import (
	"errors"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/kernelslist"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// Do is part of command.Device.
func (s *session) Do(c *command.Command) (reply command.Reply, err error) {
	if c.Op == command.Unsupported {
		s.unsupported = append(s.unsupported, c.Name)
	}
	if s.catchUp.active() {
		reply, err = s.answerFromJournal(c)
	} else {
		reply, err = s.execute(c)
	}
	if errors.As(err, new(command.Fault)) {
		reply.Output = s.device.TakeOutput()
	}
	return reply, err
}

// execute first waits, and then acts at once. A checkpoint can only fall in the
// wait, which does no harm when it is repeated.
func (s *session) execute(c *command.Command) (command.Reply, error) {
	if err := s.idleInMidStep(); err != nil {
		return command.Reply{}, err
	}
	if err := s.await(c); err != nil {
		return command.Reply{}, err
	}
	if err := s.followDevice(c); err != nil {
		return command.Reply{}, err
	}
	record := command.Record{Command: *c}
	var err error
	record.Reply, err = s.answer(&record.Command)
	if err != nil {
		return command.Reply{}, err
	}
	s.commands++
	record.Reply.Output = s.device.TakeOutput()
	return record.Reply, command.Append(s.logs[rundir.Journal], &record)
}

// idleInMidStep is Idle at a moment at which the CUDA server may have done a part of something.
func (s *session) idleInMidStep() error {
	if t := s.traced; t != nil {
		t.InMidStep = true
		defer func() { t.InMidStep = false }()
	}
	return s.Idle()
}

// await runs the device until a command has nothing to wait for.
func (s *session) await(c *command.Command) error {
	for !s.executor.Ready(c) {
		if err := s.advance(); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) answer(c *command.Command) (command.Reply, error) {
	switch began := time.Now(); c.Op {
	case command.End:
		if err := s.awaitSave(); err != nil {
			return command.Reply{}, err
		}
	case command.Launch, command.DescribeKernel:
		// A kernel is lowered at its first use, and that counts as simulation.
		defer func() { s.simulated += time.Since(began) }()
	default:
	}
	return s.executor.Answer(c)
}

func (s *session) advance() error {
	began := time.Now()
	points := s.stops.points
	if s.dropIn != nil {
		points = s.dropIn.limits(s.device.Progress())
	}
	reached, fault := s.device.Advance(points)
	s.simulated += time.Since(began)
	finished := s.device.TakeFinished()
	for _, k := range finished {
		if err := report.AppendLaunch(s.logs[rundir.Kernels], &k); err != nil {
			return err
		}
	}
	if s.dropIn != nil {
		if err := s.dropIn.print(finished); err != nil {
			return err
		}
	}
	if fault != nil && s.device.Err() == nil { // a trace that cannot be opened
		return kernelslist.Unusable{Cause: fault}
	}
	if fault != nil {
		return command.Fault{Cause: fault}
	}
	if err := s.traceFailure(); err != nil {
		return err
	}
	if len(reached) > 0 && s.dropIn != nil {
		return s.stopAtLimit()
	}
	if len(reached) > 0 {
		return s.reach(reached)
	}
	if s.options.Mode == option.Sampled && len(finished) > 0 {
		s.saveForSamples()
	}
	if s.options.EndAfterRegions && s.device.TimingOver() {
		if !s.hasSeveralProcesses() {
			return errTimingOver
		}
		s.Warn("the run goes on after its regions, since its other processes may need this one")
	}
	return s.Idle()
}
