package pages

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/process/procfs"
)

type memory []byte

func (m memory) WriteAt(data []byte, at int64) (int, error) { return copy(m[at:], data), nil }

func newStore(t *testing.T) *checkpoint.Store {
	t.Helper()
	blobs, err := checkpoint.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = blobs.Close() }) // it has only scratch
	return blobs
}

// roundTrip saves memory, checks that it comes back, and returns a Store that has loaded it and how many bytes were written.
func roundTrip(t *testing.T, s *Store, m memory) (loaded *Store, written int64) {
	t.Helper()
	before := s.blobs.Size()
	s.Begin()
	runs, err := s.Save(bytes.NewReader(m), []Span{{Span: procfs.Span{End: uint64(len(m))}}})
	if err != nil {
		t.Fatal(err)
	}
	loaded, back := NewStore(s.blobs), make(memory, len(m))
	if err := loaded.Load(s.Blobs(), []Target{{back, runs}}); err != nil || !bytes.Equal(back, m) {
		t.Fatalf("the memory has not come back: %v", err)
	}
	return loaded, s.blobs.Size() - before
}

func TestOnlyNewPagesAreWrittenAlsoAfterALoad(t *testing.T) {
	const pages = 3000
	source := rand.NewChaCha8([32]byte{1})
	random, m := rand.New(source), make(memory, pages*pageBytes)
	_, _ = source.Read(m[:2000*pageBytes]) // the rest is zero
	s := NewStore(newStore(t))
	if _, written := roundTrip(t, s, m); written != 2000*pageBytes {
		t.Errorf("2,000 pages take %d bytes", written)
	}
	for round := range 6 {
		for _, page := range random.Perm(2000)[:20] {
			m[page*pageBytes+round]++
		}
		copy(m[(2500+round)*pageBytes:], m[:pageBytes]) // one that is known needs only a run
		loaded, written := roundTrip(t, s, m)
		if written != 20*pageBytes {
			t.Errorf("in round %d, 20 pages take %d bytes", round, written)
		}
		if round%2 == 0 {
			s = loaded
		}
	}
}

func TestBlobsThatAreMostlyOutOfDateAreLetGo(t *testing.T) {
	const pages = 8 * pagesPerBlob
	m, s := make(memory, pages*pageBytes), NewStore(newStore(t))
	_, _ = rand.NewChaCha8([32]byte{2}).Read(m)
	// Each round changes all but one more of every blob's pages, which would keep all the old blobs for good.
	for round := range 20 {
		for page := range pages {
			if page%pagesPerBlob > round {
				m[page*pageBytes]++
			}
		}
		roundTrip(t, s, m)
	}
	size := 0
	for _, data := range s.Blobs() {
		size += data.Size
	}
	if size > 3*len(m) {
		t.Errorf("%d bytes of memory need %d of blobs", len(m), size)
	}
}

func TestZerosOverAFileAreSavedAndABadRunIsRefused(t *testing.T) {
	s := NewStore(newStore(t))
	s.Begin()
	runs, err := s.Save(bytes.NewReader(make([]byte, pageBytes)), []Span{{procfs.Span{End: pageBytes}, true}})
	file := memory(bytes.Repeat([]byte{1}, pageBytes))
	blobs := s.Blobs()
	if err != nil || s.Load(blobs, []Target{{file, runs}}) != nil || bytes.Contains(file, []byte{1}) {
		t.Errorf("the zeros have not come back: %v", err)
	}
	for _, bad := range []Run{{Blob: 1, Pages: 1}, {Pages: 2}, {First: -1, Pages: 1}, {First: 1, Pages: 1}} {
		if s.Load(blobs, []Target{{file, []Run{bad}}}) == nil {
			t.Errorf("%+v is accepted", bad)
		}
	}
}
