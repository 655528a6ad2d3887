package job

import (
	"encoding/binary"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// Source runs a plan.
type Source struct {
	Plan  *Plan
	Store *checkpoint.Store
	Files disk.FS
	// Outputs is the directory for buffers that are saved without a path.
	Outputs string
	// Note tells the user of an output or of an expectation that was met.
	Note func(message string)

	device    command.Device
	addresses []uint64 // by buffer
}

// Drive gives the device the job's commands. Its status is 1 if an expectation is not met.
func (s *Source) Drive(device command.Device) (int, error) {
	s.device = device
	for _, m := range s.Plan.Modules {
		if _, err := s.do(&command.Command{Op: command.LoadModule, Name: m.Name, Data: &m.PTX, Bytes: m.code.PTX, Parsed: m.parsed}); err != nil {
			return 0, err
		}
	}
	for _, b := range s.Plan.Buffers {
		if err := s.create(b); err != nil {
			return 0, err
		}
	}
	if err := s.run(s.Plan.Steps); err != nil {
		return 0, err
	}
	if _, err := s.do(&command.Command{Op: command.Sync}); err != nil {
		return 0, err
	}
	return s.finish()
}

func (s *Source) do(c *command.Command) (command.Reply, error) {
	reply, err := s.device.Do(c)
	if err == nil && reply.Refusal != "" {
		err = input.Errorf("%s", reply.Message)
	}
	return reply, err
}

func (s *Source) create(b *buffer) error {
	c := &command.Command{Op: command.Allocate, Name: b.Name, Size: uint64(b.bytes())}
	if b.Module != nil {
		c = &command.Command{Op: command.FindVariable, Name: b.Name, Module: *b.Module}
	}
	reply, err := s.do(c)
	s.addresses = append(s.addresses, reply.Address)
	if err != nil || b.Contents.ways() == 0 {
		return err
	}
	if fill := b.Contents.Fill; fill != nil {
		if pattern := slices.Compact(b.Element.append(nil, *fill)); len(pattern) == 1 {
			_, err := s.do(&command.Command{Op: command.Fill, Address: reply.Address, Size: uint64(b.bytes()), Value: pattern[0]})
			return err
		}
	}
	next := b.Contents.pieces(b.Element, b.count(), s.Store)
	for done := int64(0); done < b.bytes(); done += command.MaxTransfer {
		piece, err := next()
		if err == nil {
			_, err = s.do(&command.Command{Op: command.Write, Address: reply.Address + uint64(done), Bytes: piece})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) run(steps []step) error {
	for i := range steps {
		for range steps[i].Repeat {
			if err := s.runOnce(&steps[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Source) runOnce(st *step) error {
	if st.Launch == nil {
		return s.run(st.Steps)
	}
	launch := *st.Launch
	launch.Params = slices.Clone(launch.Params)
	for _, p := range st.Pointers {
		field := launch.Params[p.Offset:]
		binary.LittleEndian.PutUint64(field, binary.LittleEndian.Uint64(field)+s.addresses[p.Buffer])
	}
	_, err := s.do(&command.Command{Op: command.Launch, Launch: &launch})
	return err
}
