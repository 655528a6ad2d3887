package run

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/cuda"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/job"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
)

// JobFile is what a job file holds.
type JobFile struct {
	option.Options
	job.File
}

// ReadJob reads a job file, and makes the paths of its options relative to where it lies.
func ReadJob(path string) (input.Document, *JobFile, error) {
	if err := checkKind(path); err != nil {
		return input.Document{}, nil, err
	}
	text, err := input.ReadText(path, input.MaxSettings)
	document, file := input.Document{Name: path, Text: text}, &JobFile{}
	if err == nil {
		err = input.Decode(document, file)
	}
	if err != nil && len(document.Lines(`^\s*\[\[\s*job\s*\]\]`)) > 0 {
		err = input.Errorf("%s is a batch file, not a job; run it with `warpsim batch %s`", path, report.ShellWord(path))
	}
	if file.Out != "" {
		file.Out = input.Beside(path, file.Out)
	}
	if file.GPU != "" && !gpuconfig.IsPreset(file.GPU) {
		file.GPU = input.Beside(path, file.GPU)
	}
	return document, file, err
}

// checkKind says what to do with the files that are most often given in place of a job.
func checkKind(path string) error {
	info, _ := os.Stat(path) // reading it says what is wrong
	switch word, extension := report.ShellWord(path), strings.ToLower(filepath.Ext(path)); {
	case info == nil || extension == ".toml":
	case extension == ".cu":
		return input.Errorf("%s is CUDA source, not a job file; build it with `nvcc %s -o app`, and run that with `warpsim run -- ./app`", path, word)
	case extension == ".ptx":
		return input.Errorf("%s is PTX, not a job file; make one for it with `warpsim init %s > job.toml`", path, word)
	case info.Mode()&0o111 != 0 && isProgram(path):
		return input.Errorf("%s is a program, not a job file; run it with `warpsim run -- %s`", path, word)
	}
	return nil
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

// FindProgram resolves the program of a job file that has one.
func FindProgram(document input.Document, file *job.File) (*cuda.Program, error) {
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
