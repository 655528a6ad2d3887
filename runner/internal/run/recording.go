package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

func (r *Runner) runRecording(ctx context.Context, from string, o *option.Options) (Result, error) {
	job := filepath.Join(from, "job.toml")
	if _, err := os.Stat(job); err == nil && !rundir.IsRun(from) {
		return Result{}, input.Errorf("%s is not a run directory; to run the job in it, name %s", from, job)
	}
	theirs, err := readSettings(r.fs(), from)
	if err != nil {
		return Result{}, err
	}
	original, err := checkpoint.OpenOn(r.fs(), from)
	if err != nil {
		return Result{}, err
	}
	journal := filepath.Join(from, rundir.Journal)
	if err := checkRecording(r.fs(), journal, original); errors.Is(err, command.ErrJournalEnds) || errors.Is(err, fs.ErrNotExist) {
		return Result{}, input.Errorf("the recording in %s is not finished; finish it with `warpsim resume %s`", from, report.ShellWord(from))
	} else if err != nil {
		return Result{}, err
	}
	options, profile := *o, (*sampling)(nil)
	if o.Mode == option.Sampled {
		if profile, err = readSampling(r.fs(), from); err != nil {
			return Result{}, err
		}
	}
	if profile != nil {
		options = o.Over(theirs.Options.OfSamples())
	}
	options.GPU = cmp.Or(o.GPU, filepath.Join(from, rundir.GPU))
	s, err := r.newSession(ctx, &settings{Options: options})
	if err != nil {
		return Result{}, err
	}
	return s.create(from, func() error {
		if profile != nil {
			return s.adoptProfile(from, original, &theirs.Options, profile)
		}
		return errors.Join(s.store.Import(original), disk.CopyFile(r.fs(), journal, s.path(rundir.Recording)))
	})
}

// checkRecording reports a journal that does not reach its End, or whose data is not all there.
func checkRecording(files disk.FS, journal string, store *checkpoint.Store) error {
	return disk.ReadFile(files, journal, func(file *io.SectionReader) error {
		var missing error
		for reader := command.NewReader(journal, file); ; {
			switch record, err := reader.Next(); {
			case err != nil:
				return err
			case record.Command.Op == command.End:
				return missing
			case record.Command.Data != nil && !store.Has(*record.Command.Data):
				missing = errors.New(journal + ": the data of " + record.Command.String() + " is missing or damaged")
			}
		}
	})
}

// recordingOf is the journal that a run repeats. One that has adopted a profile has nothing left to repeat, and only its journal.
func recordingOf(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, rundir.Recording)); errors.Is(err, fs.ErrNotExist) {
		return filepath.Join(dir, rundir.Journal)
	}
	return filepath.Join(dir, rundir.Recording)
}

func (s *session) openRecording() (command.Source, error) {
	path := s.path(rundir.Recording)
	if from := recordingOf(s.dir); from != path { // which is about to be written again
		if err := disk.CopyFile(s.files, from, path); err != nil {
			return nil, err
		}
	}
	file, err := s.openToRead(path)
	if err != nil {
		return nil, err
	}
	return &command.Recording{Journal: command.NewReader(path, file)}, nil
}
