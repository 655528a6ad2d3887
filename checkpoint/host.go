package checkpoint

import "github.com/fxamacker/cbor/v2"

// Host is the layer of a checkpoint that has a live program: its latest snapshot, which may be older than the checkpoint.
type Host struct {
	_ struct{}
	// Replays says that the snapshot is an older one, or that there is none, so that the program has to be led on from there.
	Replays bool `cbor:"replays,omitempty"`
	// Blobs are those from PutState that State needs.
	Blobs [][32]byte `cbor:"blobs,omitempty"`
	// State is CBOR that the store does not read. docs/host.md gives its keys.
	State cbor.RawMessage `cbor:"state"`
}

// NeedsReplay reports whether a checkpoint depends on what was given to PutForReplay.
func (h *Header) NeedsReplay() bool { return h.Host != nil && h.Host.Replays }

// PutState stores bytes for as long as some checkpoint lists their blobs in its Host. They are durable after the next Save.
// It must not be called during Prune.
func (s *Store) PutState(bytes []byte) (Data, error) {
	if len(bytes) <= maxInline {
		return Describe(bytes), nil
	}
	return s.putMany(transient, bytes)
}

// PutForReplay stores bytes that are needed only until the program's next snapshot.
// They are durable after the next Save of a checkpoint that NeedsReplay.
func (s *Store) PutForReplay(bytes []byte) (Data, error) { return s.put(forReplay, bytes) }

// EndReplay marks the moment of a snapshot. What has been given to PutForReplay is dropped once Save has written that.
func (s *Store) EndReplay() error {
	if err := s.seal(superseded); err != nil { // there is one only if the last Save failed
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.writing[superseded] = s.writing[forReplay]
	delete(s.writing, forReplay)
	return nil
}

// PendingReplay is how many bytes PutForReplay has written since the last checkpoint.
func (s *Store) PendingReplay() int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if p := s.writing[forReplay]; p != nil {
		return p.end
	}
	return 0
}

func (s *Store) isWriting(p *pack) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return p == s.writing[forReplay] || p == s.writing[superseded]
}
