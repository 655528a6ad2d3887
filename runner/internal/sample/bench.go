package sample

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/sim"
)

// spinTolerance is how far a survey's instruction count may be from the profile's. Beyond it warps were spinning
// on each other, which says nothing of how long they would if timed.
const spinTolerance = 0.03

// Start is a checkpoint of the profile.
type Start struct {
	Number      int
	ThreadInsts int64
}

// Bench is what jobs are timed on: a GPU, and the recording and the checkpoints of a profile.
type Bench struct {
	Plan    *Plan
	GPU     *sim.Config
	Options *option.Options

	Files   disk.FS
	Journal string
	Store   *checkpoint.Store
	Starts  []Start
}

// Measure does a job on a device of its own. Which checkpoint that starts from has no effect on the result.
func (b *Bench) Measure(ctx context.Context, j *Job, threads int) (measured *Measurement, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	basis := BasisOf(b.GPU)
	before, windows := b.Plan.warmUp(j, &basis, int64(b.Options.WarmUpOn(b.GPU)))
	if given := b.Options.WarmUp; given != nil {
		before, windows = min(int64(*given), j.Start), int64(*given)
	}
	t := &trial{Executor: command.Executor{GPU: b.GPU, Store: b.Store}, context: ctx, job: j, warmFrom: j.Start - before, windowWarmUp: windows}
	journalAt, err := t.restore(b.Starts, sim.Options{Threads: threads, Portable: b.Options.Portable})
	if err != nil {
		return nil, err
	}
	err = disk.ReadFile(b.Files, b.Journal, func(file *io.SectionReader) error {
		return t.replay(command.NewReader(b.Journal, io.NewSectionReader(file, journalAt, file.Size()-journalAt)))
	})
	if err = errors.Join(err, t.Device.Close()); err != nil {
		return nil, fmt.Errorf("timing the sample from %v: %w", j.Region().From, err)
	}
	if measured = t.measured; t.warmFrom > 0 || j.Survey != nil {
		basis.allowForCold(j.Unit, measured)
	}
	uncut := j.Start == j.LaunchStart && j.End == j.LaunchEnd
	if s := measured.Survey; s != nil && (s.Windows == 0 || uncut && math.Abs(float64(s.WarpInsts)/float64(j.WarpInsts)-1) > spinTolerance) {
		if measured, err = b.Measure(ctx, j.whole(), threads); err == nil {
			measured.TimedThreadInsts += s.TimedThreadInsts
		}
	}
	return measured, err
}
