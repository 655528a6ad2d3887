package command

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// A resume from an early checkpoint writes the journal again, and later checkpoints hold only if it has the same bytes.
func TestTheReleasesJournalsAreWrittenAgainByteForByte(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("../../testdata/releases/*/runs/*/journal.cbor")
	if len(paths) == 0 {
		t.Fatalf("there are no journals: %v", err)
	}
	for _, path := range paths {
		released, err := os.ReadFile(path)
		reader := NewReader(path, bytes.NewReader(released))
		var again bytes.Buffer
		for err == nil {
			var record *Record
			if record, err = reader.Next(); err == nil {
				err = Append(&again, record)
			}
		}
		if !errors.Is(err, ErrJournalEnds) || !bytes.Equal(again.Bytes(), released) {
			t.Errorf("%s comes out differently (%v); a new key of a record must be omitempty", path, err)
		}
	}
}
