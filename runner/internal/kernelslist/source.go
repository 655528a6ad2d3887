package kernelslist

import (
	"errors"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// Drive is command.Source.
func (l *List) Drive(d command.Device) (status int, err error) {
	streams := map[uint64]int{0: 0}
	for _, step := range l.Steps {
		c := &command.Command{Op: command.TracedCopy, Address: step.Address, Size: step.Size}
		if step.File != nil {
			c, err = launchOf(step.File, streams)
		}
		if err != nil {
			return 0, Unusable{err}
		}
		reply, err := d.Do(c)
		if err != nil {
			return 0, err
		}
		if reply.Refusal != "" {
			return 0, input.Errorf("%s", reply.Message)
		}
	}
	return 0, nil
}

// Unusable is the error of a trace that cannot be opened. All that came before it has been simulated, or can still be.
type Unusable struct{ Cause error }

func (u Unusable) Error() string { return u.Cause.Error() }

// Unwrap says whether the trace is to blame, and not the disk that it is packed on.
func (u Unusable) Unwrap() error {
	if errors.Is(u.Cause, sim.ErrBadSASS) {
		return input.Bad(u.Cause)
	}
	return u.Cause
}

// launchOf numbers the streams in the order in which they are met.
func launchOf(file *sim.SASSFile, streams map[uint64]int) (*command.Command, error) {
	f, err := reopen(file)
	if err != nil {
		return nil, err
	}
	defer f.close()
	h, err := f.header()
	if err != nil {
		return nil, err
	}
	if _, met := streams[h.Stream]; !met {
		streams[h.Stream] = len(streams)
	}
	// A trace has no events, and does not say which streams wait for the default one. Accel-Sim takes it that none does.
	h.Launch.Stream = sim.Stream{ID: streams[h.Stream], NonBlocking: h.Stream != 0}
	h.Launch.SASS = file
	return &command.Command{Op: command.Launch, Launch: &h.Launch}, nil
}
