package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/sim/codec"
)

// family says how long the blobs of a pack are needed.
type family string

const (
	// permanent blobs belong to the recording, and are never removed.
	permanent family = "recording"
	// transient blobs are memory chunks, which go when no checkpoint needs them.
	transient family = "memory"
	// forReplay blobs take a program from its last snapshot to a later checkpoint, and go when no checkpoint needs that.
	forReplay family = "replay"
	// superseded is the pack of those that was being written when a snapshot was taken. It goes once the snapshot is safe.
	superseded family = "superseded"
)

const packSuffix, temporarySuffix = ".pack", ".tmp"

// entry locates a blob in its pack. It is deflated if it takes fewer bytes than its size.
type entry struct {
	_      struct{} `cbor:",toarray"`
	Hash   hash
	Offset int64
	Stored int64
	Size   int64
}

// pack is a file of blobs, then the CBOR list of their entries, then that list's length in 8 bytes.
// It gets its name once it is complete and durable, and never changes afterwards.
type pack struct {
	path    string
	family  family
	entries []entry

	open      disk.File // while it is being written
	end       int64
	writeBack writeBack
}

func readPack(files disk.FS, path string) (*pack, error) {
	prefix, _, _ := strings.Cut(filepath.Base(path), "-")
	p := &pack{path: path, family: family(prefix)}
	return p, disk.ReadFile(files, path, func(r *io.SectionReader) error {
		var trailer [8]byte
		if _, err := r.ReadAt(trailer[:], r.Size()-8); err != nil {
			return err
		}
		length := binary.LittleEndian.Uint64(trailer[:])
		if length > uint64(r.Size()-8) {
			return errors.New("its index is cut off")
		}
		index := make([]byte, length)
		p.end = r.Size() - 8 - int64(length)
		if _, err := r.ReadAt(index, p.end); err != nil {
			return err
		}
		if filepath.Base(path) != packName(p.family, index) {
			return errors.New("its index does not match its name")
		}
		return codec.Unmarshal(index, &p.entries)
	})
}

func packName(f family, index []byte) string {
	return fmt.Sprintf("%s-%s%s", f, short(hashOf(index)), packSuffix)
}

// createPack starts a writer's nth pack. Before its first, it clears away what a crash has left.
func createPack(files disk.FS, dir string, f family, nth int) (*pack, error) {
	p := &pack{path: filepath.Join(dir, fmt.Sprint(f, "-", nth, temporarySuffix)), family: f}
	err := files.MkdirAll(dir)
	if err == nil && nth == 0 {
		err = removeTemporaries(files, dir)
	}
	if err == nil {
		p.open, err = files.OpenFile(p.path, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
	}
	return p, err
}

func removeTemporaries(files disk.FS, dir string) error {
	names, err := files.List(dir)
	for _, name := range names {
		if strings.HasSuffix(name, temporarySuffix) {
			err = errors.Join(err, files.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}

func (p *pack) add(name hash, stored []byte, size int) (entry, error) {
	e := entry{Hash: name, Offset: p.end, Stored: int64(len(stored)), Size: int64(size)}
	if _, err := p.open.WriteAt(stored, p.end); err != nil {
		return e, err
	}
	p.entries, p.end = append(p.entries, e), p.end+e.Stored
	if p.family != transient { // a program waits for its copies, and not for a checkpoint
		p.writeBack.follow(p.open, p.end)
	}
	return e, nil
}

// writeIndex completes the file, and returns its name. If it fails, the pack is still open and whole.
func (p *pack) writeIndex() (string, error) {
	index, err := codec.Marshal(p.entries)
	if err != nil {
		return "", err
	}
	name := filepath.Join(filepath.Dir(p.path), packName(p.family, index))
	index = binary.LittleEndian.AppendUint64(index, uint64(len(index)))
	if _, err := p.open.WriteAt(index, p.end); err != nil {
		return "", err
	}
	return name, p.open.Truncate(p.end + int64(len(index))) // a failed write may have left more
}

// read fills into with a blob, and checks it.
func (p *pack) read(files disk.FS, e entry, into []byte) error {
	err := disk.ReadFile(files, p.path, func(r *io.SectionReader) error {
		if e.Size != int64(len(into)) {
			return errors.New("it has the wrong size")
		}
		if e.Stored < e.Size {
			return inflate(io.NewSectionReader(r, e.Offset, e.Stored), into)
		}
		_, err := r.ReadAt(into, e.Offset)
		return err
	})
	if err == nil && hashOf(into) != e.Hash {
		err = errors.New("its bytes do not match its hash")
	}
	if err != nil {
		return fmt.Errorf("%s: blob %s: %w", p.path, short(e.Hash), err)
	}
	return nil
}
