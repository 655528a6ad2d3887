package run

import (
	"errors"
	"fmt"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// Verify reads all of a run's checkpoints and data, and returns how much that is, or everything that is wrong with it.
func Verify(dir string) (checkpoints, blobs int, err error) {
	store, numbers, err := Open(dir)
	if err != nil {
		return 0, 0, err
	}
	blobs, problems := store.Verify()
	for _, number := range numbers {
		if _, err := loadWhole(disk.OS(), store, dir, number); errors.Is(err, checkpoint.ErrNewerFormat) {
			return 0, 0, input.Bad(err)
		} else if err != nil {
			problems = append(problems, fmt.Errorf("checkpoint %d: %w", number, err))
		}
	}
	if _, err := readSampling(disk.OS(), dir); errors.Is(err, checkpoint.ErrNewerFormat) {
		return 0, 0, err
	} else if err != nil {
		problems = append(problems, err)
	}
	if len(problems) > 0 {
		return 0, 0, fmt.Errorf("%s is damaged:\n%w", dir, errors.Join(problems...))
	}
	return len(numbers), blobs, nil
}
