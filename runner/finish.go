package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// ending is how a session's workload ended.
type ending struct {
	complete, stopped bool
	status            int
	fault             error
	difference        *command.Difference
}

// finish writes stats.json, after everything that it vouches for, and the summary.
func (s *session) finish(end *ending) error {
	if err := s.closeLogs(end); err != nil {
		return err
	}
	stats := &report.Stats{
		GPU: s.gpu.Name, Complete: end.complete, Difference: end.difference, MemoryDigest: s.device.MemoryDigest(),
		Finished: s.logs[rundir.Kernels].Contents,
	}
	stats.InFlight, stats.Totals = s.device.Stats()
	if end.fault != nil {
		stats.Fault = end.fault.Error()
	} else if !end.stopped {
		stats.Status = &end.status
	}
	stats.Host = report.Host{
		WallSeconds: time.Since(s.began).Seconds(), SimSeconds: s.simulated.Seconds(),
		ResumedAtInsts: s.resumedAt, Build: Version(), Threads: s.deviceOptions.Threads,
	}
	if err := checkpoint.WriteFile(s.files, s.path(rundir.Stats), stats.WriteJSON); err != nil {
		return err
	}
	if end.complete {
		s.reportUnused(stats)
	}
	if err := s.console.Summarise(stats); err != nil {
		return err
	}
	if s.console.Printf("statistics are in %s", s.path(rundir.Stats)); end.stopped {
		s.console.Printf("stopped; go on with: warpsim resume %s", report.ShellWord(s.dir))
	}
	return nil
}

func (s *session) closeLogs(end *ending) error {
	// With an End, the recording can be simulated again up to the fault.
	if end.fault != nil {
		if err := s.store.Flush(); err != nil {
			return err
		}
		if err := command.Append(s.logs[rundir.Journal], &command.Record{Command: command.Command{Op: command.End, Status: 1}}); err != nil {
			return err
		}
	}
	for _, log := range slices.AppendSeq(s.outputs, maps.Values(s.logs)) {
		_, err := log.Flush()
		if err == nil && end.complete {
			err = log.CutOff()
		}
		if err := errors.Join(err, log.Sync()); err != nil {
			return err
		}
	}
	return nil
}

// reportUnused names the options that turned out to mean nothing in this run.
func (s *session) reportUnused(stats *report.Stats) {
	var names []string
	for _, g := range stats.ByName {
		names = append(names, g.Name)
	}
	progress := s.device.Progress()
	extent := fmt.Sprintf("the run had %d launches, %d thread instructions and %d timed cycles", progress.Launches, progress.ThreadInsts, progress.Cycles)
	for _, point := range s.stops.points {
		hint := ""
		if point.Name != "" && !slices.Contains(names, point.Name) {
			hint = "; no kernel has that name" + input.Suggest(point.Name, names)
		}
		s.Warn(fmt.Sprintf("the point %v was never reached: %s%s", point, extent, hint))
	}
	if s.options.Kernels != "" && stats.Total.Timed == nil {
		s.Warn(fmt.Sprintf("--kernels %s matched none of the %d launches, so nothing was timed%s",
			s.options.Kernels, progress.Launches, input.Suggest(s.options.Kernels, names)))
	}
}
