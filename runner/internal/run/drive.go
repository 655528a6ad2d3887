package run

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/job"
	"github.com/warpsim/warpsim/runner/internal/kernelslist"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

func (s *session) source() (command.Source, error) {
	switch r := s.runner; {
	case s.settings.Program != nil:
		return s.programSource()
	case r.guest != nil:
		return guestSource{s}, nil
	case s.settings.SASS != nil:
		return s.settings.SASS, nil
	case s.settings.Job != nil:
		note := func(message string) { s.console.Printf("%s", message) }
		return &job.Source{Plan: s.settings.Job, Store: s.store, Files: s.files, Outputs: s.path(rundir.Outputs), Note: note}, nil
	}
	return s.openRecording()
}

func (s *session) programSource() (p *cuda.Process, err error) {
	if s.traced != nil {
		p = s.traced.Process
		s.traced.runsSince = time.Now()
	} else {
		p, err = s.newProcess(s.settings.Program, 0)
	}
	if err != nil {
		return nil, err
	}
	p.Stdout, p.LineBuffered = s.stdout, report.IsTerminal(s.runner.Stdout) || s.dropIn != nil
	p.Stderr, err = s.keepOutput(rundir.Stderr, s.runner.Stderr)
	if err != nil {
		return nil, err
	}
	return p, s.listNewInput()
}

// run drives the device until the workload ends, fails or is stopped.
func (s *session) run() (result Result, err error) {
	// A bug must not cost the checkpoint that is being written, or leave the program behind.
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Join(fmt.Errorf("%s: %v\n%s", s.blame(), cause, debug.Stack()), s.awaitSave())
		}
	}()
	s.stdout, err = s.keepOutput(rundir.Stdout, s.runner.Stdout)
	if err != nil {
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
		err = s.welcomePeers(process)
	} else {
		err = s.finishPeers()
	}
	var status int
	if err == nil {
		status, err = source.Drive(device)
	}
	if err == nil {
		_, err = printing{s}.Do(&command.Command{Op: command.End, Status: status})
	}
	if errors.As(err, new(kernelslist.Unusable)) {
		err = s.saveBefore(err)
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
		end.fault = err
		if errors.Is(err, sim.ErrBadPTX) || errors.Is(err, sim.ErrBadSASS) {
			end.fault = input.Bad(err)
		}
	case err != nil:
		return Result{Dir: s.dir}, err
	default:
		end.complete = !live || !process.Signalled
	}
	if stall := s.countStall(end.stopped); stall != nil {
		end.hasStalled = true
		return Result{Dir: s.dir}, errors.Join(stall, s.finish(&end))
	}
	if end.complete && s.options.Mode == option.Sampled {
		return s.beginSampling(&end)
	}
	return Result{Dir: s.dir, Stopped: end.stopped, Status: status}, errors.Join(end.fault, s.finish(&end))
}
