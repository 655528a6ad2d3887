package text

import (
	"bytes"
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
)

// The lines around a block.
const (
	beginBlock = "#BEGIN_TB"
	endBlock   = "#END_TB"
)

// piece is what a parser makes of a line, or of some lines of instructions.
type piece struct {
	kind pieceKind
	// line counts from the chunk's start.
	line        int64
	number      int64
	coordinates [3]uint32
	page        pack.Page
	cause       error
}

type pieceKind uint8

// The kinds, with the fields that they use. The first few are in the order in which a trace has them.
const (
	blockStart   pieceKind = iota
	blockName              // coordinates
	warpName               // number
	warpLength             // number
	instructions           // page
	blockEnd
	// firstSight says that its parser has not met the instruction with an ID, number, before.
	firstSight
	fault // cause
)

// parseStructure takes a line that is no instruction.
func (p *parser) parseStructure(f *fields) {
	line := f.rest()
	key, value, _ := bytes.Cut(line, []byte("="))
	next := piece{line: p.chunk.lines}
	switch key := string(bytes.TrimSpace(key)); {
	case key == beginBlock:
		next.kind = blockStart
	case key == endBlock:
		next.kind = blockEnd
	case key == "thread block":
		next.kind = blockName
		next.coordinates, f.err = parseTriple(string(value))
	case key == "warp" || key == "insts":
		next.kind = warpName
		if key == "insts" {
			next.kind = warpLength
		}
		next.number, f.err = parseCount(value)
	case len(line) == 0 || line[0] == '#' || key == "cluster id" || key == "cluster cta":
		return
	case key == "cluster rank":
		p.clustered = p.clustered || string(bytes.TrimSpace(value)) != "0"
		return
	default:
		f.err = fmt.Errorf("%s is neither an instruction nor a part of a thread block", quote(line))
	}
	if f.err == nil {
		p.endPage()
		p.chunk.pieces = append(p.chunk.pieces, next)
	}
}

func parseCount(text []byte) (count int64, err error) {
	const mostDigits = 15
	text = bytes.TrimSpace(text)
	for _, c := range text {
		if !isDigit(c) {
			count = -1
			break
		}
		count = 10*count + int64(c-'0')
	}
	if len(text) == 0 || len(text) > mostDigits || count < 0 {
		return 0, fmt.Errorf("expected a whole number, and found %s", quote(text))
	}
	return count, nil
}
