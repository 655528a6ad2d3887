package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/job"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// RunProgram runs a CUDA program that is linked with the shared runtime. The command line starts with its name.
func (r *Runner) RunProgram(ctx context.Context, commandLine []string, o *Options) (Result, error) {
	if len(commandLine) == 0 {
		return Result{}, input.Errorf("there is no program to run")
	}
	s, err := r.newSession(ctx, &settings{Options: *o})
	if err != nil {
		return Result{}, err
	}
	if s.settings.Program, err = cuda.Find(commandLine, ".", ".", nil); err != nil {
		return Result{}, err
	}
	return s.create(commandLine[0], func() error { return nil })
}

// Run runs a job file or, given a run directory, simulates its recording from the start.
// Options that are given win over the job's.
func (r *Runner) Run(ctx context.Context, path string, o *Options) (Result, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return r.runRecording(ctx, path, o)
	}
	document, file, err := readJob(path)
	if err != nil {
		return Result{}, err
	}
	s, err := r.newSession(ctx, &settings{Options: o.over(&file.Options)})
	if err != nil {
		return Result{}, err
	}
	if file.Program != nil {
		if s.settings.Program, err = findProgram(document, &file.File); err != nil {
			return Result{}, err
		}
		return s.create(path, func() error { return nil })
	}
	if s.settings.Job, err = job.NewPlan(document, &file.File, s.gpu); err != nil {
		return Result{}, err
	}
	return s.create(path, func() error { return s.settings.Job.Store(s.store) })
}

type jobFile struct {
	Options
	job.File
}

func readJob(path string) (input.Document, *jobFile, error) {
	if info, err := os.Stat(path); err == nil && info.Mode()&0o111 != 0 && filepath.Ext(path) != ".toml" && isProgram(path) {
		return input.Document{}, nil, input.Errorf("%s is a program, not a job file; run it with `warpsim run -- %s`", path, path)
	}
	text, err := input.ReadText(path, input.MaxSettings)
	document, file := input.Document{Name: path, Text: text}, &jobFile{}
	if err == nil {
		err = input.Decode(document, file)
	}
	if file.Out != "" {
		file.Out = input.Beside(path, file.Out)
	}
	if file.GPU != "" && !gpuconfig.IsPreset(file.GPU) {
		file.GPU = input.Beside(path, file.GPU)
	}
	return document, file, err
}

func isProgram(path string) bool {
	var start [4]byte
	// What cannot be read is reported as a job file.
	_ = disk.ReadFile(disk.OS(), path, func(r *io.SectionReader) error {
		_, err := r.Read(start[:])
		return err
	})
	return string(start[:]) == "\x7fELF" || strings.HasPrefix(string(start[:]), "#!")
}

func findProgram(document input.Document, file *job.File) (*cuda.Program, error) {
	table, line := file.Program, document.LineOfKey("program")
	if len(file.Modules)+len(file.Buffers)+len(file.Launches) > 0 {
		return nil, document.Errorf(line, "a job has either a program, or modules, buffers and launches")
	}
	if len(table.Command) == 0 {
		return nil, document.Errorf(line, `the program needs a command, such as command = ["./app", "1024"]`)
	}
	var environment []string
	for _, name := range slices.Sorted(maps.Keys(table.Env)) {
		environment = append(environment, name+"="+table.Env[name])
	}
	program, err := cuda.Find(table.Command, filepath.Dir(document.Name), input.Beside(document.Name, table.Dir), environment)
	if err != nil {
		return nil, document.Errorf(line, "%w", err)
	}
	return program, nil
}

func (r *Runner) runRecording(ctx context.Context, from string, o *Options) (Result, error) {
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
		return Result{}, input.Errorf("the recording in %s is not finished; finish it with `warpsim resume %s`", from, from)
	} else if err != nil {
		return Result{}, err
	}
	options, profile := *o, (*sampling)(nil)
	if o.Mode == Sampled {
		if profile, err = readSampling(r.fs(), from); err != nil {
			return Result{}, err
		}
	}
	if profile != nil {
		options = o.over(theirs.Options.ofSamples())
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

// create makes the run directory, has fill put the workload's files in it, and runs.
func (s *session) create(hint string, fill func() error) (result Result, err error) {
	var lock *rundir.Lock
	if s.dir, lock, err = rundir.Create(s.options.Out, hint); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, s.close(), lock.Release()) }()
	if s.store, err = checkpoint.OpenOn(s.files, s.dir); err != nil {
		return Result{}, err
	}
	s.settings.ComputeCapability = cmp.Or(s.settings.ComputeCapability, s.gpu.ComputeCapability)
	for _, step := range []func() error{fill, s.store.Flush, func() error { return s.settings.write(s.files, s.dir, s.gpu) }} {
		if err := step(); err != nil {
			return Result{}, err
		}
	}
	return s.resume(0)
}
