package sample

import (
	"errors"
	"io"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// replay is a device that is given the profile's commands.
type replay struct {
	command.Executor
	place
	journal *command.Reader
	waiting *command.Command  // the next, once it has been read
	saves   *checkpoint.Store // nil until it has been saved
}

// place is where a replay stands in the journal.
type place struct {
	// Commands are complete. CommandsAt of them lie before the byte JournalAt.
	Commands   int64 `cbor:"commands"`
	CommandsAt int64 `cbor:"commands_at"`
	JournalAt  int64 `cbor:"journal_at"`
	// Checkpoint is the number of its latest save.
	Checkpoint int `cbor:"checkpoint"`
}

// startReplay restores the latest of the profile's checkpoints that is early enough.
func (b *Bench) startReplay(journal *io.SectionReader, o sim.Options, earlyEnough func(Start) bool) (r *replay, err error) {
	var latest Start
	for _, s := range b.Starts {
		if earlyEnough(s) && s.ThreadInsts > latest.ThreadInsts {
			latest = s
		}
	}
	r = &replay{Executor: command.Executor{GPU: b.GPU, Store: b.Store}}
	if latest.Number == 0 {
		r.Device, err = sim.New(b.GPU, o)
	} else {
		err = r.restoreFromProfile(latest.Number, o)
	}
	if err != nil {
		return nil, err
	}
	return r, r.seek(b.Journal, journal)
}

func (r *replay) restoreFromProfile(number int, o sim.Options) error {
	c, err := r.Store.Load(number)
	if err != nil {
		return err
	}
	r.place = place{Commands: c.Commands, CommandsAt: c.Commands, JournalAt: c.Logs[rundir.Journal].Bytes}
	r.Device, err = sim.Restore(r.GPU, o, c.Device)
	return err
}

// resumeReplay restores one that was saved in a directory.
func (b *Bench) resumeReplay(journal *io.SectionReader, o sim.Options, dir string, at place) (*replay, error) {
	saves, err := checkpoint.OpenOn(b.Files, dir)
	if err != nil {
		return nil, err
	}
	r := &replay{Executor: command.Executor{GPU: b.GPU, Store: b.Store}, place: at, saves: saves}
	c, err := saves.Load(at.Checkpoint)
	if err == nil {
		r.Device, err = saves.Restore(c, b.GPU, o)
	}
	if err == nil {
		err = r.seek(b.Journal, journal)
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

func (r *replay) seek(name string, journal *io.SectionReader) error {
	r.journal = command.NewReader(name, io.NewSectionReader(journal, r.JournalAt, journal.Size()-r.JournalAt))
	for range r.Commands - r.CommandsAt {
		if _, err := r.journal.Next(); err != nil {
			return err
		}
	}
	return nil
}

var errEnded = errors.New("the recording ended before it: when it is timed, the work depends on the order of blocks or on the clock")

// feed carries out the next command, unless that has to wait. It reports whether it did.
func (r *replay) feed() (bool, error) {
	if r.waiting == nil {
		record, err := r.journal.Next()
		if err != nil {
			return false, err
		}
		r.waiting = &record.Command
	}
	c := r.waiting
	switch {
	case !r.Ready(c):
		return false, nil
	case c.Op == command.End:
		return false, errEnded
	}
	r.waiting = nil
	r.Commands++
	return true, r.Repeat(c)
}

// advance runs the device for a moment. It reports whether that is at one of the points, and the last launch that has just ended.
func (r *replay) advance(points ...sim.Point) (reached bool, ended int, err error) {
	at, err := r.Device.Advance(points)
	for _, k := range r.Device.TakeFinished() {
		ended = max(ended, k.ID)
	}
	r.Device.TakeOutput()
	return len(at) > 0, ended, err
}

func (r *replay) save(b *Bench, dir string, threads int) (err error) {
	if r.saves == nil {
		r.saves, err = checkpoint.OpenOn(b.Files, dir)
		if err != nil {
			return err
		}
	}
	snapshot, err := r.Device.Snapshot()
	if err != nil {
		return err
	}
	r.Checkpoint, err = r.saves.Save(checkpoint.Header{Reason: "a sample in progress"}, snapshot, checkpoint.SaveOptions{Threads: threads})
	return err
}

// close may be called on nil.
func (r *replay) close() (err error) {
	if r != nil && r.Device != nil {
		err = r.Device.Close()
	}
	if r != nil && r.saves != nil {
		err = errors.Join(err, r.saves.Close())
	}
	return err
}
