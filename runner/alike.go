package runner

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// firstUnlikeAnswer returns the first query or allocation in a finished run's recording that a GPU
// would have answered differently, or nil if the program could not have told the two apart. It simulates nothing.
func firstUnlikeAnswer(files disk.FS, dir string, gpu *sim.Config) (first *command.Difference, err error) {
	s := &session{gpu: gpu}
	if s.store, err = checkpoint.OpenOn(files, dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if s.device, err = sim.New(gpu, sim.Options{}); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, rundir.Journal)
	err = disk.ReadFile(files, path, func(file *io.SectionReader) error {
		journal := command.NewReader(path, file)
		for number := int64(1); ; number++ {
			record, err := journal.Next()
			if err != nil || record.Command.Op == command.End {
				return err
			}
			if same, err := s.answersAlike(record); err != nil || !same {
				first = &command.Difference{Command: number, What: record.Command.String()}
				return err
			}
		}
	})
	return first, err
}

func (s *session) answersAlike(recorded *command.Record) (bool, error) {
	switch c := &recorded.Command; c.Op {
	case command.Describe, command.Attribute, command.Occupancy, command.MemoryInfo,
		command.LoadModule, command.DescribeKernel, command.Allocate, command.Free, command.FreeInStream, command.SetLimits:
		reply, err := s.answer(c)
		return command.SameReply(reply, recorded.Reply), err
	case command.Launch:
		return command.RefusalOf(s.device.CheckLaunch(c.Launch)) == recorded.Reply.Refusal, nil
	default:
		return true, nil
	}
}
