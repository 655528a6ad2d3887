package run

import (
	"fmt"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// catchUp is the part of a resume in which the source, started again from its
// beginning, is answered from the journal and nothing is simulated.
type catchUp struct {
	journal     *command.Reader
	done, total int64
	payload     []byte
}

func (c *catchUp) active() bool { return c.done < c.total }

func (s *session) answerFromJournal(c *command.Command) (command.Reply, error) {
	if err := s.Idle(); err != nil {
		return command.Reply{}, err
	}
	record, err := s.catchUp.journal.Next()
	if err != nil {
		return command.Reply{}, err
	}
	s.catchUp.done++
	if !c.Repeats(&record.Command) {
		return command.Reply{}, s.diverged(fmt.Sprintf("was %s, and is now %s", &record.Command, c), c.String() == record.Command.String())
	}
	switch same, err := s.samePayload(c, record.Command.Data); {
	case err != nil:
		return command.Reply{}, err
	case !same:
		return command.Reply{}, s.diverged(fmt.Sprintf("is %s, with other data than before", &record.Command), false)
	}
	if !record.Reply.Fits(c) {
		return command.Reply{}, fmt.Errorf("%s is damaged: the reply to call %d has the wrong size", s.path(rundir.Journal), s.catchUp.done)
	}
	if data := record.Reply.Data; data != nil && c.Bytes != nil {
		_, err = s.store.Get(*data, c.Bytes[:0])
	}
	for i, part := range record.Reply.Parts {
		if err == nil && c.Bytes != nil && !c.Knows(i, &part) {
			_, err = s.store.Get(part, c.Bytes[i*sim.ChunkSize:][:0])
		}
	}
	return record.Reply, err
}

func (s *session) samePayload(c *command.Command, earlier *checkpoint.Data) (same bool, err error) {
	if earlier == nil || c.Data != nil {
		return c.Data.Equal(earlier), nil
	}
	if now := checkpoint.Describe(c.Bytes); now.Equal(earlier) {
		return true, nil
	}
	s.catchUp.payload, err = s.store.Get(*earlier, s.catchUp.payload[:0])
	return err == nil && command.SameButForHostAddresses(c.Bytes, s.catchUp.payload), err
}

func (s *session) diverged(how string, inArguments bool) error {
	if inArguments {
		how += ", with other arguments"
	}
	return fmt.Errorf("%w, so it cannot be resumed: call %d %s.\n"+
		"If it or its inputs have changed, put them back. If it differs from run to run, record it once with "+
		"`warpsim run --mode functional --out DIR -- PROGRAM`, and simulate that with `warpsim run DIR`", command.ErrDiverged, s.catchUp.done, how)
}
