package files

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/sim/codec"
)

// The contents of a ledger's directory.
const (
	historyFile = "history.cbor"
	copiesDir   = "before"
	asideDir    = "set-aside"
	overlayDir  = "root"
)

// change says that a path is about to be changed. One without a path marks the orderly end of an attempt.
type change struct {
	Path string `cbor:"path,omitempty"`
	// Original is set the first time: it is what was there before the run.
	Original *Entry `cbor:"original,omitempty"`
	// Left is set at the orderly end of an attempt, and is how the program has left the file.
	Left *Entry `cbor:"left,omitempty"`
	// Copy is where, within the ledger's directory, the file has been kept as it was.
	Copy string `cbor:"copy,omitempty"`
}

type checkedChange struct {
	_      struct{} `cbor:",toarray"`
	CRC    uint32
	Change []byte
}

// history is the append-only file of changes. Its time of modification is the last at which the program is known to have
// been running, which is how a resume after SIGKILL tells the program's last writes from somebody else's.
type history struct {
	dir     string
	changes []change
	length  int64
	file    *os.File // once something has been added

	lastAlive time.Time // of earlier attempts
	beating   atomic.Bool
	closed    chan struct{}
}

const heartbeat = time.Second

func readHistory(dir string) (*history, error) {
	h := &history{dir: dir, closed: make(chan struct{})}
	file, err := os.Open(filepath.Join(dir, historyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := h.decode(file); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", file.Name(), err)
	}
	h.lastAlive = info.ModTime()
	if len(h.changes) > 0 && h.changes[len(h.changes)-1].Path != "" {
		h.lastAlive = h.lastAlive.Add(2 * heartbeat)
	}
	return h, nil
}

// decode accepts a last change that is cut off, since the program was not let through to make that.
func (h *history) decode(r io.Reader) error {
	for decoder := codec.NewDecoder(r); ; h.length = int64(decoder.NumBytesRead()) {
		var checked checkedChange
		var c change
		switch err := decoder.Decode(&checked); {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil
		case err != nil:
			return err
		case crc32.ChecksumIEEE(checked.Change) != checked.CRC:
			return errors.New("a change does not match its checksum")
		}
		if err := codec.Unmarshal(checked.Change, &c); err != nil {
			return err
		}
		if c.Path != "" && !filepath.IsAbs(c.Path) || c.Copy != "" && !filepath.IsLocal(c.Copy) {
			return errors.New("a change has a bad path")
		}
		h.changes = append(h.changes, c)
	}
}

func (h *history) open() (err error) {
	if h.file != nil {
		return nil
	}
	if err := os.MkdirAll(h.dir, 0o777); err != nil {
		return err
	}
	h.file, err = os.OpenFile(filepath.Join(h.dir, historyFile), os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	go h.beat(h.file.Name())
	return errors.Join(h.file.Truncate(h.length), disk.OS().SyncDir(h.dir), disk.OS().SyncDir(filepath.Dir(h.dir)))
}

func (h *history) beat(path string) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-h.closed:
			return
		case <-ticker.C:
			if h.beating.Load() {
				_ = unix.Utimes(path, nil) // a missed beat can only lead to a refusal
			}
		}
	}
}

// add makes some changes durable.
func (h *history) add(changes ...change) error {
	if err := h.open(); err != nil {
		return err
	}
	var encoded []byte
	for _, c := range changes {
		inner, innerErr := codec.Marshal(c)
		outer, outerErr := codec.Marshal(checkedChange{CRC: crc32.ChecksumIEEE(inner), Change: inner})
		if err := errors.Join(innerErr, outerErr); err != nil {
			return err
		}
		encoded = append(encoded, outer...)
	}
	if _, err := h.file.WriteAt(encoded, h.length); err != nil {
		return err
	}
	h.changes, h.length = append(h.changes, changes...), h.length+int64(len(encoded))
	h.beating.Store(true)
	return h.file.Sync()
}

func (h *history) close(last []change) error {
	close(h.closed)
	if h.file == nil {
		return nil
	}
	return errors.Join(h.add(append(last, change{})...), h.file.Close())
}
