package run

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// Every checkpoint depends on the start of each log, so one bad byte there would cost them all. Each therefore
// puts what the logs have gained into the store as well, where it is compressed. A trace is too large for that.
func copiedLogs() []string { return []string{rundir.Journal, rundir.Kernels} }

// logCopies has the pieces of each log that is copied, in order.
type logCopies map[string][]checkpoint.Data

// extend returns the copies with the rest of some logs added.
func (c logCopies) extend(store *checkpoint.Store, logs map[string]*io.SectionReader) (logCopies, error) {
	extended, buffer := logCopies{}, make([]byte, sim.ChunkSize)
	for _, name := range copiedLogs() {
		pieces, log := slices.Clone(c[name]), logs[name]
		if !hasAll(store, pieces) {
			pieces = nil
		}
		for at := lengthOf(pieces); at < log.Size(); at += sim.ChunkSize {
			piece := buffer[:min(log.Size()-at, sim.ChunkSize)]
			if _, err := log.ReadAt(piece, at); err != nil {
				return nil, err
			}
			data, err := store.Put(piece)
			if err != nil {
				return nil, err
			}
			pieces = append(pieces, data)
		}
		extended[name] = pieces
	}
	return extended, nil
}

func lengthOf(pieces []checkpoint.Data) (length int64) {
	for _, piece := range pieces {
		length += int64(piece.Size)
	}
	return length
}

func hasAll(store *checkpoint.Store, list []checkpoint.Data) bool {
	return !slices.ContainsFunc(list, func(d checkpoint.Data) bool { return !store.Has(d) })
}

// hasCopy reports whether the store has all of a checkpoint's part of a log.
func hasCopy(store *checkpoint.Store, c *checkpoint.Checkpoint, name string) bool {
	return lengthOf(c.LogCopies[name]) == c.Logs[name].Bytes && hasAll(store, c.LogCopies[name])
}

// writeCopy writes out a checkpoint's part of a log, and checks it.
func writeCopy(to io.Writer, store *checkpoint.Store, c *checkpoint.Checkpoint, name string) (err error) {
	var sum rundir.Summer
	var buffer []byte
	for _, piece := range c.LogCopies[name] {
		if buffer, err = store.Get(piece, buffer[:0]); err != nil {
			return err
		}
		if _, err := io.MultiWriter(to, &sum).Write(buffer); err != nil {
			return err
		}
	}
	if sum.Extent != c.Logs[name] {
		return fmt.Errorf("%s is damaged, and so is the checkpoint's copy of it", name)
	}
	return nil
}

// mendLogs makes the session's logs start as they did at one of its checkpoints.
func (s *session) mendLogs(c *checkpoint.Checkpoint) error {
	for _, name := range copiedLogs() {
		damage := rundir.CheckLog(s.files, s.path(name), c.Logs[name])
		if damage == nil {
			continue
		}
		// An earlier checkpoint may still need what is there, so the copy is tried first.
		if err := writeCopy(io.Discard, s.store, c, name); err != nil {
			return errors.Join(damage, err)
		}
		file, err := s.files.OpenFile(s.path(name), os.O_WRONLY|os.O_CREATE)
		if err != nil {
			return err
		}
		if err := errors.Join(writeCopy(io.NewOffsetWriter(file, 0), s.store, c, name), file.Close()); err != nil {
			return err
		}
		s.Warn(fmt.Sprintf("%v; they have been put back from checkpoint %d's copy", damage, c.Number))
	}
	return nil
}
