package race

import "github.com/warpsim/warpsim/sim/internal/exec"

const (
	wordBytes = 4
	pageBytes = 1024
	// MaxBytes is how much memory a Finder follows. It needs 18 times that of the host's.
	MaxBytes = 64 << 20
)

// mark is an access to some bytes of a word. The zero mark has none.
type mark struct {
	block *block
	time  uint32
	pc    exec.PC
	bytes uint8 // a bit for each
}

// word has the last store, and loads of two blocks, so that whichever block stores next finds one that is not its own.
type word struct {
	store mark
	loads [2]mark
}

func (w *word) note(m mark, stores bool) {
	old := &w.store
	if !stores {
		if w.loads[0].block != m.block {
			w.loads[0], w.loads[1] = w.loads[1], w.loads[0]
		}
		old = &w.loads[0]
	}
	if old.block == m.block && old.pc == m.pc && old.time == m.time { // Lanes share a word.
		m.bytes |= old.bytes
	}
	*old = m
}

type page [pageBytes / wordBytes]word

// shadow has a word for each that has been touched.
type shadow struct {
	pages      map[uint64]*page
	last       *page
	lastNumber uint64
}

func (s *shadow) isFull() bool { return len(s.pages) >= MaxBytes/pageBytes }

func (s *shadow) at(address uint64) *word {
	if number := address / pageBytes; s.last == nil || number != s.lastNumber {
		if s.pages == nil {
			s.pages = map[uint64]*page{}
		}
		if s.pages[number] == nil {
			s.pages[number] = new(page)
		}
		s.last, s.lastNumber = s.pages[number], number
	}
	return &s.last[address%pageBytes/wordBytes]
}
