package pages

import (
	"errors"
	"io"
	"math/bits"
	"runtime"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/warpsim/warpsim/checkpoint"
)

func (b *blob) usedPages() int { return bits.OnesCount64(b.used) }

// Target is some memory, and the runs that belong in it.
type Target struct {
	Memory io.WriterAt
	Runs   []Run
}

type delivery struct {
	Run
	to io.WriterAt
}

var errBadRun = errors.New("the snapshot is damaged: it names pages that it does not have")

// Load writes a snapshot's pages, reading each blob once. The next snapshot has to write only what has changed since.
func (s *Store) Load(blobs []checkpoint.Data, targets []Target) error {
	byBlob := make([][]delivery, len(blobs))
	for _, target := range targets {
		for _, run := range target.Runs {
			if run.Blob < 0 || run.Blob >= len(blobs) || run.First < 0 || run.Pages < 0 || run.First > pagesPerBlob || run.Pages > blobs[run.Blob].Size/pageBytes-run.First {
				return errBadRun
			}
			byBlob[run.Blob] = append(byBlob[run.Blob], delivery{run, target.Memory})
		}
	}
	s.Begin()
	var next atomic.Int64
	var group errgroup.Group
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() (err error) {
			var buffer []byte
			for i := next.Add(1) - 1; i < int64(len(blobs)) && err == nil; i = next.Add(1) - 1 {
				buffer, err = s.blobs.Get(blobs[i], buffer[:0])
				if err == nil {
					err = s.deliver(&blob{data: blobs[i]}, buffer, byBlob[i])
				}
			}
			return err
		})
	}
	return group.Wait()
}

func (s *Store) deliver(b *blob, contents []byte, deliveries []delivery) error {
	for _, d := range deliveries {
		if _, err := d.to.WriteAt(contents[d.First*pageBytes:][:d.Pages*pageBytes], int64(d.Address)); err != nil {
			return err
		}
		for page := d.First; page < d.First+d.Pages; page++ {
			s.use(xxh3.Hash128(contents[page*pageBytes:][:pageBytes]), place{b, page})
		}
	}
	return nil
}
