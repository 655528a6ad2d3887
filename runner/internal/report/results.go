package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// Ending is how a run ended, according to its stats.json.
type Ending struct {
	Format     int                 `json:"format"`
	GPU        string              `json:"gpu"`
	Complete   bool                `json:"complete"`
	Status     int                 `json:"exit_status"`
	Fault      string              `json:"fault"`
	Difference *command.Difference `json:"first_difference"`
	Host       Host                `json:"host"`
	Total      struct {
		ThreadInsts int64 `json:"thread_insts"`
	} `json:"total"`

	Written time.Time `json:"-"`
	// summary is the file, with or without its launches.
	summary []byte
}

// Failure says what went wrong, or is "".
func (e *Ending) Failure() string {
	if e.Fault == "" && e.Status != 0 {
		return fmt.Sprintf("it ended with status %d", e.Status)
	}
	return e.Fault
}

// ReadEnding reads stats.json, at a cost that does not grow with the number of launches.
func ReadEnding(dir string) (*Ending, error) {
	path, e := filepath.Join(dir, rundir.Stats), &Ending{}
	info, err := os.Stat(path)
	if err != nil {
		return nil, input.Errorf("%s has no statistics yet: %w", dir, err)
	}
	e.Written = info.ModTime()
	err = checkpoint.ReadFile(checkpoint.OS(), path, func(r *io.SectionReader) (err error) {
		if e.summary, err = withoutKernels(r); err != nil {
			return err
		}
		return json.Unmarshal(e.summary, e)
	})
	switch {
	case e.Format > statsFormat:
		return nil, input.Errorf("%s was %w; upgrade to read it", path, checkpoint.ErrNewerFormat)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return e, nil
}

// Decode reads more of the file than Ending has, though not its launches.
func Decode[T any](e *Ending, into *T) error { return json.Unmarshal(e.summary, into) }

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

// EachKernel decodes a run's launches one by one.
func EachKernel[T any](dir string, visit func(*T) error) error {
	path := filepath.Join(dir, rundir.Stats)
	return checkpoint.ReadFile(checkpoint.OS(), path, func(r *io.SectionReader) error {
		decoder := json.NewDecoder(r)
		decoder.UseNumber()
		damaged := func(err error) error { return fmt.Errorf("%s is damaged: %w", path, err) }
		for previous := json.Token(nil); ; {
			token, err := decoder.Token()
			if err != nil {
				return damaged(err)
			}
			if previous == "kernels" && token == json.Delim('[') {
				break
			}
			previous = token
		}
		for decoder.More() {
			kernel := new(T)
			if err := decoder.Decode(kernel); err != nil {
				return damaged(err)
			}
			if err := visit(kernel); err != nil {
				return err
			}
		}
		return nil
	})
}

var coreClock = regexp.MustCompile(`(?m)^\[core\]\n(?:[^[].*\n)*?clock_mhz = (.*)`)

// ClockMHz is that of a run's cores, or 0 if it is not known. Parsing all of the config would take longer than all else in a report.
func ClockMHz(dir string) float64 {
	text, _ := os.ReadFile(filepath.Join(dir, rundir.GPU))
	match := coreClock.FindSubmatch(text)
	if match == nil {
		return 0
	}
	mhz, _ := strconv.ParseFloat(string(match[1]), 64)
	return mhz
}
