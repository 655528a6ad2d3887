package text

import (
	"bytes"
	"errors"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// The forms in which the tracer writes addresses. The last two are those of bulk copies.
const (
	listedForm = iota
	stridedForm
	differencesForm
	bulkListedForm
	bulkDifferencesForm
)

// access is the addresses that an instruction last had. Its next ones often differ only in the first, and are then not parsed again.
type access struct {
	first   uint64
	pattern pack.Pattern
	// lowest and highest bound the addresses, less the first.
	lowest, highest int64
	value           int64

	// rest is the text after the first address, with its line feed. It is empty if that alone does not tell the others.
	rest        []byte
	form, lanes int
}

var errNoImmediate = errors.New("the line lacks an address, or its immediate")

// readAccess reads the rest of the line of an instruction that has addresses.
func (p *parser) readAccess(f *fields, s *spelling) {
	a, lanes := &s.access, bits.OnesCount32(s.mask)
	form := int(f.count("0, 1 or 2, for the form of the addresses", differencesForm))
	if form != listedForm || lanes > 0 {
		a.first = f.hex("an address", 64)
	}
	if len(a.rest) > 0 && a.form == form && a.lanes == lanes && bytes.HasPrefix(f.text[f.at:], a.rest) {
		f.at += len(a.rest) - 1
		return
	}
	start := f.at
	if form == stridedForm {
		a.setStride(f.decimal("a stride"), lanes)
	} else {
		a.setDifferences(readDifferences(f, form, a.first, p.differences[:max(lanes-1, 0)]))
	}
	t := readTail(f, p.header.layout)
	// A list that is one short would otherwise take the immediate for its last.
	if f.err == nil && t.count == 0 && form != stridedForm && p.header.version >= 5 {
		f.err = errNoImmediate
	}
	a.value = pack.NoValue
	if s.valuePlace > 0 && t.hasValues && lanes > 0 {
		a.value = readValue(f, s.valuePlace, bits.TrailingZeros32(s.mask))
	}
	f.rest()
	a.rest, a.form, a.lanes = a.rest[:0], form, lanes
	if form != listedForm && !t.hasValues && f.err == nil {
		a.rest = append(a.rest, f.text[start:f.at+1]...)
	}
}

func readDifferences(f *fields, form int, address uint64, into []int64) []int64 {
	for i := range into {
		if form == differencesForm {
			into[i] = f.decimal("a difference for each active lane but the first")
			continue
		}
		next := f.hex("an address for each active lane", 64)
		into[i], address = int64(next-address), next
	}
	return into
}

func (a *access) setStride(stride int64, lanes int) {
	a.pattern.SetStride(stride)
	last := stride * int64(lanes-1)
	a.lowest, a.highest = min(last, 0), max(last, 0)
}

func (a *access) setDifferences(differences []int64) {
	a.pattern.Set(differences)
	var offset, lowest, highest int64
	for _, difference := range differences {
		offset += difference
		lowest, highest = min(lowest, offset), max(highest, offset)
	}
	a.lowest, a.highest = lowest, highest
}

// local returns the offsets in local memory that it covers, if it is of a space that can be that.
func (a *access) local(h *sass.Header, space program.Space) pack.Range {
	if space == program.Generic {
		space = h.SpaceOf(a.first)
	}
	if space != program.Local {
		return pack.Range{}
	}
	const widest = 32
	within := func(offset int64) uint64 {
		return uint64(min(max(int64(a.first%sass.WindowBytes)+offset, 0), sass.WindowBytes))
	}
	return pack.Range{Low: within(a.lowest), High: max(within(a.highest), within(a.lowest)) + widest}
}

// readValue returns a lane's value of one of a line's registers, counted from its first that is written.
// Each register has either one value for all lanes, or one for each.
func readValue(f *fields, place, lane int) (value int64) {
	for range place + 1 {
		count := int(f.count("1 or 32, for the number of a register's values", program.WarpSize))
		for i := range count {
			if read := f.hex("a register's value", 32); i == lane || count == 1 {
				value = int64(read)
			}
		}
	}
	return value
}

var errMulticast = errors.New("a copy goes to several blocks of a cluster, which warpsim cannot time from a trace")

// readBulkCopy reads the rest of the line of one, from its width on.
func (p *parser) readBulkCopy(f *fields) {
	const widest, mostBytes = 1 << 10, 1 << 24
	c := &p.bulkCopy
	width := uint64(max(f.count("the width of an element", widest), 1))
	c.Mbarrier, c.Sectors = f.hex("the address of an mbarrier", 64), c.Sectors[:0]
	if f.count("0 or 1, for whether it is a multicast", 1) == 1 {
		f.rest()
		f.err = errMulticast
	}
	c.Bytes = uint64(f.count("a number of bytes", mostBytes) + f.count("the number of bytes outside the tensor", mostBytes))
	add := func(address uint64) {
		for offset := uint64(0); offset < address%config.SectorBytes+width; offset += config.SectorBytes {
			sector := address&^(config.SectorBytes-1) + offset
			if last := len(c.Sectors) - 1; last < 0 || c.Sectors[last] != sector {
				c.Sectors = append(c.Sectors, sector)
			}
		}
	}
	const forms = "3 or 4, for the form of a bulk copy's addresses"
	start := f.at
	switch f.count(forms, bulkDifferencesForm) {
	case bulkListedForm:
		for left := f.count("a number of addresses", mostBytes); left > 0 && f.err == nil; left-- {
			add(f.hex("an address", 64))
		}
	case bulkDifferencesForm:
		address := f.hex("an address", 64)
		for left := f.count("a number of addresses", mostBytes); left > 0 && f.err == nil; left-- {
			add(address)
			if left > 1 {
				address += uint64(f.decimal("a difference"))
			}
		}
	default:
		f.at = start
		f.fail(forms)
	}
	readTail(f, p.header.layout)
	f.rest()
}
