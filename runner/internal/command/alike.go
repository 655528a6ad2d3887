package command

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// FirstUnlikeAnswer returns the first query or allocation in a finished run's recording that a GPU
// would have answered differently, or nil if the program could not have told the two apart. It simulates nothing.
func FirstUnlikeAnswer(files disk.FS, dir string, gpu *sim.Config) (first *Difference, err error) {
	if err := rundir.CheckFiles(files, dir, rundir.Journal); err != nil {
		return nil, err
	}
	e := &Executor{GPU: gpu}
	e.Store, err = checkpoint.OpenOn(files, dir)
	if err != nil {
		return nil, err
	}
	e.Device, err = sim.New(gpu, sim.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, e.Device.Close(), e.Store.Close()) }()
	path := filepath.Join(dir, rundir.Journal)
	err = disk.ReadFile(files, path, func(file *io.SectionReader) error {
		journal := NewReader(path, file)
		for number := int64(1); ; number++ {
			record, err := journal.Next()
			if err != nil || record.Command.Op == End {
				return err
			}
			if same, err := e.answersAlike(record); err != nil || !same {
				first = &Difference{Command: number, What: record.Command.String()}
				return err
			}
		}
	})
	return first, err
}

func (e *Executor) answersAlike(recorded *Record) (bool, error) {
	switch c := &recorded.Command; c.Op {
	case Describe, Attribute, Occupancy, Clusters, MemoryInfo,
		LoadModule, DescribeKernel, Allocate, Free, FreeInStream, SetLimits:
		reply, err := e.Answer(c)
		return sameReply(reply, recorded.Reply), err
	case Launch:
		return refusalOf(e.Device.CheckLaunch(c.Launch)) == recorded.Reply.Refusal, nil
	default:
		return true, nil
	}
}
