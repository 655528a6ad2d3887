package batch

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// result is a file that a task was run for, as it was when the task was done.
type result struct {
	Size int64  `json:"size"`
	Hash string `json:"hash"`
}

// hashFile returns so many bytes of a file's hash, in hexadecimal.
func hashFile(path string, length int) (string, error) {
	hash := blake3.New()
	err := disk.ReadFile(disk.OS(), path, func(r *io.SectionReader) error {
		_, err := io.CopyBuffer(hash, r, make([]byte, min(r.Size()+1, 1<<20)))
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)[:length]), err
}

const resultHashBytes = 8

// resultsIn describes the statistics, the config and the saved buffers of a run, by their paths within it.
func resultsIn(dir string) (map[string]result, error) {
	names := []string{rundir.Stats, rundir.GPU}
	outputs, _ := os.ReadDir(filepath.Join(dir, rundir.Outputs)) // there need be none
	for _, output := range outputs {
		names = append(names, filepath.Join(rundir.Outputs, output.Name()))
	}
	results := map[string]result{}
	for _, name := range names {
		info, err := os.Stat(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // a fast-forward that was killed at its last checkpoint has no statistics
		}
		if err != nil {
			return nil, err
		}
		hash, err := hashFile(filepath.Join(dir, name), resultHashBytes)
		if err != nil {
			return nil, err
		}
		results[name] = result{info.Size(), hash}
	}
	return results, nil
}

// scrutiny is how closely results are checked.
type scrutiny int

const (
	notAtAll scrutiny = iota
	// quickly trusts a large file that has its old size, and has not been written since the task's record.
	quickly
	thoroughly
)

// damagedResults lists the files of a task that is done which are missing or have changed.
func (d Dir) damagedResults(name string, r *record, how scrutiny) []string {
	if len(r.Results) == 0 {
		return d.unreadableResults(name)
	}
	const large = 1 << 20
	var damaged []string
	for _, file := range slices.Sorted(maps.Keys(r.Results)) {
		want, path := r.Results[file], d.Path(name, file)
		info, err := os.Stat(path)
		intact := err == nil && info.Size() == want.Size
		trusted := intact && how == quickly && want.Size > large && !info.ModTime().After(modified(d.Path(name, recordFile)))
		if intact && !trusted {
			hash, err := hashFile(path, resultHashBytes)
			intact = err == nil && hash == want.Hash
		}
		if !intact {
			damaged = append(damaged, file)
		}
	}
	return damaged
}

// unreadableResults is for the first release's records, which have no hashes.
func (d Dir) unreadableResults(name string) []string {
	var unreadable []string
	if modified(d.Path(name, rundir.GPU)).IsZero() {
		unreadable = append(unreadable, rundir.GPU)
	}
	ending, err := report.ReadEnding(d.Path(name))
	if err != nil || ending.GPU == "" {
		unreadable = append(unreadable, rundir.Stats)
	}
	return unreadable
}

func damageTo(files []string) string {
	if len(files) > 1 {
		return fmt.Sprintf("%s and %d more of its results are missing or damaged", files[0], len(files)-1)
	}
	return files[0] + " is missing or damaged"
}
