package sm

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// mostUntranslated is how many requests may wait for translations before the SM takes no more.
const mostUntranslated = 256

// mmu stands between an SM's caches and its port, if the GPU translates addresses. It holds back the requests for a page
// that the SM's translator lacks, until the shared level has answered or the page table has been walked.
type mmu struct {
	Misses []pageMiss // by the number in their requests' tags
	Held   int

	port       Port
	translator model.Translator
	pageShift  int
	// homeStep is the distance between two addresses that sends them to different partitions.
	homeStep uint64
	request  wire.Request
}

// pageMiss is a page that is being translated, or a free entry if nothing is Waiting.
type pageMiss struct {
	_       struct{} `cbor:",toarray"`
	Page    uint64
	Waiting []wire.Request
	// Entries are those of the page table that are still to be read.
	Entries []uint64
}

// newMMU returns nil if the GPU has no scheme of translation.
func newMMU(site *mechanism.Site, g *config.GPU, port Port) *mmu {
	translator := mechanism.BuildTranslator(site, g, model.InSM)
	if translator == nil {
		return nil
	}
	pageBytes := translator.PageBytes()
	if bits.OnesCount64(pageBytes) != 1 || pageBytes < config.LineBytes {
		site.Fail(fmt.Errorf("translation.scheme: %s has pages of %d bytes, which is not a power of two from %d on", g.Translation.Scheme, pageBytes, config.LineBytes))
	}
	return &mmu{port: port, translator: translator, pageShift: bits.TrailingZeros64(pageBytes), homeStep: uint64(g.DRAM.ChannelInterleave)}
}

// RoomAt is part of Port. A reply ends the wait for room here.
func (m *mmu) RoomAt() int64 {
	if m.Held >= mostUntranslated {
		return wire.Never
	}
	return m.port.RoomAt()
}

// Route is part of Port.
func (m *mmu) Route(r *wire.Request) { m.port.Route(r) }

// Send is part of Port.
func (m *mmu) Send(now int64, r *wire.Request) {
	page := r.Access.Address >> m.pageShift
	id := model.None
	if m.Held > 0 {
		id = slices.IndexFunc(m.Misses, func(miss pageMiss) bool { return miss.Page == page && len(miss.Waiting) > 0 })
	}
	if id == model.None {
		if m.translator.Lookup(&r.Access) {
			m.port.Send(now, r)
			return
		}
		id = m.open(page)
		m.port.Send(now, m.lookupFor(r, id))
	}
	m.Misses[id].Waiting = append(m.Misses[id].Waiting, *r)
	m.Held++
}

func (m *mmu) open(page uint64) (id int) {
	id = slices.IndexFunc(m.Misses, func(miss pageMiss) bool { return len(miss.Waiting) == 0 })
	if id < 0 {
		id = len(m.Misses)
		m.Misses = append(m.Misses, pageMiss{})
	}
	m.Misses[id].Page = page
	return id
}

// lookupFor returns the request that asks the shared level for the page of another.
func (m *mmu) lookupFor(r *wire.Request, id int) *wire.Request {
	lookup := m.readOf(r, r.Access.Address>>m.pageShift*m.homeStep, wire.LookupTag|wire.Tag(id))
	lookup.Access.Address = r.Access.Address
	return lookup
}

// readOf returns a load of one sector, on behalf of another request.
func (m *mmu) readOf(cause *wire.Request, address uint64, tag wire.Tag) *wire.Request {
	r := &m.request
	*r = wire.Request{Access: cause.Access, Kernel: cause.Kernel, Tag: tag}
	offset := address % config.LineBytes
	r.Access.Kind, r.Access.Address, r.Access.Sectors = model.Load, address-offset, 1<<(offset/model.SectorBytes)
	m.port.Route(r)
	return r
}

// receive takes the reply to a lookup or to a read of the page table.
func (m *mmu) receive(tag wire.Tag, now int64) {
	id := tag &^ wire.TranslationTags
	miss := &m.Misses[id]
	first := &miss.Waiting[0]
	first.Access.Cycle = now
	if tag&wire.TranslationTags == wire.MissedTag {
		miss.Entries = m.translator.Walk(&first.Access, miss.Entries[:0])
	}
	if len(miss.Entries) > 0 {
		m.port.Send(now, m.readOf(first, miss.Entries[0], wire.WalkTag|id))
		miss.Entries = slices.Delete(miss.Entries, 0, 1)
		return
	}
	for i := range miss.Waiting {
		m.port.Send(now, &miss.Waiting[i])
	}
	m.Held -= len(miss.Waiting)
	miss.Waiting = miss.Waiting[:0]
}

// warm shows both levels a request that takes no time.
func (m *mmu) warm(r *wire.Request, beyond Beyond) {
	if !m.translator.Lookup(&r.Access) {
		beyond.Warm(m.lookupFor(r, 0))
	}
}
