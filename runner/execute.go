package runner

import (
	"errors"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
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
	if err := s.Idle(); err != nil {
		return command.Reply{}, err
	}
	for !s.mayAct(c) {
		if err := s.advance(); err != nil {
			return command.Reply{}, err
		}
	}
	record := command.Record{Command: *c}
	var err error
	if record.Reply, err = s.answer(&record.Command); err != nil {
		return command.Reply{}, err
	}
	s.commands++
	record.Reply.Output = s.device.TakeOutput()
	return record.Reply, command.Append(s.logs[rundir.Journal], &record)
}

// answer acts, and turns the device's refusal into a reply.
func (s *session) answer(c *command.Command) (reply command.Reply, err error) {
	if err := s.loadPayload(c); err != nil {
		return reply, err
	}
	if err = s.act(c, &reply); command.RefusalOf(err) != "" {
		return command.Reply{Refusal: command.RefusalOf(err), Message: err.Error()}, nil
	}
	return reply, err
}

func (s *session) mayAct(c *command.Command) bool {
	switch c.Op {
	case command.Launch:
		return s.device.HasRoom()
	case command.Write, command.Read, command.Fill, command.Copy, command.FreeInStream, command.SyncStream:
		return s.device.StreamDone(c.Stream)
	case command.SyncEvent, command.EventTime:
		return s.device.EventDone(c.Event)
	case command.Free, command.DestroyTexture, command.SetLimits, command.Sync, command.End:
		return s.device.Done()
	default:
		return true
	}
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
		if err := report.AppendKernel(s.logs[rundir.Kernels], &k); err != nil {
			return err
		}
	}
	if s.dropIn != nil {
		if err := s.dropIn.print(finished); err != nil {
			return err
		}
	}
	if fault != nil {
		return command.Fault{Cause: fault}
	}
	if trace := s.logs[rundir.Trace]; trace != nil && trace.Err() != nil {
		return trace.Err()
	}
	if len(reached) > 0 && s.dropIn != nil {
		return s.stopAtLimit()
	}
	if len(reached) > 0 {
		return s.reach(reached)
	}
	if s.options.Mode == Sampled && len(finished) > 0 {
		s.saveForSamples()
	}
	if s.options.EndAfterRegions && s.device.TimingOver() {
		return errTimingOver
	}
	return s.Idle()
}

// loadPayload gives a command that has either its bytes or their name in the store both.
func (s *session) loadPayload(c *command.Command) (err error) {
	switch {
	case c.Op != command.Write && c.Op != command.Patch && c.Op != command.LoadModule, c.Data != nil && c.Bytes != nil:
	case c.Data != nil:
		s.scratch, err = s.store.Get(*c.Data, s.scratch[:0])
		c.Bytes = s.scratch
	default:
		data, putErr := s.store.Put(c.Bytes)
		c.Data, err = &data, putErr
	}
	return err
}
