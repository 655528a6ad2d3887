package sim

import (
	"errors"
	"io"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/text"
)

// ErrBadSASS is matched by the errors that a trace of SASS causes: it is damaged, has changed, or has what the GPU cannot time.
var ErrBadSASS = errors.New("bad trace")

// sassError makes an error match ErrBadSASS without changing what it says.
type sassError struct{ error }

func (e sassError) Unwrap() []error { return []error{e.error, ErrBadSASS} }

func badSASS(err error) error {
	if err == nil {
		return nil
	}
	return sassError{err}
}

// SASSHeader is what a kernel's trace says of its launch.
type SASSHeader struct {
	_ struct{}
	// Launch lacks its Stream and its SASS.
	Launch Launch
	// Stream is the address that the traced program had for it, or 0 for the default one.
	Stream uint64
}

func headerOf(h *sass.Header) SASSHeader {
	return SASSHeader{Stream: h.Stream, Launch: Launch{
		Symbol: h.Symbol, Grid: h.Grid, Block: h.Block, DynamicShared: h.SharedBytes, Registers: max(h.Registers, 1), RegistersFrom: "trace",
	}}
}

// ReadSASSHeader reads the start of a kernel's trace, as Accel-Sim's tracer writes it. The name stands for it in messages.
func ReadSASSHeader(name string, trace io.Reader) (SASSHeader, error) {
	h, err := text.ReadHeader(name, trace)
	return headerOf(&h), badSASS(err)
}

// PackOptions are the choices in PackSASS.
type PackOptions struct {
	_ struct{}
	// Threads bounds the host threads that parse.
	Threads int
	// Compresses makes the result several times smaller, which is worth its time for one that is to be kept.
	Compresses bool
}

// PackSASS reads all of such a trace, and writes it in the compact form that a device replays (docs/traces.md).
func PackSASS(name string, trace io.Reader, out io.Writer, o PackOptions) error {
	err := text.Pack(name, trace, out, text.Options{Threads: o.Threads, Compresses: o.Compresses})
	if errors.As(err, new(*text.Error)) {
		return badSASS(err)
	}
	return err
}

// IsPackedSASS reports whether a file that starts with some bytes, at least 8, has that form.
func IsPackedSASS(start []byte) bool { return pack.IsPacked(start) }

// PackedSASS is a packed trace that is open. Several devices may replay it at once.
type PackedSASS struct{ file *pack.File }

// OpenPackedSASS reads the index of a packed trace of some size. The rest is read as it is replayed.
func OpenPackedSASS(name string, data io.ReaderAt, size int64) (*PackedSASS, error) {
	file, err := pack.Open(name, data, size)
	if err != nil {
		return nil, badSASS(err)
	}
	return &PackedSASS{file}, nil
}

// Header returns that of the trace.
func (p *PackedSASS) Header() SASSHeader { return headerOf(&p.file.Header) }
