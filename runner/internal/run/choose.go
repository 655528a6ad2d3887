package run

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/kernelslist"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// Open opens a run directory for reading, which needs no lock, and lists its checkpoints.
func Open(dir string) (*checkpoint.Store, []int, error) {
	if _, err := readSettings(disk.OS(), dir); err != nil {
		return nil, nil, err
	}
	store, err := checkpoint.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	numbers, err := store.Numbers()
	return store, numbers, err
}

// choose returns the checkpoint with a number or, for 0, the newest that is whole and that use accepts; or nil if there is none.
func (s *session) choose(store *checkpoint.Store, dir string, number int, use func(*checkpoint.Checkpoint) error) (*checkpoint.Checkpoint, error) {
	numbers, err := store.Numbers()
	if err != nil {
		return nil, err
	}
	if number != 0 {
		if !slices.Contains(numbers, number) {
			return nil, NoSuchCheckpoint(dir, number, numbers)
		}
		numbers = []int{number}
	}
	for _, n := range slices.Backward(numbers) {
		c, err := loadUsable(s.files, store, dir, n)
		if err == nil {
			err = use(c)
		}
		switch {
		case err == nil:
			return c, nil
		case errors.Is(err, checkpoint.ErrNewerFormat), errors.Is(err, sim.ErrBadSASS), errors.As(err, new(kernelslist.Unusable)):
			return nil, input.Bad(err)
		case errors.As(err, new(refusal)):
			return nil, fmt.Errorf("checkpoint %d cannot be resumed: %w", n, err)
		case number != 0 || s.mustRestore:
			return nil, fmt.Errorf("checkpoint %d cannot be used: %w", n, err)
		}
		s.skip(n, err)
	}
	return nil, nil //nolint:nilnil // having none is no error
}

// eachWhole visits the checkpoints that are whole, and names the others.
func (s *session) eachWhole(store *checkpoint.Store, dir string, visit func(*checkpoint.Checkpoint)) error {
	numbers, err := store.Numbers()
	for _, n := range numbers {
		c, err := loadUsable(s.files, store, dir, n)
		if err == nil { // a sample reads on in the journal from where the checkpoint left it
			err = rundir.CheckLog(s.files, filepath.Join(dir, rundir.Journal), c.Logs[rundir.Journal])
		}
		if err != nil {
			s.skip(n, err)
		} else {
			visit(c)
		}
	}
	return err
}

func (s *session) skip(number int, cause error) {
	s.Warn(fmt.Sprintf("checkpoint %d cannot be used, and is skipped: %v", number, cause))
}

// NoSuchCheckpoint is the error for a number that is not among those of a run.
func NoSuchCheckpoint(dir string, number int, numbers []int) error {
	return input.Errorf("%s has no checkpoint %d; it has %s", dir, number, cmp.Or(strings.Trim(fmt.Sprint(numbers), "[]"), "none"))
}

// loadUsable loads a checkpoint, if the run has the memory that it names, and its part of each log or a copy of that.
func loadUsable(files disk.FS, store *checkpoint.Store, dir string, number int) (*checkpoint.Checkpoint, error) {
	c, err := store.Load(number)
	if err != nil {
		return nil, err
	}
	for _, name := range logNames() {
		if hasCopy(store, c, name) {
			continue
		}
		if err := rundir.CheckLog(files, filepath.Join(dir, name), c.Logs[name]); err != nil {
			return nil, err
		}
	}
	return c, store.CheckComplete(c)
}
