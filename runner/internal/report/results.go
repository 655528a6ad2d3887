package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// Ending is how a run ended, according to its stats.json.
type Ending struct {
	GPU      string `json:"gpu"`
	Complete bool   `json:"complete"`
	Status   int    `json:"exit_status"`
	Fault    string `json:"fault"`
	Host     Host   `json:"host"`
	Total    struct {
		ThreadInsts int64 `json:"thread_insts"`
	} `json:"total"`
}

// Failure says what went wrong, or is "".
func (e *Ending) Failure() string {
	if e.Fault == "" && e.Status != 0 {
		return fmt.Sprintf("it ended with status %d", e.Status)
	}
	return e.Fault
}

// ReadEnding reads that much of a run's stats.json.
func ReadEnding(dir string) (*Ending, error) {
	e := &Ending{}
	return e, ReadSummary(dir, e)
}

// ReadSummary decodes stats.json without its launches, at a cost that does not grow with their number.
func ReadSummary[T any](dir string, into *T) error {
	path := filepath.Join(dir, rundir.Stats)
	err := disk.ReadFile(disk.OS(), path, func(r *io.SectionReader) error {
		text, err := withoutKernels(r)
		if err != nil {
			return err
		}
		var format int
		if _, err := fmt.Sscanf(string(text[:min(len(text), 32)]), "{\n \"format\": %d", &format); err == nil && format > statsFormat {
			return checkpoint.ErrNewerFormat
		}
		return numberDecoder(bytes.NewReader(text)).Decode(into)
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return input.Errorf("%s has no statistics yet; they are written when it stops", dir)
	case errors.Is(err, checkpoint.ErrNewerFormat):
		return input.Errorf("%s was %w; upgrade to read it", path, err)
	case err != nil:
		return fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return nil
}

// numberDecoder keeps numbers as they are written, since a float would round the large ones.
func numberDecoder(r io.Reader) *json.Decoder {
	decoder := json.NewDecoder(r)
	decoder.UseNumber()
	return decoder
}

// withoutKernels relies on the layout that WriteJSON gives the file. Any other is read whole.
func withoutKernels(r *io.SectionReader) ([]byte, error) {
	const opening, closing = "\n \"kernels\": [", "\n ],\n \"total\""
	read := func(from, to int64) ([]byte, error) {
		text := make([]byte, to-from)
		_, err := io.ReadFull(io.NewSectionReader(r, from, to-from), text)
		return text, err
	}
	head, err := read(0, min(r.Size(), 4<<10))
	start := bytes.Index(head, []byte(opening))
	for size := int64(32 << 10); err == nil; size *= 8 {
		var tail []byte
		tail, err = read(max(r.Size()-size, 0), r.Size())
		if end := bytes.LastIndex(tail, []byte(closing)); start >= 0 && end >= 0 {
			return append(head[:start+len(opening)], tail[end:]...), err
		}
		if size >= r.Size() {
			return tail, err
		}
	}
	return nil, err
}

// clockMHz is that of a run's cores, or 0 if it is not known. Parsing all of the config would take longer than all else in a report.
func clockMHz(dir string) (mhz float64) {
	text, _ := os.ReadFile(filepath.Join(dir, rundir.GPU))
	_, core, _ := bytes.Cut(text, []byte("[core]\n"))
	_, value, _ := bytes.Cut(core, []byte("\nclock_mhz = "))
	_, _ = fmt.Fscan(bytes.NewReader(value), &mhz)
	return mhz
}
