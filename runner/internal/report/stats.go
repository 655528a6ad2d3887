// Package report shows a run to people and to their scripts.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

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
	// Finished reads what AppendLaunch wrote.
	Finished func() io.Reader  `json:"-"`
	InFlight []sim.KernelStats `json:"-"`
	// RestateOn, if not nil, is the GPU whose occupancy to give for launches that were profiled on another.
	RestateOn *sim.Config `json:"-"`

	sim.Totals
	Estimate     *sample.Estimate    `json:"estimate,omitempty"`
	EndedEarly   bool                `json:"ended_after_regions,omitempty"`
	MemoryDigest string              `json:"memory_digest,omitempty"`
	Status       *int                `json:"exit_status,omitempty"`
	Fault        string              `json:"fault,omitempty"`
	Difference   *command.Difference `json:"first_difference,omitempty"`
	Unsupported  []string            `json:"unsupported_calls,omitempty"`
	StandIns     *StandIns           `json:"stand_ins,omitempty"` // WriteJSON works it out
	Processes    []Process           `json:"processes,omitempty"` // the others, if there are several
	Extensions   []Extension         `json:"extensions,omitempty"`
	// KernelsFile, if it is set, is the log within the run directory that has the finished launches instead.
	KernelsFile string `json:"kernels_file,omitempty"`
	Host        Host   `json:"host"`
}

// Extension is a mechanism from outside warpsim that a run has used.
type Extension struct {
	sim.Extension
	// Module is PATH@VERSION, and Build a hash of the executable. FirstBuild is that of the one that began the run, if it was another.
	Module     string `json:"module"`
	Build      string `json:"build"`
	FirstBuild string `json:"first_build,omitempty"`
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

// WriteJSON writes stats.json, with each launch on a line of its own.
func (s *Stats) WriteJSON(to io.Writer) error {
	gpu, err := json.Marshal(s.GPU)
	if err != nil {
		return err
	}
	s.StandIns = s.standIns()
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
	listed := *s
	if s.KernelsFile != "" {
		listed.Finished = func() io.Reader { return bytes.NewReader(nil) }
	}
	err = listed.linesByID(func(line []byte) error {
		_, err := fmt.Fprintf(w, "%s%s", separator, line)
		separator = ",\n  "
		return err
	})
	fmt.Fprintf(w, "\n ],%s", rest.Bytes()[1:])
	return errors.Join(err, w.Flush())
}
