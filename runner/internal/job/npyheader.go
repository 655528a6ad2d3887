package job

import (
	"encoding/binary"
	"fmt"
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

// npyHeader is written here because the library can only write an array that is whole in memory.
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
