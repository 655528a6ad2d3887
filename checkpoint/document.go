package checkpoint

import (
	"errors"
	"fmt"
	"io"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/sim/codec"
)

// Format is the version of the run directory's layout that this build writes.
const Format = 2

// ErrNewerFormat says that a file was written by a later warpsim.
var ErrNewerFormat = errors.New("written by a newer warpsim")

// envelope is the outside of every document, in this format and all later ones.
type envelope struct {
	Format int             `cbor:"format"`
	Hash   hash            `cbor:"hash"` // of the bytes of Body
	Body   cbor.RawMessage `cbor:"body"`
}

// WriteDocument writes a value as CBOR, with the format's version and a hash, as disk.WriteFile does.
func WriteDocument[T any](files disk.FS, name string, value T) error {
	body, err := codec.Marshal(value)
	if err != nil {
		return err
	}
	document, err := codec.Marshal(envelope{Format: Format, Hash: hashOf(body), Body: body})
	if err != nil {
		return err
	}
	return disk.WriteFile(files, name, func(w io.Writer) error {
		_, err := w.Write(document)
		return err
	})
}

// ReadDocument reads what WriteDocument wrote, or fails with ErrNewerFormat.
func ReadDocument[T any](files disk.FS, name string, into *T) error {
	return disk.ReadFile(files, name, func(r *io.SectionReader) error {
		data := make([]byte, r.Size())
		if _, err := io.ReadFull(r, data); err != nil {
			return err
		}
		var e envelope
		err := codec.Unmarshal(data, &e)
		switch {
		case e.Format > Format: // whatever else of it could be decoded
			return fmt.Errorf("%s was %w: its format is %d, and this build reads up to %d; upgrade to open it", name, ErrNewerFormat, e.Format, Format)
		case err != nil:
		case e.Format < 1 || hashOf(e.Body) != e.Hash:
			err = errors.New("its contents do not match its hash")
		default:
			err = codec.Unmarshal(e.Body, into)
		}
		if err != nil {
			return fmt.Errorf("%s is damaged: %w", name, err)
		}
		return nil
	})
}
