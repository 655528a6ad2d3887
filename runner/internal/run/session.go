package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/job"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/runner/internal/stdin"
	"github.com/warpsim/warpsim/sim"
)

// session is one process's share of a run. To the run's source it is the device.
type session struct {
	runner  *Runner
	files   disk.FS
	console *report.Console

	settings      *settings
	options       *option.Options
	gpu           *sim.Config
	deviceOptions sim.Options
	dropIn        *dropIn // nil unless it stands in for GPGPU-Sim
	mustRestore   bool    // starting again from nothing would not be what was asked

	dir       string
	store     *checkpoint.Store
	logs      map[string]*rundir.Log
	recording disk.File
	device    *sim.Device

	commands    int64 // that are complete
	executor    command.Executor
	catchUp     catchUp
	stops       stops
	saving      *saving
	stdin       *stdin.Input
	stdout      io.Writer
	outputs     []*rundir.Log // copies of what the program writes
	unsupported []string      // the calls that the program was refused

	began     time.Time
	simulated time.Duration
	resumedAt int64
}

// logNames are the append-only files, whose extents a checkpoint records.
func logNames() []string { return []string{rundir.Journal, rundir.Kernels, rundir.Trace} }

// newSession checks the options and loads the GPU. It touches no run directory.
func (r *Runner) newSession(ctx context.Context, saved *settings) (*session, error) {
	s := &session{
		runner: r, files: r.fs(), console: report.NewConsole(r.Log),
		settings: saved, options: &saved.Options, logs: map[string]*rundir.Log{}, began: time.Now(),
	}
	s.stops.context = ctx
	s.stops.limit = time.Duration(*cmp.Or(s.options.TimeLimit, new(input.Duration)))
	gpu, notes, err := gpuconfig.Load(cmp.Or(s.options.GPU, gpuconfig.Default), s.options.Set)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		s.console.Printf("%s", note)
	}
	s.gpu = gpu
	s.deviceOptions, err = s.options.ForDevice(gpu)
	s.deviceOptions.Warn = s.Warn
	return s, err
}

func (s *session) path(name string) string { return filepath.Join(s.dir, name) }

func (s *session) close() (err error) {
	for _, log := range slices.AppendSeq(s.outputs, maps.Values(s.logs)) {
		err = errors.Join(err, log.Close())
	}
	if s.stdin != nil {
		err = errors.Join(err, s.stdin.Close())
	}
	if s.recording != nil {
		err = errors.Join(err, s.recording.Close())
	}
	if s.store != nil {
		err = errors.Join(err, s.store.Close())
	}
	if s.device != nil {
		err = errors.Join(err, s.device.Close())
	}
	return err
}

// Warn is part of command.Device.
func (s *session) Warn(message string) { s.console.Warn(message) }

type traceWriter struct{ *session }

func (t traceWriter) Write(line []byte) (int, error) {
	if t.dropIn != nil {
		t.dropIn.trace(line)
	}
	return t.logs[rundir.Trace].Write(line)
}

// goOnFrom opens the logs where a checkpoint left them; a zero header is the start.
func (s *session) goOnFrom(header *checkpoint.Header) error {
	for _, name := range logNames() {
		if name == rundir.Trace && s.options.Trace == "" {
			continue
		}
		log, err := rundir.OpenLog(s.files, s.path(name), header.Logs[name])
		if err != nil {
			return err
		}
		s.logs[name] = log
	}
	s.executor = command.Executor{Device: s.device, GPU: s.gpu, Store: s.store}
	s.commands, s.resumedAt = header.Commands, s.device.Progress().ThreadInsts
	s.catchUp = catchUp{journal: command.NewReader(s.path(rundir.Journal), s.logs[rundir.Journal].Contents()), total: header.Commands}
	s.planStops(header)
	return nil
}

func (s *session) source() (command.Source, error) {
	switch r := s.runner; {
	case s.settings.Program != nil:
		stderr, err := s.keepOutput(rundir.Stderr, r.Stderr)
		if err == nil {
			s.stdin, err = stdin.Open(s.files, s.dir, r.Stdin)
		}
		return &cuda.Process{
			Program: s.settings.Program, ComputeCapability: s.settings.ComputeCapability,
			Stdin: s.stdin, Stdout: s.stdout, Stderr: stderr, LineBuffered: report.IsTerminal(r.Stdout) || s.dropIn != nil,
		}, err
	case s.settings.Job != nil:
		note := func(message string) { s.console.Printf("%s", message) }
		return &job.Source{Plan: s.settings.Job, Store: s.store, Files: s.files, Outputs: s.path(rundir.Outputs), Note: note}, nil
	}
	return s.openRecording()
}

// run drives the device until the workload ends, fails or is stopped.
func (s *session) run() (result Result, err error) {
	// A bug must not cost the checkpoint that is being written, or leave the program behind.
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Join(fmt.Errorf("warpsim has a bug; please report it: %v\n%s", cause, debug.Stack()), s.awaitSave())
		}
	}()
	if s.stdout, err = s.keepOutput(rundir.Stdout, s.runner.Stdout); err != nil {
		return Result{}, err
	}
	source, err := s.source()
	if err != nil {
		return Result{}, err
	}
	// A live program shows what its kernels print itself, so that it keeps its place among the host's lines.
	device := command.Device(printing{s})
	process, live := source.(*cuda.Process)
	if live {
		device = s
	}
	status, err := source.Drive(device)
	if err == nil {
		_, err = printing{s}.Do(&command.Command{Op: command.End, Status: status})
	}
	if saveErr := s.awaitSave(); saveErr != nil {
		return Result{Dir: s.dir}, errors.Join(err, saveErr)
	}
	s.console.ClearProgress()
	end := ending{status: status}
	if recording, ok := source.(*command.Recording); ok {
		end.difference = recording.Difference
	}
	// Whatever killed the program may not happen again, so such a run can still be resumed.
	switch {
	case errors.Is(err, errStopped):
		end.stopped = true
	case errors.Is(err, errTimingOver):
		end.complete, end.early, status = true, true, 0
	case errors.As(err, new(command.Fault)):
		if end.fault = err; errors.Is(err, sim.ErrBadPTX) {
			end.fault = input.Bad(err)
		}
	case err != nil:
		return Result{Dir: s.dir}, err
	default:
		end.complete = !live || !process.Signalled
	}
	if end.complete && s.options.Mode == option.Sampled {
		return s.beginSampling(&end)
	}
	return Result{Dir: s.dir, Stopped: end.stopped, Status: status}, errors.Join(end.fault, s.finish(&end))
}
