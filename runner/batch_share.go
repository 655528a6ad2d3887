package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"reflect"
	"strings"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/batch"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/runner/internal/study"
	"github.com/warpsim/warpsim/sim"
)

// recordingFor returns a recording whose device queries a cell's GPU answers as they were answered.
//
// Which queries a program makes is not known until it has run, so a plan has one recording, on the
// first GPU. A cell that it does not suit makes a variant, which later cells find.
func (w worker) recordingFor(ctx context.Context, a *batch.Attempt, name string, cell *Options) (string, error) {
	task, spec, err := w.find(name)
	if err != nil {
		return "", err
	}
	record := func(a *batch.Attempt) error { return spec.perform(ctx, a) }
	if err := a.Need(ctx, name, task.Key, record); err != nil {
		return "", err
	}
	gpu, err := GPU(cell.GPU, cell.Set)
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(w.dir.Path(batch.Shared))
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		if other := path.Join(batch.Shared, entry.Name()); strings.HasPrefix(other, name) && w.dir.IsDone(other, task.Key) {
			if suits, err := w.suits(other, gpu); suits || err != nil {
				return w.dir.Path(other), err
			}
		}
	}
	// Cells with the same properties nearly always can share, and take turns at one name. If not, the name is the config's own.
	spec.Options.GPU, spec.Options.Set = cell.GPU, cell.Set
	for _, identity := range []string{fmt.Sprint(*command.PropertiesOf(gpu)), fmt.Sprint(*gpu)} {
		variant := name + "+" + study.Key(identity)[:8]
		if err := a.Need(ctx, variant, task.Key, record); err != nil {
			return "", err
		}
		if suits, err := w.suits(variant, gpu); suits || err != nil {
			return w.dir.Path(variant), err
		}
	}
	return "", errors.New("a recording does not suit the GPU on which it was made; set live = true for this job")
}

func (w worker) suits(recording string, gpu *sim.Config) (suits bool, err error) {
	journal := w.dir.Path(recording, rundir.Journal)
	err = checkpoint.ReadFile(checkpoint.OS(), journal, func(r *io.SectionReader) error {
		for reader := command.NewReader(journal, r); ; {
			record, err := reader.Next()
			if err != nil || record.Command.Op == command.End {
				suits = true
				return err
			}
			if record.Command.Op == command.Describe && !reflect.DeepEqual(record.Reply.Properties, command.PropertiesOf(gpu)) {
				return nil
			}
		}
	})
	return suits, err
}
