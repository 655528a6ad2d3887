package run

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"time"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/runner/internal/sample"
	"github.com/warpsim/warpsim/sim"
)

// profilerVersion rises when a profile comes to see something that samples are chosen by.
const profilerVersion = 1

// sampling is what a sampled run keeps once its profile, which is an ordinary functional run, has ended.
type sampling struct {
	// Profile is that run's stats.json, without its kernels.
	Profile []byte `cbor:"profile"`
	// Profiler is the profilerVersion that made it.
	Profiler int `cbor:"profiler,omitempty"`
	// Design means something only to the Method that made it, and Measured belongs to one Model of timing.
	Method   int                            `cbor:"method"`
	Design   sample.Design                  `cbor:"design"`
	Model    int                            `cbor:"model"`
	Measured map[string]*sample.Measurement `cbor:"measured"`
	// Seconds is the wall time that processes have spent so far, and ProfileSeconds the profile's part of it.
	Seconds        float64 `cbor:"seconds"`
	ProfileSeconds float64 `cbor:"profile_seconds"`
}

func newSampling(profile []byte, d sample.Design, profileTook time.Duration) *sampling {
	return &sampling{
		Profile: profile, Profiler: profilerVersion, Method: sample.Method, Design: d, Model: sim.ModelVersion(),
		Measured: map[string]*sample.Measurement{}, ProfileSeconds: profileTook.Seconds(),
	}
}

// readSampling returns nil if a run is not sampled, or has not got that far.
func readSampling(files disk.FS, dir string) (*sampling, error) {
	state := &sampling{}
	err := readDocument(files, filepath.Join(dir, rundir.Sampling), state)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // having none is no error
	}
	if state.Measured == nil {
		state.Measured = map[string]*sample.Measurement{}
	}
	maps.DeleteFunc(state.Measured, func(_ string, m *sample.Measurement) bool { return m == nil })
	return state, err
}

// samplingToResume returns nil if the profile has yet to end, or has to be ended again because it or the samples are damaged.
func (s *session) samplingToResume() (*sampling, error) {
	state, err := readSampling(s.files, s.dir)
	if errors.Is(err, checkpoint.ErrNewerFormat) || err == nil && (state == nil || s.checksums == nil) {
		return state, err
	}
	if err == nil {
		err = checkProducts(s.files, s.dir, s.checksums)
	}
	if err != nil {
		s.Warn(fmt.Sprintf("%v; the end of the profile is simulated again, and the samples are chosen again", err))
	}
	if err != nil || !s.checksums.Ended {
		state = nil
	}
	return state, nil
}

// dropObsolete forgets what another release chose or measured, since no interval would hold for a mix, and says what that was.
func (s *sampling) dropObsolete(gpu sample.Basis) (message string) {
	switch d := s.Design; {
	case s.Method != sample.Method:
		s.Design = sample.Design{Basis: gpu, Error: d.Error, Seed: d.Seed}
		message = fmt.Sprintf("the samples were chosen by version %d of the method and this is version %d, so they are chosen again", s.Method, sample.Method)
	case s.Model != sim.ModelVersion():
		message = fmt.Sprintf("the samples were timed by version %d of the timing model and this is version %d, so they are timed again", s.Model, sim.ModelVersion())
	default:
		return ""
	}
	s.Method, s.Model = sample.Method, sim.ModelVersion()
	clear(s.Measured)
	return message
}
