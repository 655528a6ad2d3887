// Package pages saves memory page by page, so that a snapshot writes only the pages that no earlier one has.
//
// A program's writes are scattered, so the store's blobs are too coarse a unit of change. New pages are packed
// into blobs in the order in which they are found, and a table of runs says where each belongs.
package pages

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/process/procfs"
	"github.com/warpsim/warpsim/sim"
)

const (
	pageBytes    = procfs.PageBytes
	pagesPerBlob = sim.ChunkSize / pageBytes
)

// Run says that so many pages at an address are in one of a snapshot's blobs, from one of its pages on.
type Run struct {
	_                  struct{} `cbor:",toarray"`
	Address            uint64
	Pages, Blob, First int
}

// Span is some whole pages to save.
type Span struct {
	procfs.Span
	// OverFile says that what is not saved will not read as zero, so that pages of zeros have to be saved too.
	OverFile bool
}

type blob struct {
	data checkpoint.Data
	// number is its place in the snapshot that last used it, and used has a bit for each page that this one did.
	snapshot, number int
	used             uint64
}

type place struct {
	blob *blob
	page int
}

// Store knows which pages the last snapshot had.
type Store struct {
	blobs *checkpoint.Store

	mutex    sync.Mutex
	known    map[xxh3.Uint128]place
	snapshot int
	listed   []*blob // of the snapshot in progress
}

// NewStore returns a Store that knows no pages.
func NewStore(blobs *checkpoint.Store) *Store {
	return &Store{blobs: blobs, known: map[xxh3.Uint128]place{}}
}

// Begin starts a snapshot.
func (s *Store) Begin() {
	// The pages of a blob that is mostly out of date are written again, so that it can go.
	// A blob is missing if the last snapshot has failed.
	worthKeeping := map[*blob]bool{}
	for _, b := range s.listed {
		worthKeeping[b] = b.data.Size > 0 && 2*b.usedPages()*pageBytes >= b.data.Size && s.blobs.Has(b.data)
	}
	maps.DeleteFunc(s.known, func(_ xxh3.Uint128, p place) bool { return !worthKeeping[p.blob] })
	s.snapshot, s.listed = s.snapshot+1, nil
}

// Blobs lists those that the runs since Begin refer to.
func (s *Store) Blobs() []checkpoint.Data {
	list := make([]checkpoint.Data, len(s.listed))
	for i, b := range s.listed {
		list[i] = b.data
	}
	return list
}

// Save adds some memory to the snapshot.
func (s *Store) Save(memory io.ReaderAt, spans []Span) ([]Run, error) {
	const shareBytes = 16 * sim.ChunkSize
	shares := make(chan Span)
	writers := make([]writer, runtime.GOMAXPROCS(0))
	var group errgroup.Group
	for i := range writers {
		writers[i] = writer{store: s, memory: memory}
		group.Go(func() error { return writers[i].saveAll(shares) })
	}
	for _, span := range spans {
		for at := span.Start; at < span.End; at += shareBytes {
			shares <- Span{procfs.Span{Start: at, End: min(at+shareBytes, span.End)}, span.OverFile}
		}
	}
	close(shares)
	err := group.Wait()
	var runs []Run
	for i := range writers {
		runs = append(runs, writers[i].runs...)
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.Address, b.Address) })
	return runs, err
}

// writer is one goroutine's share of Save.
type writer struct {
	store  *Store
	memory io.ReaderAt
	runs   []Run

	filling *blob
	packed  []byte // the pages of that blob so far
}

func (w *writer) saveAll(shares <-chan Span) (err error) {
	buffer := make([]byte, sim.ChunkSize)
	for share := range shares {
		for at := share.Start; at < share.End && err == nil; at += sim.ChunkSize {
			err = w.save(at, buffer[:min(sim.ChunkSize, share.End-at)], share.OverFile)
		}
	}
	return cmp.Or(err, w.flush())
}

var zeros [pageBytes]byte

func (w *writer) save(address uint64, buffer []byte, overFile bool) error {
	if _, err := w.memory.ReadAt(buffer, int64(address)); err != nil {
		return err
	}
	for page := range slices.Chunk(buffer, pageBytes) {
		if overFile || !bytes.Equal(page, zeros[:]) {
			w.add(address, page)
		}
		address += pageBytes
		if len(w.packed) < sim.ChunkSize {
			continue
		}
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) add(address uint64, page []byte) {
	if w.filling == nil {
		w.filling = &blob{}
	}
	fresh := place{w.filling, len(w.packed) / pageBytes}
	p, number := w.store.use(xxh3.Hash128(page), fresh)
	if p == fresh {
		w.packed = append(w.packed, page...)
	}
	if len(w.runs) > 0 {
		last := &w.runs[len(w.runs)-1]
		if last.Blob == number && last.First+last.Pages == p.page && last.Address+uint64(last.Pages)*pageBytes == address {
			last.Pages++
			return
		}
	}
	w.runs = append(w.runs, Run{Address: address, Pages: 1, Blob: number, First: p.page})
}

func (w *writer) flush() (err error) {
	if len(w.packed) > 0 {
		w.filling.data, err = w.store.blobs.PutState(w.packed)
		w.filling, w.packed = nil, w.packed[:0]
	}
	return err
}

// use returns where a page is, which is a fresh place if it is new, and the number of that blob in the snapshot.
func (s *Store) use(digest xxh3.Uint128, fresh place) (p place, number int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	p, isKnown := s.known[digest]
	if !isKnown {
		p, s.known[digest] = fresh, fresh
	}
	if b := p.blob; b.snapshot != s.snapshot {
		b.snapshot, b.number, b.used = s.snapshot, len(s.listed), 0
		s.listed = append(s.listed, b)
	}
	p.blob.used |= 1 << p.page
	return p, p.blob.number
}
