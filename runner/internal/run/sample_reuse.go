package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/runner/internal/sample"
)

// adoptProfile makes a new sampled run of another's profile. Unless the options ask for other samples, it times the same.
func (s *session) adoptProfile(from string, original *checkpoint.Store, theirs *option.Options, state *sampling) error {
	var checkpoints []*checkpoint.Checkpoint
	err := s.eachWhole(original, from, func(c *checkpoint.Checkpoint) { checkpoints = append(checkpoints, c) })
	err = errors.Join(err, s.store.Import(original, checkpoints...))
	for _, name := range []string{rundir.Journal, rundir.Kernels} {
		err = errors.Join(err, disk.CopyFile(s.files, filepath.Join(from, name), s.path(name)))
	}
	var stats report.Stats
	err = errors.Join(err, s.listProfile(), json.Unmarshal(state.Profile, &stats))
	if err != nil {
		return err
	}
	stats.Difference, err = command.FirstUnlikeAnswer(s.files, from, s.gpu)
	if err != nil {
		return err
	}
	stats.Status, stats.Host = new(0), (report.Host{})
	if stats.Difference != nil {
		s.Warn(fmt.Sprintf("%s would answer command %d, %s, otherwise than the GPU that was profiled. The program might have gone on differently; "+
			"this estimate is for what it did then.", s.gpu.Name, stats.Difference.Command, stats.Difference.What))
	}
	mine, design := s.options, s.newDesign()
	theirs.WarmUp = mine.WarmUp // which has no bearing on what the samples are
	if state.Method == sample.Method && design.Error == state.Design.Error && design.Seed == state.Design.Seed && mine.TimesTheSameAs(theirs) {
		design = state.Design
		if !design.Final {
			return input.Errorf("%s has not finished choosing its samples; finish it with `warpsim resume %s`", from, report.ShellWord(from))
		}
	}
	profile, err := json.Marshal(&stats)
	if err != nil {
		return err
	}
	return checkpoint.WriteDocument(s.files, s.path(rundir.Sampling), newSampling(profile, design, 0))
}
