package runner

import (
	"errors"
	"fmt"
	"io"

	"github.com/warpsim/warpsim/checkpoint"
)

// open opens a run directory for reading, which needs no lock.
func (r *Runner) open(dir string) (*checkpoint.Store, []int, error) {
	if _, err := readSettings(r.fs(), dir); err != nil {
		return nil, nil, err
	}
	store, err := checkpoint.OpenOn(r.fs(), dir)
	if err != nil {
		return nil, nil, err
	}
	numbers, err := store.Numbers()
	return store, numbers, err
}

// Verify reads all of a run's checkpoints and data, and returns everything that is wrong with them.
func (r *Runner) Verify(out io.Writer, dir string) error {
	store, numbers, err := r.open(dir)
	if err != nil {
		return err
	}
	blobs, problems := store.Verify()
	for _, number := range numbers {
		if _, err := loadWhole(r.fs(), store, dir, number); err != nil {
			problems = append(problems, fmt.Errorf("checkpoint %d: %w", number, err))
		}
	}
	if len(problems) > 0 {
		return fmt.Errorf("%s is damaged:\n%w", dir, errors.Join(problems...))
	}
	_, err = fmt.Fprintf(out, "%s is whole: %d checkpoints, %d blobs\n", dir, len(numbers), blobs)
	return err
}
