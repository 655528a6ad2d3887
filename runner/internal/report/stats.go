// Package report shows a run to people and to their scripts.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/sample"
	"github.com/warpsim/warpsim/sim"
)

// statsFormat is the version of stats.json. Adding a key does not change it.
const statsFormat = 1

// Stats is what stats.json holds. The finished launches stay on disk, however many they are.
type Stats struct {
	GPU      string `json:"-"`
	Complete bool   `json:"-"`
	// Finished reads what AppendKernel wrote.
	Finished func() io.Reader  `json:"-"`
	InFlight []sim.KernelStats `json:"-"`

	sim.Totals
	Estimate     *sample.Estimate    `json:"estimate,omitempty"`
	EndedEarly   bool                `json:"ended_after_regions,omitempty"`
	MemoryDigest string              `json:"memory_digest"`
	Status       *int                `json:"exit_status,omitempty"`
	Fault        string              `json:"fault,omitempty"`
	Difference   *command.Difference `json:"first_difference,omitempty"`
	Unsupported  []string            `json:"unsupported_calls,omitempty"`
	Host         Host                `json:"host"`
}

// Host is the part of the statistics that may differ between two runs of the same thing.
type Host struct {
	WallSeconds    float64 `json:"wall_seconds"`
	SimSeconds     float64 `json:"sim_seconds"`
	ResumedAtInsts int64   `json:"resumed_at_insts"`
	Build          string  `json:"build"`
	Threads        int     `json:"threads"`
	// A sampled run took SampleSeconds over all its processes, ProfileSeconds of that for the profile. FullRunSeconds is an estimate.
	SampleSeconds  float64 `json:"sample_seconds,omitempty"`
	ProfileSeconds float64 `json:"profile_seconds,omitempty"`
	FullRunSeconds float64 `json:"full_run_seconds,omitempty"`
}

// AppendKernel writes a launch's statistics as a line of JSON.
func AppendKernel(log io.Writer, k *sim.KernelStats) error {
	encoder := json.NewEncoder(log)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(k)
}

// eachKernel visits the line of every launch, by ID. Launches finish in nearly that order, so few are ever held back.
func (s *Stats) eachKernel(visit func(line []byte) error) error {
	var inFlight bytes.Buffer
	for i := range s.InFlight {
		if err := AppendKernel(&inFlight, &s.InFlight[i]); err != nil {
			return err
		}
	}
	early, next := map[int][]byte{}, 1
	for lines := bufio.NewReader(io.MultiReader(&inFlight, s.Finished())); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		var id int
		if err == nil {
			_, err = fmt.Sscanf(string(line[:min(len(line), 32)]), `{"id":%d`, &id)
		}
		for early[id] = bytes.TrimSpace(line); err == nil && early[next] != nil; next++ {
			err = visit(early[next])
			delete(early, next)
		}
		if err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(early)) {
		if err := visit(early[id]); err != nil {
			return err
		}
	}
	return nil
}

// WriteJSON writes stats.json, with each launch on a line of its own.
func (s *Stats) WriteJSON(to io.Writer) error {
	gpu, err := json.Marshal(s.GPU)
	if err != nil {
		return err
	}
	var rest bytes.Buffer
	encoder := json.NewEncoder(&rest)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(s); err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for Flush.
	w := bufio.NewWriterSize(to, 1<<20)
	fmt.Fprintf(w, "{\n \"format\": %d,\n \"gpu\": %s,\n \"complete\": %t,\n \"kernels\": [", statsFormat, gpu, s.Complete)
	separator := "\n  "
	err = s.eachKernel(func(line []byte) error {
		_, err := fmt.Fprintf(w, "%s%s", separator, line)
		separator = ",\n  "
		return err
	})
	fmt.Fprintf(w, "\n ],%s", rest.Bytes()[1:])
	return errors.Join(err, w.Flush())
}
