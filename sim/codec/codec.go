// Package codec is warpsim's one setting of CBOR, for checkpoints, journals and the other files of a run.
// It is exported only because every top-level package needs it.
package codec

import (
	"io"

	"github.com/fxamacker/cbor/v2"
)

// Keys are sorted, so that equal values give equal bytes.
var encoding = must(cbor.EncOptions{Sort: cbor.SortBytewiseLexical, TextMarshaler: cbor.TextMarshalerTextString}.EncMode())

// Data is checked to be well formed before anything is allocated, so no claimed length can exceed the file's.
// The names of buffers and kernels need not be UTF-8.
var decoding = must(cbor.DecOptions{
	MaxArrayElements: 1 << 27,
	MaxMapPairs:      1 << 27,
	MaxNestedLevels:  256,
	TextUnmarshaler:  cbor.TextUnmarshalerTextString,
	UTF8:             cbor.UTF8DecodeInvalid,
}.DecMode())

func must[Mode any](mode Mode, err error) Mode {
	if err != nil {
		panic(err)
	}
	return mode
}

// Raw is an encoded value.
type Raw = cbor.RawMessage

// Marshal encodes a value.
func Marshal[T any](value T) ([]byte, error) { return encoding.Marshal(value) }

// Unmarshal decodes in place: whatever the data does not mention keeps its value.
func Unmarshal[T any](data []byte, into *T) error { return decoding.Unmarshal(data, into) }

// NewDecoder reads a sequence of values.
func NewDecoder(r io.Reader) *cbor.Decoder { return decoding.NewDecoder(r) }
