package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
)

// NewestTracer is the last version of the tracer whose lines are known.
const NewestTracer = 6

// layout is what a kernel's header says of the lines of its instructions.
type layout struct {
	// version is the tracer's, and 0 if that is from before it said so.
	version  int
	hasLines bool
}

// repeatsBlock reports whether each line begins with the block's three coordinates and the warp's number.
func (l layout) repeatsBlock() bool { return l.version < 3 }

// namesBarriers reports whether a barrier's line has its number and its count of threads.
func (l layout) namesBarriers() bool { return l.version >= 6 }

// header is the start of a kernel's text.
type header struct {
	sass.Header
	layout
	// lines counts those that it has taken.
	lines int64
}

// ReadHeader reads the launch that a kernel's text is of. The name stands for the text in errors.
func ReadHeader(name string, text io.Reader) (sass.Header, error) {
	h, err := readHeader(name, bufio.NewReader(text))
	return h.Header, err
}

// readHeader stops before the first line that neither begins with a dash nor is blank or a comment.
func readHeader(name string, text *bufio.Reader) (h header, err error) {
	given := map[string]bool{}
	for !endsHeader(text) {
		h.lines++
		line, err := readLine(text)
		if err != nil {
			return h, &Error{name, h.lines, err}
		}
		setting, isSetting := strings.CutPrefix(strings.TrimSpace(line), "-")
		if !isSetting {
			continue
		}
		key, value, _ := strings.Cut(setting, "=")
		key = strings.Join(strings.Fields(key), " ")
		given[key] = true
		if err := h.set(key, strings.TrimSpace(value)); err != nil {
			return h, &Error{name, h.lines, fmt.Errorf("-%s: %w", key, err)}
		}
	}
	if _, err := text.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return h, &Error{name, h.lines + 1, err}
	}
	for _, key := range [...]string{"kernel name", "grid dim", "block dim", "shmem", "nregs"} {
		if !given[key] {
			return h, &Error{name, h.lines + 1, fmt.Errorf("the header has no line -%s, so this is not a kernel's trace, or it is cut short", key)}
		}
	}
	if err := h.Check(); err != nil {
		return h, &Error{name, h.lines, err}
	}
	return h, nil
}

func endsHeader(text *bufio.Reader) bool {
	const enough = 64
	start, _ := text.Peek(enough) // the caller looks for a failure
	if len(start) == 0 {
		return true
	}
	line, _, _ := bytes.Cut(start, []byte("\n"))
	line = bytes.TrimSpace(line)
	return len(line) > 0 && line[0] != '-' && (line[0] != '#' || bytes.HasPrefix(line, []byte(beginBlock)))
}

func readLine(text *bufio.Reader) (string, error) {
	var line []byte
	for len(line) <= mostLineBytes {
		part, isPrefix, err := text.ReadLine()
		line = append(line, part...)
		if !isPrefix {
			return string(line), err
		}
	}
	return "", errLongLine
}

// set takes in a line of the header. Those that change nothing here, such as the version of NVBit, are passed over.
func (h *header) set(key, value string) (err error) {
	switch key {
	case "kernel name":
		h.Symbol = value
	case "grid dim":
		h.Grid, err = parseTriple(strings.Trim(value, "()"))
	case "block dim":
		h.Block, err = parseTriple(strings.Trim(value, "()"))
	case "shmem":
		h.SharedBytes, err = strconv.Atoi(value)
	case "nregs":
		h.Registers, err = strconv.Atoi(value)
	case "cuda stream id":
		h.Stream, err = parseStream(value)
	case "shmem base_addr":
		h.SharedBase, err = strconv.ParseUint(strings.TrimPrefix(value, "0x"), 16, 64)
	case "local mem base_addr":
		h.LocalBase, err = strconv.ParseUint(strings.TrimPrefix(value, "0x"), 16, 64)
	case "enable lineinfo":
		h.hasLines, err = strconv.ParseBool(value)
	case "accelsim tracer version":
		major, _, _ := strings.Cut(value, ".")
		h.version, err = strconv.Atoi(major)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s is not a value that the tracer writes here", quote([]byte(value)))
	case h.version > NewestTracer:
		return fmt.Errorf("version %d is newer than %d, the last that warpsim reads", h.version, NewestTracer)
	}
	return h.checkSoFar()
}

// checkSoFar finds a bad value on its own line.
func (h *header) checkSoFar() error {
	trial := h.Header
	for _, size := range [...]*[3]uint32{&trial.Grid, &trial.Block} {
		if *size == [3]uint32{} {
			*size = [3]uint32{1, 1, 1}
		}
	}
	return trial.Check()
}

// parseStream reads the address of a stream. Early tracers wrote only its low half, with a sign.
func parseStream(text string) (uint64, error) {
	if signed, err := strconv.ParseInt(text, 10, 64); err == nil {
		return uint64(signed), nil
	}
	return strconv.ParseUint(text, 10, 64)
}

var errNoTriple = errors.New("expected three whole numbers with commas between")

func parseTriple(text string) (triple [3]uint32, err error) {
	for i := range triple {
		field, rest, more := strings.Cut(text, ",")
		value, err := strconv.ParseUint(strings.TrimSpace(field), 10, 32)
		if err != nil || more != (i < len(triple)-1) {
			return triple, errNoTriple
		}
		triple[i], text = uint32(value), rest
	}
	return triple, nil
}
