package run

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/cuda"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/job"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// settings is what a run directory says of how it began. With neither a program
// nor a job, the run repeats its recording file.
type settings struct {
	Options option.Options `cbor:"options"`
	Program *cuda.Program  `cbor:"program,omitempty"`
	Job     *job.Plan      `cbor:"job,omitempty"`
	// ComputeCapability is that of the first GPU, so that a fork's program loads the same PTX.
	ComputeCapability int `cbor:"compute_capability"`
}

func (s *settings) repeatsRecording() bool { return s.Program == nil && s.Job == nil }

// write comes last in making a run directory, since it is what makes the directory a run.
func (s *settings) write(files disk.FS, dir string, gpu *sim.Config) error {
	text, err := gpuconfig.Encode(gpu)
	if err != nil {
		return err
	}
	err = disk.WriteFile(files, filepath.Join(dir, rundir.GPU), func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
	if err != nil {
		return err
	}
	return checkpoint.WriteDocument(files, filepath.Join(dir, rundir.Settings), s)
}

func readSettings(files disk.FS, dir string) (*settings, error) {
	if !rundir.IsRun(dir) {
		return nil, input.Errorf("%s is not a run directory: it has no %s", dir, rundir.Settings)
	}
	s, path := &settings{}, filepath.Join(dir, rundir.Settings)
	if err := readDocument(files, path, s); err != nil {
		return nil, err
	}
	if err := s.validate(); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return s, nil
}

func (s *settings) validate() error {
	switch {
	case s.Program != nil && len(s.Program.Arguments) == 0:
		return errors.New("its program has no name")
	case s.Job != nil:
		return s.Job.Validate()
	}
	return nil
}

func readDocument[T any](files disk.FS, path string, into *T) error {
	err := checkpoint.ReadDocument(files, path, into)
	if errors.Is(err, checkpoint.ErrNewerFormat) {
		return input.Bad(err)
	}
	return err
}
