package runner

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// deviceFault is a kernel's fault, which ends the run.
type deviceFault struct{ error }

// Do is part of command.Device.
func (s *session) Do(c *command.Command) (reply command.Reply, err error) {
	if s.catchUp.active() {
		reply, err = s.answerFromJournal(c)
	} else {
		reply, err = s.execute(c)
	}
	if errors.As(err, new(deviceFault)) {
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
	if err := s.loadPayload(&record.Command); err != nil {
		return command.Reply{}, err
	}
	if err := s.act(&record.Command, &record.Reply); command.RefusalOf(err) != "" {
		record.Reply = command.Reply{Refusal: command.RefusalOf(err), Message: err.Error()}
	} else if err != nil {
		return command.Reply{}, err
	}
	s.commands++
	record.Reply.Output = s.device.TakeOutput()
	return record.Reply, command.Append(s.logs[rundir.Journal], &record)
}

func (s *session) mayAct(c *command.Command) bool {
	switch c.Op {
	case command.Launch:
		return s.device.HasRoom()
	case command.Write, command.Read, command.Fill, command.Copy, command.SyncStream:
		return s.device.StreamDone(c.Stream)
	case command.SyncEvent, command.EventTime:
		return s.device.EventDone(c.Event)
	case command.Free, command.Sync, command.End:
		return s.device.Done()
	default:
		return true
	}
}

func (s *session) advance() error {
	began := time.Now()
	reached, fault := s.device.Advance(s.stops.points)
	s.simulated += time.Since(began)
	for _, k := range s.device.TakeFinished() {
		if err := report.AppendKernel(s.logs[rundir.Kernels], &k); err != nil {
			return err
		}
	}
	if fault != nil {
		return deviceFault{fault}
	}
	if trace := s.logs[rundir.Trace]; trace != nil && trace.Err() != nil {
		return trace.Err()
	}
	if len(reached) > 0 {
		return s.reach(reached)
	}
	if s.options.EndAfterRegions && s.device.TimingOver() {
		return errTimingOver
	}
	return s.Idle()
}

// loadPayload gives a command that has either its bytes or their name in the store both.
func (s *session) loadPayload(c *command.Command) (err error) {
	switch {
	case c.Op != command.Write && c.Op != command.LoadModule:
	case c.Data != nil:
		s.scratch, err = s.store.Get(*c.Data, s.scratch[:0])
		c.Bytes = s.scratch
	default:
		data, putErr := s.store.Put(c.Bytes)
		c.Data, err = &data, putErr
	}
	return err
}

func (s *session) act(c *command.Command, reply *command.Reply) (err error) {
	switch d := s.device; c.Op {
	case command.LoadModule:
		reply.Module, err = d.LoadModule(c.Name, string(c.Bytes))
	case command.FindVariable:
		var variable sim.Allocation
		variable, err = d.Variable(c.Module, c.Name)
		reply.Address, reply.Size = variable.Address, variable.Size
	case command.Allocate:
		reply.Address, err = d.Allocate(c.Size, c.Name)
	case command.Free:
		err = d.Free(c.Address)
	case command.Write:
		err = d.Write(c.Address, c.Bytes)
	case command.Read:
		err = s.read(c, reply)
	case command.Fill:
		err = d.Fill(c.Address, c.Size, c.Value)
	case command.Copy:
		err = d.Copy(c.Address, c.From, c.Size)
	case command.Launch:
		began := time.Now() // the first launch of a kernel lowers it
		_, err = d.Launch(c.Launch)
		s.simulated += time.Since(began)
	case command.RecordEvent:
		d.RecordEvent(c.Event, c.Stream)
	case command.WaitEvent:
		d.WaitForEvent(c.Stream, c.Event)
	case command.ForgetEvent:
		d.ForgetEvent(c.Event)
	case command.EventTime:
		clock, _ := d.EventClock(c.Event)
		reply.Nanoseconds = int64(math.Round(float64(clock) * 1000 / s.gpu.Core.ClockMHz))
	case command.Describe:
		reply.Properties = command.PropertiesOf(s.gpu)
	case command.MemoryInfo:
		reply.Size = uint64(s.gpu.DRAM.Size) - d.Allocated()
	case command.HostTime:
		reply.Nanoseconds = c.Nanoseconds
	case command.End:
		err = errors.Join(s.awaitSave(), s.store.Flush()) // so that a journal with an End has all its data
	case command.SetMark:
		s.mark(c.Mark)
	case command.Sync, command.SyncStream, command.SyncEvent:
	default:
		err = fmt.Errorf("the command %q is unknown; was it recorded by a newer warpsim?", c.Op)
	}
	return err
}

func (s *session) read(c *command.Command, reply *command.Reply) error {
	if c.Size > command.MaxTransfer {
		return errors.New("a read is larger than one command may be")
	}
	into := c.Bytes
	if into == nil {
		s.scratch = slices.Grow(s.scratch[:0], int(c.Size))
		into = s.scratch[:c.Size]
	}
	if err := s.device.Read(c.Address, into); err != nil {
		return err
	}
	data, err := s.store.Put(into)
	reply.Data = &data
	return err
}
