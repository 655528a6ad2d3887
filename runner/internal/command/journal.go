package command

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/sim/codec"
)

// Append writes a record to a journal, which is a sequence of CBOR maps.
func Append(journal io.Writer, r *Record) error {
	// The keys stay in the order of the fields. A resume must write the same bytes as
	// the release that began the run, or it would cut off what later checkpoints need.
	data, err := cbor.Marshal(r)
	if err == nil {
		_, err = journal.Write(data)
	}
	return err
}

// Reader reads a journal.
type Reader struct {
	name    string
	decoder *cbor.Decoder
}

// NewReader reads records from r; name is for messages.
func NewReader(name string, r io.Reader) *Reader {
	return &Reader{name, codec.NewDecoder(bufio.NewReader(r))}
}

// ErrJournalEnds says that a journal stops before the workload's End.
var ErrJournalEnds = errors.New("the journal ends here")

// Next returns the next record.
func (r *Reader) Next() (*Record, error) {
	record := &Record{}
	switch err := r.decoder.Decode(record); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%s: %w", r.name, ErrJournalEnds)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", r.name, err)
	case !record.Command.wellFormed():
		return nil, fmt.Errorf("%s is damaged: a %s command is malformed", r.name, record.Command.Op)
	}
	return record, nil
}

// Recording is a Source that repeats a journal.
type Recording struct {
	Journal *Reader
	// Difference is the first reply that was not the recorded one, or nil.
	Difference *Difference
}

// Difference is a reply that the recorded program did not get, and might have acted on.
type Difference struct {
	Command int64  `json:"command"` // from 1
	What    string `json:"what"`
}

// Drive repeats every command. The status is 0 whatever the program's was, since the program does not run.
func (r *Recording) Drive(d Device) (int, error) {
	for number := int64(1); ; number++ {
		record, err := r.Journal.Next()
		if err != nil || record.Command.Op == End {
			return 0, err
		}
		if record.Command.Op == HostTime {
			record.Command.Nanoseconds = record.Reply.Nanoseconds
		}
		reply, err := d.Do(&record.Command)
		if err != nil {
			return 0, err
		}
		if r.Difference == nil && !sameReply(reply, record.Reply) {
			r.Difference = &Difference{number, record.Command.String()}
			d.Warn(fmt.Sprintf("command %d, %s, got another reply than when it was recorded. %s"+
				"The program might have gone on differently; this run repeats what it did then.", number, &record.Command, sentence(reply.Message)))
		}
	}
}

func sentence(message string) string {
	if message == "" {
		return ""
	}
	return "Now: " + message + ". "
}
