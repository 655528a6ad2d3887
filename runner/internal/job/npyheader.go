package job

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
)

// NPYHeader starts a flat .npy file of so many bytes of a type.
func NPYHeader(typ string, bytes int64) ([]byte, error) {
	e, known := elementNamed(typ)
	switch {
	case !known:
		return nil, input.Errorf("%q is not a type%s", typ, input.Suggest(typ, elementNames()))
	case bytes%int64(e.Size) != 0:
		return nil, input.Errorf("%d bytes are not a whole number of %v", bytes, e)
	}
	return npyHeader(e, []int64{bytes / int64(e.Size)}), nil
}

// npyHeader is written here because the Go library for the format can only write an array that is whole in memory.
func npyHeader(e Element, shape []int64) []byte {
	const prefixBytes, alignment = 10, 64
	var dimensions strings.Builder
	for _, n := range shape {
		fmt.Fprintf(&dimensions, "%d, ", n)
	}
	text := fmt.Sprintf("{'descr': '<%c%d', 'fortran_order': False, 'shape': (%s), }", e.Kind, e.Size, strings.TrimSpace(dimensions.String()))
	text += strings.Repeat(" ", alignment-1-(prefixBytes+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(text))), text...)
}

// npyFields is what the header of a .npy file says.
type npyFields struct {
	descr   string
	fortran bool
	shape   []int64
	bytes   int64 // of all that comes before the data
}

// The header is a Python dictionary. The Go library takes only the order and spacing that numpy itself writes,
// and other programs write theirs differently.
var (
	npyDictionary = regexp.MustCompile(`(?s)^\s*\{.*\}[\s\x00]*$`)
	npyDescr      = npyEntry("descr", `u?(?:'([^']*)'|"([^"]*)"|(\[.*\]))`)
	npyOrder      = npyEntry("fortran_order", `(True|False)`)
	npyShape      = npyEntry("shape", `\(\s*((?:\d+[Ll]?\s*,\s*)*(?:\d+[Ll]?)?)\s*\)`)
	digits        = regexp.MustCompile(`\d+`)
)

func npyEntry(key, value string) *regexp.Regexp {
	return regexp.MustCompile(`[{,]\s*u?['"]` + key + `['"]\s*:\s*` + value + `\s*[,}]`)
}

// readNPYHeader reads a file from its start up to its data.
func readNPYHeader(file io.Reader) (npyFields, error) {
	const longestHeader = 1 << 20
	errCutOff := errors.New("it is cut off")
	var start [len(npyMagic) + 2]byte
	if _, err := io.ReadFull(file, start[:]); err != nil {
		return npyFields{}, errCutOff
	}
	version := start[len(npyMagic)]
	lengthBytes, known := map[byte]int{1: 2, 2: 4, 3: 4}[version]
	if !known {
		return npyFields{}, fmt.Errorf("its version is %d, and only 1 to 3 are known", version)
	}
	var length [4]byte
	if _, err := io.ReadFull(file, length[:lengthBytes]); err != nil {
		return npyFields{}, errCutOff
	}
	textBytes := binary.LittleEndian.Uint32(length[:])
	if textBytes > longestHeader {
		return npyFields{}, errors.New("it is longer than 1 MiB")
	}
	text := make([]byte, textBytes)
	if _, err := io.ReadFull(file, text); err != nil {
		return npyFields{}, errCutOff
	}
	fields, err := parseNPYDictionary(string(text))
	fields.bytes = int64(len(start) + lengthBytes + len(text))
	return fields, err
}

func parseNPYDictionary(text string) (npyFields, error) {
	descr, order, shape := npyDescr.FindStringSubmatch(text), npyOrder.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if !npyDictionary.MatchString(text) || descr == nil || order == nil || shape == nil {
		return npyFields{}, errors.New("it must be like {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4)}")
	}
	fields := npyFields{descr: strings.Join(descr[1:], ""), fortran: order[1] == "True", shape: []int64{}}
	for _, dimension := range digits.FindAllString(shape[1], -1) {
		n, err := strconv.ParseInt(dimension, 10, 64)
		if err != nil {
			return npyFields{}, errors.New("its shape is too large")
		}
		fields.shape = append(fields.shape, n)
	}
	return fields, nil
}

// npyTypes has numpy's other ways to name a plain type, as they are on 64-bit Linux.
var npyTypes = map[string]string{
	"?": "u1", "b1": "u1", "bool": "u1", "b": "i1", "B": "u1", "h": "i2", "H": "u2", "i": "i4", "I": "u4",
	"l": "i8", "L": "u8", "q": "i8", "Q": "u8", "e": "f2", "f": "f4", "d": "f8",
	"int8": "i1", "int16": "i2", "int32": "i4", "int64": "i8", "uint8": "u1", "uint16": "u2", "uint32": "u4", "uint64": "u8",
	"float16": "f2", "float32": "f4", "float64": "f8",
}

var npyCode = regexp.MustCompile(`^([uif])([1248])$`)

func npyElement(descr string) (Element, bool) {
	name := strings.TrimLeft(descr, "<>|=")
	code := npyCode.FindStringSubmatch(cmp.Or(npyTypes[name], name))
	if code == nil {
		return Element{}, false
	}
	return elementNamed(fmt.Sprint(code[1], 8*int(code[2][0]-'0')))
}
