package run

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// readChecksums returns nil only for a run that a release without checksums has made.
func (s *settings) readChecksums(files disk.FS, dir string) (*rundir.Checksums, error) {
	list, err := rundir.ReadChecksums(files, dir)
	switch {
	case errors.Is(err, checkpoint.ErrNewerFormat):
		return nil, input.Bad(err)
	case err == nil && list == nil && s.hasChecksums():
		return nil, fmt.Errorf("%s is missing", filepath.Join(dir, rundir.ChecksumList))
	}
	return list, err
}

// resumeToRepair adds advice to what is wrong with a run that another is to be made from.
func resumeToRepair(dir string, problem error) error {
	if problem == nil || errors.Is(problem, checkpoint.ErrNewerFormat) {
		return problem
	}
	return fmt.Errorf("%w; repair it with `warpsim resume %s`", problem, report.ShellWord(dir))
}

// checkGPU refuses a gpu.toml that is not the one with which the run began.
func (s *settings) checkGPU(files disk.FS, dir string) error {
	path := filepath.Join(dir, rundir.GPU)
	text, err := os.ReadFile(path)
	undo := "undo the change"
	switch {
	case err != nil && s.hasChecksums():
		return resumeToRepair(dir, err)
	case err != nil:
		return err
	case s.hasChecksums() && bytes.Equal(text, s.GPU):
		return nil
	case s.hasChecksums():
		undo = fmt.Sprintf("move the file elsewhere, and `warpsim resume %s` puts the original back", report.ShellWord(dir))
	case !errors.Is(rundir.CheckFiles(files, dir, rundir.GPU), rundir.ErrChanged):
		return nil
	}
	return input.Errorf("%s %w. A run keeps one GPU, so %s.\n"+
		"To try another GPU, fork the run with `warpsim resume %[4]s --out NEW_DIR`, or simulate it again with `warpsim run %[4]s`, "+
		"and give that `--gpu EDITED.toml` or `--set KEY=VALUE`", path, rundir.ErrChanged, undo, report.ShellWord(dir))
}

// restoreGPU writes gpu.toml again if it is missing.
func (s *settings) restoreGPU(files disk.FS, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, rundir.GPU)); errors.Is(err, fs.ErrNotExist) && s.hasChecksums() {
		return s.writeGPU(files, dir)
	}
	return nil
}

// checkFinished reports what a resume could repair in a run that has finished.
func (s *settings) checkFinished(files disk.FS, dir string) error {
	list, err := s.readChecksums(files, dir)
	if err != nil {
		return err
	}
	_, err = readSampling(files, dir)
	return errors.Join(err, list.Check(files, dir, rundir.Stats), checkProducts(files, dir, list))
}

// checkProducts checks what the workload has written. Its user may have deleted the outputs and the trace, to save space.
func checkProducts(files disk.FS, dir string, list *rundir.Checksums) (problems error) {
	for _, name := range list.Names() {
		if !isProduct(name) {
			continue
		}
		err := list.Check(files, dir, name)
		if slices.Contains(copiedLogs(), name) || !errors.Is(err, fs.ErrNotExist) {
			problems = errors.Join(problems, err)
		}
	}
	return problems
}

// isProduct reports whether a file is one that the workload writes, and writes again when it is repeated.
func isProduct(name string) bool { return !isInput(name) && name != rundir.Stats }

// isInput reports whether a file is one that a run is given, and so cannot make again.
func isInput(name string) bool {
	return name == rundir.GPU || name == rundir.Recording || name == rundir.Stdin
}

// checkInputs checks the standard input and the recording that a run has kept.
func (s *settings) checkInputs(files disk.FS, dir string, list *rundir.Checksums) error {
	if err := list.Check(files, dir, rundir.Stdin); err != nil {
		return fmt.Errorf("%w; put a copy of the program's standard input in its place", err)
	}
	if !s.repeatsRecording() {
		return nil
	}
	if err := list.Check(files, dir, rundir.Recording, filepath.Base(recordingOf(dir))); err != nil {
		return fmt.Errorf("%w; put a copy of the recorded run's %s in its place", err, rundir.Journal)
	}
	return nil
}

// loadChecksums reads the session's own list. One that is lost vouches for nothing, so that all that can be is made again.
func (s *session) loadChecksums() (err error) {
	s.checksums, err = s.settings.readChecksums(s.files, s.dir)
	if err == nil || errors.Is(err, checkpoint.ErrNewerFormat) {
		return err
	}
	s.Warn(fmt.Sprintf("%v; the run's standard input and its recording, if it has those, are taken as they are", err))
	s.checksums = rundir.NewChecksums()
	return nil
}

// listInputs adds the files that a run is given to its checksums, if they are not there yet.
func (s *session) listInputs() error {
	if s.checksums == nil {
		s.checksums = rundir.NewChecksums()
	}
	for _, name := range []string{rundir.GPU, rundir.Recording} {
		if s.checksums.Lists(name) {
			continue
		}
		if err := s.checksums.Add(s.files, s.dir, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	_, err := s.checksums.AddStdin(s.files, s.dir)
	return err
}

// listNewInput brings the checksum of the standard input up to date.
func (s *session) listNewInput() error {
	grown, err := s.checksums.AddStdin(s.files, s.dir)
	if err != nil || !grown {
		return err
	}
	return s.checksums.Write(s.files, s.dir)
}

// unlistProducts stops vouching for what the workload is about to write again. Checkpoints vouch for their parts of the logs.
func (s *session) unlistProducts() error {
	if err := s.listInputs(); err != nil {
		return err
	}
	for _, name := range s.checksums.Names() {
		if isProduct(name) {
			delete(s.checksums.Files, name)
		}
	}
	s.checksums.Ended, s.checksums.Finished = false, false
	return s.checksums.Write(s.files, s.dir)
}

// listOutputs adds the buffers that a job has saved in the run directory.
func (s *session) listOutputs() error {
	if s.settings.Job == nil {
		return nil
	}
	for _, buffer := range s.settings.Job.Buffers {
		if !buffer.Save {
			continue
		}
		if err := s.checksums.Add(s.files, s.dir, filepath.Join(rundir.Outputs, buffer.Name+".npy")); err != nil {
			return err
		}
	}
	return nil
}

// copyStart copies so many bytes of a file.
func copyStart(files disk.FS, from, to string, length int64) error {
	return disk.ReadFile(files, from, func(r *io.SectionReader) error {
		return disk.WriteFile(files, to, func(w io.Writer) error {
			_, err := io.CopyN(w, r, length)
			return err
		})
	})
}
