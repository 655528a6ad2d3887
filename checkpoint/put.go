package checkpoint

import (
	"cmp"
	"runtime"
	"slices"
	"sync/atomic"
)

// Put stores bytes for good. They are durable after the next Flush or Save.
func (s *Store) Put(bytes []byte) (Data, error) { return s.put(permanent, bytes) }

func (s *Store) put(f family, bytes []byte) (Data, error) {
	if len(bytes) > maxBlob {
		return s.putMany(f, bytes)
	}
	d := Describe(bytes)
	if d.Blobs == nil {
		return d, nil
	}
	return d, s.putBlob(f, d.Blobs[0], bytes)
}

// putMany hashes on all cores while it writes, in order. A program waits for it, so it compresses only what does so quickly.
func (s *Store) putMany(f family, bytes []byte) (d Data, err error) {
	blobs := slices.Collect(slices.Chunk(bytes, maxBlob))
	d = Data{Size: len(bytes), Blobs: make([]hash, len(blobs))}
	ready := make([]chan struct{}, len(blobs))
	for i := range ready {
		ready[i] = make(chan struct{})
	}
	stored, failures := make([][]byte, len(blobs)), make([]error, len(blobs))
	var next atomic.Int64
	prepareOne := func() bool {
		i := int(next.Add(1) - 1)
		if i >= len(blobs) {
			return false
		}
		d.Blobs[i] = hashOf(blobs[i])
		if !s.holds(f, d.Blobs[i]) {
			stored[i], failures[i] = shrink(blobs[i], quickRatio)
		}
		close(ready[i])
		return true
	}
	for range min(runtime.GOMAXPROCS(0), len(blobs)) - 1 {
		go func() {
			for more := true; more; {
				more = prepareOne()
			}
		}()
	}
	for i, blob := range blobs {
		for more := true; more && !isClosed(ready[i]); {
			more = prepareOne()
		}
		<-ready[i]
		err = cmp.Or(err, failures[i])
		if err == nil && stored[i] != nil && !s.holds(f, d.Blobs[i]) {
			err = s.appendStored(f, d.Blobs[i], stored[i], len(blob))
		}
	}
	return d, err
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// holds reports whether the store has a blob in a pack that will last as long as a family needs.
func (s *Store) holds(f family, name hash) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.ContainsFunc(s.blobs[name], func(l location) bool {
		return l.pack.family == permanent || f == transient && l.pack.family == transient || f == forReplay && l.pack == s.writing[f]
	})
}

func (s *Store) putBlob(f family, name hash, blob []byte) error {
	if s.holds(f, name) {
		return nil
	}
	return s.appendBlob(f, name, blob)
}

func (s *Store) appendBlob(f family, name hash, blob []byte) error {
	stored, err := shrink(blob, usefulRatio)
	if err != nil {
		return err
	}
	return s.appendStored(f, name, stored, len(blob))
}

func (s *Store) appendStored(f family, name hash, stored []byte, size int) (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	p := s.writing[f]
	if p == nil {
		p, err = createPack(s.files, s.dataDir(), f, s.created)
		if err != nil {
			return err
		}
		s.writing[f], s.packs, s.created = p, append(s.packs, p), s.created+1
	}
	e, err := p.add(name, stored, size)
	if err == nil {
		s.blobs[name] = append(s.blobs[name], location{p, e})
	}
	return err
}
