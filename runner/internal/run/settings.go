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
	"github.com/warpsim/warpsim/runner/internal/kernelslist"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// settings is what a run directory says of how it began. With no program,
// job or traces, the run repeats its recording file.
type settings struct {
	Options option.Options    `cbor:"options"`
	Program *cuda.Program     `cbor:"program,omitempty"`
	Host    *hostSettings     `cbor:"host,omitempty"`
	Job     *job.Plan         `cbor:"job,omitempty"`
	SASS    *kernelslist.List `cbor:"sass,omitempty"`
	// Peer is the name of the process, if this is one of several in the run that holds it.
	Peer string `cbor:"peer,omitempty"`
	// ComputeCapability is that of the first GPU, so that a fork's program loads the same PTX.
	ComputeCapability int `cbor:"compute_capability"`
	// GPU is the text of gpu.toml, which people are tempted to edit.
	GPU []byte `cbor:"gpu,omitempty"`
	// ExtensionBuild is a hash of the executable, if the GPU has mechanisms from outside warpsim.
	ExtensionBuild string `cbor:"extension_build,omitempty"`
}

func (s *settings) repeatsRecording() bool {
	return s.Program == nil && s.Job == nil && s.SASS == nil && s.Peer == ""
}

// hasChecksums reports whether the run has had them from its start. The first release kept neither those nor the GPU's text.
func (s *settings) hasChecksums() bool { return s.GPU != nil }

func (s *settings) writeGPU(files disk.FS, dir string) error {
	return disk.WriteFile(files, filepath.Join(dir, rundir.GPU), func(w io.Writer) error {
		_, err := w.Write(s.GPU)
		return err
	})
}

// writeSettings comes last in making a run directory, since run.cbor is what makes the directory a run.
func (s *session) writeSettings() (err error) {
	s.settings.GPU, err = gpuconfig.Encode(s.gpu)
	if err != nil {
		return err
	}
	if err := s.settings.writeGPU(s.files, s.dir); err != nil {
		return err
	}
	if err := s.listInputs(); err != nil {
		return err
	}
	if err := s.checksums.Write(s.files, s.dir); err != nil {
		return err
	}
	return checkpoint.WriteDocument(s.files, s.path(rundir.Settings), s.settings)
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
