package text

import (
	"bytes"
	"fmt"
	"math/bits"
	"strings"
	"sync"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// catalogue gives each of a kernel's instructions its ID. The parsers share it.
type catalogue struct {
	mutex   sync.Mutex
	ids     map[string]pack.ID
	entries []pack.Entry
}

var errTooManyInstructions = fmt.Errorf("the kernel has more than the limit of %d different instructions", pack.MostInstructions)

func (c *catalogue) idOf(in *sass.Instruction) pack.ID {
	key := fmt.Sprint(*in)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	id, listed := c.ids[key]
	if !listed {
		id = pack.ID(len(c.entries))
		c.ids[key] = id
		c.entries = append(c.entries, pack.Entry{Instruction: *in})
	}
	return id
}

// spelling is the start of a line that has been parsed, as far as that is the same each time but for the mask.
//
// Nearly every line repeats an earlier one, and follows the line that it followed then.
// So it is first compared with that one, and only what differs is parsed.
type spelling struct {
	// text has the mask that was last seen, from maskAt up to maskEnd.
	text            []byte
	maskAt, maskEnd int
	mask            uint32
	rest            lineRest
	// isMarker says that the line stands for no instruction of the program, so that no thread counts as executing it.
	isMarker bool
	// hasValue says that the line's value is wanted, which is that of the register at valuePlace unless that is 0.
	hasValue   bool
	valuePlace int
	access     access
	// space is program.Local or program.Generic for an access that may be of local memory.
	space program.Space

	id       pack.ID
	executed pack.Count
	// next is the line that last came after it, and other the last different one.
	next, other *spelling
}

// lineRest is what a line has after its spelling.
type lineRest uint8

const (
	nothingMore lineRest = iota
	addressesAndTail
	bulkCopy
	unusedValues
)

// parser turns chunks into pieces, on one thread.
type parser struct {
	header    *header
	catalogue *catalogue
	// spellings are by their text without the mask, and byPC has the last that was used at each.
	spellings  map[string]*spelling
	byPC       map[uint64]*spelling
	successors successors
	local      pack.Range
	clustered  bool

	chunk *chunk
	page  pack.PageBuilder
	// pageLine is that of the page's first instruction.
	pageLine int64
	// last is the spelling of the last instruction, even if that was another warp's.
	last        *spelling
	differences [program.WarpSize]int64
	bulkCopy    pack.BulkCopy
}

func newParser(h *header, c *catalogue) *parser {
	return &parser{header: h, catalogue: c, spellings: map[string]*spelling{}, byPC: map[uint64]*spelling{}, last: &spelling{}}
}

// parse fills in a chunk's pieces. The last is a fault, if the chunk has one.
func (p *parser) parse(c *chunk) {
	p.chunk = c
	c.pieces, c.pages, c.lines = c.pieces[:0], c.pages[:0], 0
	f := &fields{text: c.text}
	for f.at < len(f.text) && f.err == nil {
		c.lines++
		p.parseLine(f)
		f.at++ // its line feed
	}
	p.endPage()
	if f.err != nil {
		c.pieces = append(c.pieces, piece{kind: fault, line: c.lines, cause: f.err})
	}
}

func (p *parser) parseLine(f *fields) {
	if first := f.peek(); hexDigits[first] == noDigit || first == 'c' && bytes.HasPrefix(f.text[f.at:], []byte("cluster")) {
		p.parseStructure(f)
		return
	}
	if p.header.repeatsBlock() {
		for range 4 {
			f.count("the block and the warp, as this version of the tracer writes them", anyCount)
		}
		f.peek()
	}
	s := p.last.next
	if s == nil || !s.repeatsAt(f) {
		s = p.recognise(f)
	}
	if f.err != nil {
		return
	}
	switch s.rest {
	case addressesAndTail:
		p.readAccess(f, s)
	case bulkCopy:
		p.readBulkCopy(f)
	case unusedValues:
		f.rest()
	case nothingMore:
		f.at--
	}
	if f.err == nil {
		p.add(s)
	}
}

// repeatsAt passes the spelling if the line begins with it, mask and all.
func (s *spelling) repeatsAt(f *fields) bool {
	if !bytes.HasPrefix(f.text[f.at:], s.text) {
		return false
	}
	f.at += len(s.text)
	return true
}

// fitsAt passes the spelling if the line begins with it, given where the line's own mask lies. It then takes that mask.
func (s *spelling) fitsAt(f *fields, start, maskAt int, mask uint32) bool {
	if s == nil || !bytes.Equal(f.text[start:maskAt], s.text[:s.maskAt]) || !bytes.HasPrefix(f.text[f.at:], s.text[s.maskEnd:]) {
		return false
	}
	if f.at-maskAt == s.maskEnd-s.maskAt {
		copy(s.text[s.maskAt:], f.text[maskAt:f.at])
	} else {
		s.text = bytes.Clone(f.text[start : f.at+len(s.text)-s.maskEnd])
		s.maskEnd = f.at - start
	}
	s.mask = mask
	f.at = start + len(s.text)
	return true
}

// recognise finds or makes the spelling of a line that is not just as expected, and passes it.
func (p *parser) recognise(f *fields) *spelling {
	start := f.at
	var in sass.Instruction
	mask, maskAt := readPlace(f, p.header.layout, &in)
	if f.err != nil {
		return nil
	}
	for _, likely := range [...]*spelling{p.last.next, p.last.other} {
		if likely.fitsAt(f, start, maskAt, mask) {
			return likely
		}
	}
	if likely := p.byPC[in.PC]; likely.fitsAt(f, start, maskAt, mask) {
		return likely
	}

	maskEnd := f.at
	rest := p.readSpelling(f, &in)
	if f.err != nil {
		return nil
	}
	key := string(f.text[start:maskAt]) + string(f.text[maskEnd:f.at])
	s := p.spellings[key]
	if s == nil {
		s = &spelling{maskAt: maskAt - start, rest: rest, space: spaceOf(&in), id: p.catalogue.idOf(&in)}
		s.isMarker = strings.HasPrefix(in.Opcode, "REPLAY_")
		s.hasValue = in.HasValue
		if in.HasValue && len(in.Reads) > 1 { // the first that it reads holds the address
			s.valuePlace = len(in.Writes) + 1
		}
		p.spellings[key] = s
		p.chunk.pieces = append(p.chunk.pieces, piece{kind: firstSight, line: p.chunk.lines, number: int64(s.id)})
	}
	if s.id >= pack.MostInstructions || len(p.spellings) > pack.MostInstructions {
		f.err = errTooManyInstructions
	}
	s.text, s.maskEnd, s.mask = append(s.text[:0], f.text[start:f.at]...), maskEnd-start, mask
	p.byPC[in.PC] = s
	return s
}

// readSpelling goes on from a line's mask. It takes the byte after the last field too, so that no longer field can pass for that.
func (p *parser) readSpelling(f *fields, in *sass.Instruction) (rest lineRest) {
	readOperation(f, in)
	switch {
	case in.HasAddresses:
		rest = addressesAndTail
	case in.IsBulkCopy:
		rest = bulkCopy
	default:
		t := readTail(f, p.header.layout)
		readValues := takeImmediates(f, p.header.layout, t, in)
		if t.hasValues || readValues {
			rest = unusedValues
		}
	}
	switch {
	case f.text[f.at] != '\n':
	case in.HasOperands():
		f.fail("the addresses")
	default:
		rest = nothingMore
	}
	if f.err == nil {
		f.at++
	}
	return rest
}

// spaceOf tells the accesses that may be of local memory by their opcodes.
func spaceOf(in *sass.Instruction) program.Space {
	switch in.Name() {
	case "LDL", "STL":
		return program.Local
	case "LDG", "STG", "LDS", "STS", "LDSM", "LDGSTS", "LDC":
		return program.Global
	default:
		return program.Generic
	}
}

// add puts the line that has been parsed on the page.
func (p *parser) add(s *spelling) {
	if p.page.Full() {
		p.endPage()
	}
	if p.page.Empty() {
		p.pageLine = p.chunk.lines
	} else {
		p.successors.note(p.last.id, s.id)
	}
	if last := p.last; last.next != s {
		last.next, last.other = s, last.next
	}
	p.last = s
	mask := s.mask
	if s.isMarker {
		mask = 0
	}
	s.executed.Add(pack.Count{Warps: 1, Threads: int64(bits.OnesCount32(mask))})
	p.page.Add(s.id, mask)
	if s.rest != nothingMore && mask != 0 {
		p.addOperands(s)
	}
}

func (p *parser) addOperands(s *spelling) {
	switch a := &s.access; s.rest {
	case addressesAndTail:
		p.page.AddAddresses(a.first, &a.pattern)
		p.local.Cover(a.local(&p.header.Header, s.space))
		if s.hasValue {
			p.page.AddValue(a.value)
		}
	case bulkCopy:
		p.page.AddBulkCopy(&p.bulkCopy)
	default:
	}
}

func (p *parser) endPage() {
	if p.page.Empty() {
		return
	}
	c := p.chunk
	var page pack.Page
	page, c.pages = p.page.Finish(c.pages)
	c.pieces = append(c.pieces, piece{kind: instructions, line: p.pageLine, page: page})
}

// report adds what the parser has learnt of the whole kernel.
func (p *parser) report(c *pack.Contents, all *successors) {
	for _, s := range p.spellings {
		c.Entries[s.id].Executed.Add(s.executed)
	}
	all.merge(p.successors)
	c.Local.Cover(p.local)
	c.Clustered = c.Clustered || p.clustered
}

// successors has, by ID, the instruction that has always come next, pack.Various, or unseen.
type successors []pack.ID

const unseen pack.ID = -2

func (s *successors) note(id, next pack.ID) {
	if int(id) < len(*s) && (*s)[id] == next {
		return
	}
	for len(*s) <= int(id) {
		*s = append(*s, unseen)
	}
	if (*s)[id] != unseen {
		next = pack.Various
	}
	(*s)[id] = next
}

func (s *successors) merge(other successors) {
	for id, next := range other {
		if next != unseen {
			s.note(pack.ID(id), next)
		}
	}
}
