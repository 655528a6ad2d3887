package sample

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// Start is a checkpoint of the profile.
type Start struct {
	Number                int
	ThreadInsts, Commands int64
}

// Bench is what jobs are timed on: a GPU, and the recording and the checkpoints of a profile.
type Bench struct {
	GPU     *sim.Config
	Options *option.Options

	Files   disk.FS
	Journal string
	Store   *checkpoint.Store
	SASS    sim.SASSSource
	Starts  []Start

	// Unfinished is the directory in which jobs are saved when they are stopped, and every so often unless that is 0.
	Unfinished string
	SaveEvery  time.Duration
	Warn       func(message string)
}

// Measure does a job on a device of its own, and returns a measurement for each sample. If the context ends, the job is saved,
// and the next call goes on from there. Neither that nor the checkpoint that it starts from has any effect on the result.
func (b *Bench) Measure(ctx context.Context, j *Job, threads func() int) (measured []*Measurement, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	err = disk.ReadFile(b.Files, b.Journal, func(journal *io.SectionReader) error {
		t := &trial{bench: b, job: j, journal: journal, threads: threads, basis: BasisOf(b.GPU)}
		err := t.run(ctx)
		measured = t.Measured
		return errors.Join(err, t.close())
	})
	if err != nil && !errors.Is(err, context.Cause(ctx)) {
		err = fmt.Errorf("timing the sample from %v: %w", j.Samples[min(len(measured), len(j.Samples)-1)].Region().From, err)
	}
	return measured, err
}

// Discard removes what was saved of a job.
func (b *Bench) Discard(j *Job) error {
	return rundir.RemoveAll(b.Files, filepath.Join(b.Unfinished, j.Name()))
}
