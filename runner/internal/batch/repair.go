package batch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/run"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// Repair finds the tasks of a plan that were done and have since been damaged, and leaves them to be done again.
// It deletes nothing. A task that some process is working on is left alone.
func (d Dir) Repair(ctx context.Context, plan *Plan, console *report.Console) error {
	m := &mender{ctx: ctx, dir: d, console: console, needed: map[string]bool{}, remade: map[string]bool{}}
	// Backwards, so that it is known of each piece of shared work whether anything still needs it.
	records := d.records(plan.Tasks, thoroughly)
	for i, t := range slices.Backward(plan.Tasks) {
		var err error
		if t.IsCell() {
			err = m.mendCell(t, &records[i])
		} else {
			err = m.mendShared(t)
		}
		if err != nil {
			return err
		}
	}
	for _, t := range plan.Tasks {
		if !m.remade[t.After] {
			continue
		}
		m.remade[t.Name] = true // for the sake of whatever comes after it
		if err := m.release(t); err != nil {
			return err
		}
	}
	return nil
}

// mender is the state of one Repair.
type mender struct {
	ctx     context.Context
	dir     Dir
	console *report.Console
	// needed is the shared work that an unfinished cell comes after, and remade that which has been found damaged.
	needed, remade map[string]bool
}

// withRecord acts on a task's present record, under its lock, unless another process has that.
func (m *mender) withRecord(name, key string, act func(r *record) error) error {
	err := m.dir.locked(m.ctx, name, probeAllowance, func() error {
		r := m.dir.recordOf(name)
		if r.Key != key {
			return nil
		}
		return act(&r)
	})
	if errors.Is(err, rundir.ErrInUse) {
		return nil
	}
	return err
}

func (m *mender) mendCell(t *Task, seen *checkedRecord) error {
	done := seen.Key == t.Key && seen.State == Done
	if done && len(seen.damaged) == 0 {
		return nil
	}
	m.needed[t.After] = true
	if !done {
		return nil
	}
	return m.withRecord(t.Name, t.Key, func(r *record) error {
		damaged := m.dir.damagedResults(t.Name, r, thoroughly)
		switch {
		case r.State != Done || len(damaged) == 0:
			return nil
		case slices.Equal(damaged, []string{rundir.Stats}):
			return m.reopen(t.Name, r)
		default:
			return m.restart(t.Name, r, damageTo(damaged))
		}
	})
}

// reopen has a cell write its statistics again, from its last checkpoint if the rest of its run is whole.
func (m *mender) reopen(name string, r *record) error {
	stats, cause := m.dir.Path(name, rundir.Stats), damageTo([]string{rundir.Stats})
	if err := os.Rename(stats, stats+".damaged"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if verify(m.dir.Path(name)) != nil {
		return m.restart(name, r, cause)
	}
	m.console.Printf("%s: %s, so it goes on from its last checkpoint", name, cause)
	r.State, r.Results = Stopped, nil
	return m.dir.write(name, r)
}

func (m *mender) restart(name string, r *record, cause string) error {
	m.console.Printf("%s: %s, so it starts again; what it had is in %s", name, cause, report.ShellWord(m.dir.Path(superseded)))
	if err := m.dir.setAside(name, "damaged"); err != nil {
		return err
	}
	return m.dir.write(name, &record{Key: r.Key, Remake: true})
}

// mendShared checks a piece of shared work, and the variants of it that cells have made.
// Reading all of it is slow, so that is done only if a cell is going to use it or if its files have been touched.
func (m *mender) mendShared(t *Task) error {
	for _, name := range m.dir.variantsOf(t) {
		if !m.dir.IsDone(name, t.Key) {
			continue
		}
		cause := m.damageOfShared(name, m.needed[t.Name])
		if cause == "" {
			continue
		}
		m.remade[t.Name], m.needed[t.Name] = true, true
		err := m.withRecord(name, t.Key, func(r *record) error { return m.restart(name, r, cause) })
		if err != nil {
			return err
		}
	}
	if m.needed[t.Name] {
		m.needed[t.After] = true
	}
	return nil
}

// damageOfShared returns "" if it finds none.
func (m *mender) damageOfShared(name string, needed bool) string {
	r := m.dir.recordOf(name)
	if damaged := m.dir.damagedResults(name, &r, thoroughly); len(damaged) > 0 {
		return damageTo(damaged)
	}
	if !needed && !m.dir.touchedSinceDone(name) {
		return ""
	}
	if err := verify(m.dir.Path(name)); err != nil {
		return strings.Join(strings.Fields(err.Error()), " ")
	}
	return ""
}

// release frees a task that comes after damaged work. It may have failed for that reason, or taken the damage over by a hard link.
func (m *mender) release(t *Task) error {
	for _, name := range m.dir.variantsOf(t) {
		if r := m.dir.recordOf(name); r.State == Done || r.State == "" {
			continue
		}
		err := m.withRecord(name, t.Key, func(r *record) error {
			switch {
			case r.State == Done || r.Rejected:
				return nil
			case m.dir.holdsDamagedRun(name):
				return m.restart(name, r, "its copy of the shared work is damaged")
			default:
				return m.dir.retry(name)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// variantsOf lists a task's name, and those under which cells have done the same shared work for other GPUs.
func (d Dir) variantsOf(t *Task) []string {
	names := []string{t.Name}
	if t.IsCell() {
		return names
	}
	entries, _ := os.ReadDir(d.Path(Shared)) // there need be none
	for _, entry := range entries {
		if name := path.Join(Shared, entry.Name()); strings.HasPrefix(name, t.Name+"+") {
			names = append(names, name)
		}
	}
	return names
}

// touchedSinceDone reports whether anything in a task's directory has been written, added or removed since its record was.
func (d Dir) touchedSinceDone(name string) bool {
	root, done := d.Path(name), modified(d.Path(name, recordFile))
	// The directory itself changed when the record was renamed into it.
	if !rundir.IsRun(root) || modified(d.Path(name, rundir.Journal)).IsZero() {
		return true
	}
	touched := false
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		touched = touched || path != root && modified(path).After(done)
		return err
	})
	return touched || err != nil
}

func (d Dir) holdsDamagedRun(name string) bool {
	return rundir.IsRun(d.Path(name)) && verify(d.Path(name)) != nil
}

// verify reads all of a run, as `warpsim verify` does.
func verify(dir string) error {
	_, err := run.Verify(dir)
	return err
}
