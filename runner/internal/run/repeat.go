package run

import (
	"bytes"
	"fmt"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
)

type kernelID struct {
	module int
	symbol string
}

// checkRepeated refuses a call that is not the journal's, since going on would splice two different runs.
func (s *session) checkRepeated(now, before *command.Command) error {
	if !now.Repeats(before) {
		if now.String() == before.String() {
			return s.diverged(fmt.Sprintf("is %s, with other arguments than before", now))
		}
		return s.diverged(fmt.Sprintf("was %s, and is now %s", before, now))
	}
	if now.Launch != nil && !bytes.Equal(now.Launch.Params, before.Launch.Params) {
		return s.checkArguments(now, before)
	}
	likeness, err := s.compareData(now, before.Data)
	switch {
	case err != nil:
		return err
	case likeness == command.Different:
		return s.diverged(fmt.Sprintf("is %s, with other data than before", before))
	case likeness != command.Same:
		s.doubt("data", fmt.Sprintf("is %s, whose data differs from before in what look like host addresses", before))
	}
	return nil
}

func (s *session) checkArguments(now, before *command.Command) error {
	kernel := kernelID{now.Launch.Module, now.Launch.Symbol}
	likeness, offset, err := s.compareArguments(kernel, now.Launch.Params, before.Launch.Params)
	if err != nil || likeness == command.Same {
		return err
	}
	differs := fmt.Sprintf("is %s, whose arguments differ from before at byte %d", now, offset)
	switch likeness {
	case command.MovedAddresses:
		s.doubt("address "+kernel.symbol, differs+", in what looks like a host address")
	case command.PerhapsDifferent:
		s.doubt("struct "+kernel.symbol, differs+"; the kernel copies or indexes that struct, so its padding cannot be told from its fields")
	default:
		return s.diverged(differs + ", which the kernel reads")
	}
	return nil
}

// compareArguments asks what the kernel reads in any launch, and only if that does not settle it, what it read in this one.
func (s *session) compareArguments(kernel kernelID, now, before []byte) (likeness command.Likeness, offset int, err error) {
	known := s.catchUp.paramUses
	if known[kernel] == nil {
		// The restored device has every module that the journal has loaded so far.
		known[kernel], err = s.device.ParamUses(kernel.module, kernel.symbol)
		if err != nil {
			return 0, 0, err
		}
	}
	likeness, offset = command.CompareParams(now, before, known[kernel])
	if likeness != command.Different {
		return likeness, offset, nil
	}
	uses, err := s.device.ParamUsesGiven(kernel.module, kernel.symbol, before)
	likeness, offset = command.CompareParams(now, before, uses)
	return likeness, offset, err
}

func (s *session) compareData(c *command.Command, earlier *checkpoint.Data) (likeness command.Likeness, err error) {
	if earlier == nil || c.Data != nil {
		if c.Data.Equal(earlier) {
			return command.Same, nil
		}
		return command.Different, nil
	}
	if now := checkpoint.Describe(c.Bytes); now.Equal(earlier) {
		return command.Same, nil
	}
	s.catchUp.payload, err = s.store.Get(*earlier, s.catchUp.payload[:0])
	return command.CompareData(c.Bytes, s.catchUp.payload), err
}

// doubt warns, once for each subject, of a difference that may or may not matter.
func (s *session) doubt(subject, how string) {
	if !s.catchUp.doubted[subject] {
		s.catchUp.doubted[subject] = true
		s.Warn(fmt.Sprintf("call %d %s. That is harmless if the program and its inputs are as they were; if they have changed, "+
			"the results will mix two different runs.", s.catchUp.done, how))
	}
}

func (s *session) diverged(how string) error {
	return fmt.Errorf("%w, so it cannot be resumed: call %d %s.\n"+
		"If it or its inputs have changed, put them back. If it differs from run to run, record it once with "+
		"`warpsim run --mode functional --out DIR -- PROGRAM`, and simulate that with `warpsim run DIR`", command.ErrDiverged, s.catchUp.done, how)
}
