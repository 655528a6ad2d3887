package run

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/host"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// ending is how a session's workload ended.
type ending struct {
	complete, stopped bool
	early             bool // it was cut short after its last region
	hasStalled        bool // it has stopped, and another resume like this one would not help
	status            int
	fault             error
	difference        *command.Difference
}

// finish writes stats.json, after everything that it vouches for, and the summary.
func (s *session) finish(end *ending) error {
	if end.complete {
		s.device.EndSeries()
	}
	if err := s.closeLogs(end); err != nil {
		return err
	}
	if err := s.writeDetails(); err != nil {
		return err
	}
	return s.publish(s.statistics(end), end.stopped && !end.hasStalled)
}

func (s *session) statistics(end *ending) *report.Stats {
	stats := &report.Stats{
		GPU: s.gpu.Name, Complete: end.complete, Difference: end.difference, MemoryDigest: s.device.MemoryDigest(),
		Unsupported: s.unsupported, Finished: func() io.Reader { return s.logs[rundir.Kernels].Contents() },
	}
	stats.InFlight, stats.Totals = s.device.Stats()
	stats.EndedEarly = end.early
	if end.fault != nil {
		stats.Fault = end.fault.Error()
	} else if !end.stopped && !end.early && s.settings.Peer == "" {
		stats.Status = &end.status
	}
	stats.Host = report.Host{
		WallSeconds: time.Since(s.began).Seconds(), SimSeconds: s.simulated.Seconds(),
		ResumedAtInsts: s.resumedAt, Build: host.Version(), Threads: s.deviceOptions.Threads,
	}
	return stats
}

func (s *session) publish(stats *report.Stats, stopped bool) error {
	if err := s.listInputs(); err != nil {
		return err
	}
	processes, err := s.describePeers()
	if err != nil {
		return err
	}
	stats.Processes = processes
	stats.Extensions = s.extensions
	s.checksums.Finished = stats.Complete
	s.chooseDetail(stats)
	if err := s.checksums.ReplaceStats(s.files, s.dir, stats.WriteJSON); err != nil {
		return err
	}
	if stats.Complete {
		s.reportUnused(stats)
	}
	if s.runner.nested {
		return nil
	}
	if err := s.console.Summarise(stats); err != nil {
		return err
	}
	if stats.Complete && s.options.Mode == option.Functional {
		s.console.Rank(stats)
	}
	s.console.Printf("statistics are in %s", s.path(rundir.Stats))
	if stopped {
		s.console.Printf("stopped; go on with: warpsim resume %s", report.ShellWord(s.dir))
	}
	return nil
}

// chooseDetail leaves the launches to their log if it is asked to, unless they are to be restated for another GPU.
func (s *session) chooseDetail(stats *report.Stats) {
	const manyBytes = 32 << 20
	log := rundir.Kernels
	if rundir.IsRun(s.path(rundir.FullRun)) && stats.Complete {
		log = filepath.Join(rundir.FullRun, rundir.Kernels)
	}
	info, err := os.Stat(s.path(log))
	switch {
	case err != nil || stats.RestateOn != nil:
	case s.options.BriefStats:
		stats.KernelsFile = log
	case info.Size() > manyBytes && !s.runner.nested:
		s.console.Printf("the launches make stats.json %s; with --brief-stats they are in %s alone", humanize.IBytes(uint64(info.Size())), log)
	}
}

// closeLogs makes the logs durable, and adds them and the saved buffers to the checksums that are written next.
func (s *session) closeLogs(end *ending) error {
	if err := s.awaitLogCheck(); err != nil {
		return err
	}
	// With an End, the recording can be simulated again as far as it got.
	if end.fault != nil || end.early {
		if err := s.store.Flush(); err != nil {
			return err
		}
		status := 1
		if end.early {
			status = 0
		}
		if err := command.Append(s.logs[rundir.Journal], &command.Record{Command: command.Command{Op: command.End, Status: status}}); err != nil {
			return err
		}
	}
	if end.complete && s.options.NoRecording {
		if err := s.logs[rundir.Journal].Empty(); err != nil {
			return err
		}
	}
	for name, log := range s.allLogs() {
		extent, err := log.Flush()
		if err == nil && end.complete {
			err = log.CutOff()
		}
		if err := errors.Join(err, log.Sync()); err != nil {
			return err
		}
		s.checksums.Files[name] = extent
	}
	s.checksums.Ended = end.complete
	// The statistics and the samples are made from what these two hold on disk, which may have lain there for days.
	if err := s.checksums.Check(s.files, s.dir, rundir.Journal, rundir.Kernels); err != nil {
		return resumeToRepair(s.dir, err)
	}
	if end.complete && !end.early {
		return s.listOutputs()
	}
	return nil
}
