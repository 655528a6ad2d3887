package text

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
)

// assembler puts the pieces of the chunks together into warps and blocks, and checks that nothing is missing.
type assembler struct {
	name   string
	header *header
	out    *pack.Writer
	// lines counts those before the next chunk.
	lines int64
	// firstLines has, by ID, where each instruction first is.
	firstLines map[pack.ID]int64
	// successors has those that the parsers cannot see, from one page to the next.
	successors successors

	// expected is the next piece. In place of a warpName, the block may end.
	expected pieceKind
	blocks   int64
	// warpsSeen has a bit for each warp of the present block so far.
	warpsSeen uint32
	warp      int
	// The present warp has length instructions, of which left are to come, and last is the latest.
	length, left int64
	last         pack.ID
}

func newAssembler(name string, h *header, out *pack.Writer) *assembler {
	return &assembler{name: name, header: h, out: out, lines: h.lines, firstLines: map[pack.ID]int64{}}
}

func (a *assembler) take(c *chunk) error {
	for i := range c.pieces {
		p := &c.pieces[i]
		if err := a.takePiece(p); err != nil {
			return &Error{a.name, a.lines + p.line, err}
		}
	}
	a.lines += c.lines
	if c.failure != nil {
		return &Error{a.name, a.lines + 1, c.failure}
	}
	return a.out.Err()
}

var errUngrouped = errors.New("these instructions are not grouped into thread blocks; run Accel-Sim's post-traces-processing on the kernelslist, and give warpsim the kernelslist.g")

func (a *assembler) takePiece(p *piece) error {
	switch {
	case a.expected == blockStart && a.blocks == 0 && p.kind != blockStart && p.kind != blockName:
		return errUngrouped
	case p.kind == fault:
		return p.cause
	case p.kind == firstSight:
		if id := pack.ID(p.number); a.firstLines[id] == 0 {
			a.firstLines[id] = a.lines + p.line
		}
		return nil
	case p.kind == blockEnd && a.expected == warpName:
		return a.endBlock()
	case p.kind == instructions && a.expected == warpName && a.warpsSeen != 0:
		return a.tooLong()
	case p.kind != a.expected:
		return a.unexpected()
	}
	a.expected++
	switch p.kind {
	case blockStart:
		return a.beginBlock()
	case blockName:
		return a.checkCoordinates(p.coordinates)
	case warpName:
		return a.nameWarp(p.number)
	case warpLength:
		a.length, a.left = p.number, p.number
		a.out.BeginWarp(a.warp, a.length)
	default:
		if p.page.Count.Warps > a.left {
			p.line += a.left
			return a.tooLong()
		}
		a.addPage(&p.page)
	}
	a.expected = instructions
	if a.left == 0 {
		a.expected = warpName
	}
	return nil
}

func (a *assembler) tooLong() error {
	return fmt.Errorf("warp %d has more than the %d instructions that it declares", a.warp, a.length)
}

// unexpected says what is missing.
func (a *assembler) unexpected() error {
	if a.expected == instructions {
		return fmt.Errorf("warp %d has only %d of the %d instructions that it declares", a.warp, a.length-a.left, a.length)
	}
	lines := [...]string{blockStart: beginBlock, blockName: "thread block = X,Y,Z", warpName: "warp = N, or " + endBlock, warpLength: "insts = N"}
	return fmt.Errorf("expected %s", lines[a.expected])
}

func (a *assembler) beginBlock() error {
	if a.blocks == a.header.Blocks() {
		return fmt.Errorf("there are more thread blocks than the %d of the grid", a.blocks)
	}
	a.warpsSeen = 0
	return nil
}

func (a *assembler) checkCoordinates(block [3]uint32) error {
	for axis, size := range a.header.Grid {
		if block[axis] >= size {
			return fmt.Errorf("the thread block %v is outside the grid %v", block, a.header.Grid)
		}
	}
	return nil
}

func (a *assembler) nameWarp(warp int64) error {
	switch {
	case warp >= int64(a.header.Warps()):
		return fmt.Errorf("a block of %d threads has no warp %d", a.header.Threads(), warp)
	case a.warpsSeen>>warp&1 != 0:
		return fmt.Errorf("the block has had warp %d already", warp)
	}
	a.warp = int(warp)
	a.warpsSeen |= 1 << warp
	return nil
}

func (a *assembler) addPage(page *pack.Page) {
	if a.left < a.length {
		a.successors.note(a.last, page.First)
	}
	a.last = page.Last
	a.left -= page.Count.Warps
	if a.left == 0 {
		a.successors.note(a.last, pack.Various)
	}
	a.out.AddPage(page, a.left == 0)
}

func (a *assembler) endBlock() error {
	if missing := bits.TrailingZeros32(^a.warpsSeen); missing < a.header.Warps() {
		return fmt.Errorf("the block ends without its warp %d", missing)
	}
	a.out.EndBlock()
	a.blocks++
	a.expected = blockStart
	return nil
}

// finish follows the last chunk. It completes the contents, and ends the file with them.
func (a *assembler) finish(c *pack.Contents) error {
	if a.blocks < a.header.Blocks() {
		cause := fmt.Errorf("the file is cut short: it ends after %d of its %d thread blocks", a.blocks, a.header.Blocks())
		if a.expected == instructions {
			cause = fmt.Errorf("%w, and in the next, %w", cause, a.unexpected())
		}
		return &Error{a.name, a.lines, cause}
	}
	for id := range c.Entries {
		c.Entries[id].Next, c.Entries[id].Line = a.successors[id], a.firstLines[pack.ID(id)]
	}
	return a.out.Close(c)
}
