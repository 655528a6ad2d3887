package runner

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// act carries out a command that has nothing more to wait for.
func (s *session) act(c *command.Command, reply *command.Reply) (err error) {
	switch d := s.device; c.Op {
	case command.LoadModule:
		reply.Module, err = d.LoadModule(c.Name, string(c.Bytes))
	case command.FindVariable:
		var variable sim.Allocation
		variable, err = d.Variable(c.Module, c.Name)
		reply.Address, reply.Size = variable.Address, variable.Size
	case command.DescribeKernel, command.Launch:
		err = s.useKernel(c, reply)
	case command.Allocate:
		reply.Address, err = d.Allocate(c.Size, c.Name)
	case command.Free, command.FreeInStream:
		err = d.Free(c.Address)
	case command.Write, command.Read, command.Fill, command.Copy:
		err = s.transfer(c, reply)
	case command.Patch:
		err = s.patch(c)
	case command.Refresh:
		err = s.refresh(c, reply)
	case command.CreateTexture:
		reply.Address, err = d.CreateTexture(c.Texture)
	case command.DestroyTexture:
		err = d.DestroyTexture(c.Address)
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
	case command.Attribute:
		reply.Size, err = asSize(command.PropertiesOf(s.gpu).Value(command.Property(c.Name)))
	case command.Occupancy:
		reply.Size, err = asSize(d.BlocksPerCore(c.Launch))
	case command.MemoryInfo:
		reply.Size = uint64(s.gpu.DRAM.Size) - d.Allocated()
	case command.SetLimits:
		err = d.SetLimits(*c.Limits)
	case command.HostTime:
		reply.Nanoseconds = c.Nanoseconds
	case command.End:
		err = errors.Join(s.awaitSave(), s.store.Flush()) // so that a journal with an End has all its data
	case command.SetMark:
		s.mark(c.Mark)
	case command.Sync, command.SyncStream, command.SyncEvent, command.Unsupported:
	default:
		err = fmt.Errorf("the command %q is unknown; was it recorded by a newer warpsim?", c.Op)
	}
	return err
}

func asSize(n int, err error) (uint64, error) { return uint64(n), err }

// useKernel counts as simulation, since a kernel is lowered at its first use.
func (s *session) useKernel(c *command.Command, reply *command.Reply) (err error) {
	began := time.Now()
	if c.Op == command.Launch {
		_, err = s.device.Launch(c.Launch)
	} else {
		reply.Kernel, err = s.device.Resources(c.Module, c.Name)
	}
	s.simulated += time.Since(began)
	return err
}
