// Package readings is the log of what a program has learnt from the machine, such as the time and random bytes.
// A program that is led again through what it has done is told the same.
//
// Each thread has a stream of each kind, so the order between threads does not matter. One that asks
// more often than before simply gets fresh values: it is for the journal of CUDA calls to notice a real difference.
package readings

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
)

// Kind is what was read. The values are a part of the checkpoint's format.
type Kind uint8

// The kinds. That of a clock is FirstClock plus Linux's id for it.
const (
	Entropy Kind = iota
	Child        // the id of a new process or thread
	Slept        // a sleep that ran to its end
	FirstClock
)

// Stream is one thread's readings of one kind.
type Stream struct {
	Thread int
	Kind   Kind
}

const pieceBytes = 1 << 20

// Log is the readings since some snapshot. In a piece each is a thread, a kind and a number, as varints. The number
// is the difference from the stream's last in that piece or, for entropy, how many bytes follow.
type Log struct {
	store  *checkpoint.Store
	pieces []checkpoint.Data
	err    error

	piece   []byte
	last    map[Stream]int64
	lengths map[Stream]int // since the last snapshot

	// These are what is left to tell again.
	numbers map[Stream][]int64
	entropy map[int][]byte
}

// Open returns a log that tells some pieces again, and then goes on after them.
func Open(store *checkpoint.Store, pieces []checkpoint.Data) (*Log, error) {
	l := &Log{store: store, pieces: slices.Clone(pieces), last: map[Stream]int64{}, lengths: map[Stream]int{}, numbers: map[Stream][]int64{}, entropy: map[int][]byte{}}
	for _, data := range pieces {
		piece, err := store.Get(data, nil)
		if err == nil {
			err = l.decode(piece)
		}
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

var errDamaged = errors.New("the log of the program's clocks and entropy is damaged")

func (l *Log) decode(piece []byte) error {
	for last := map[Stream]int64{}; len(piece) > 0; {
		var fields [3]int64
		for i := range fields {
			value, size := binary.Varint(piece)
			if size <= 0 {
				return errDamaged
			}
			fields[i], piece = value, piece[size:]
		}
		switch s, number := (Stream{int(fields[0]), Kind(fields[1])}), fields[2]; {
		case s.Kind != Entropy:
			last[s] += number
			l.lengths[s]++
			l.numbers[s] = append(l.numbers[s], last[s])
		case number < 0 || number > int64(len(piece)):
			return errDamaged
		default:
			l.entropy[s.Thread], piece = append(l.entropy[s.Thread], piece[:number]...), piece[number:]
		}
	}
	return nil
}

// Recall returns a stream's next number from before, if it has one left.
func (l *Log) Recall(s Stream) (number int64, found bool) {
	left := l.numbers[s]
	if len(left) == 0 {
		return 0, false
	}
	l.numbers[s] = left[1:]
	return left[0], true
}

// Record adds a fresh number.
func (l *Log) Record(s Stream, number int64) {
	difference := number - l.last[s]
	l.last[s] = number
	l.lengths[s]++
	l.add(s, difference, nil)
}

// Length is how many numbers a stream has had since the last snapshot.
func (l *Log) Length(s Stream) int { return l.lengths[s] }

// MarkSnapshot drops what was left to tell, since a resume from that snapshot would not have it either.
func (l *Log) MarkSnapshot() {
	clear(l.lengths)
	clear(l.numbers)
	clear(l.entropy)
}

// Entropy replaces fresh random bytes with those from before, as far as those go, and records the rest.
// It reports whether it has replaced any.
func (l *Log) Entropy(thread int, fresh []byte) (replaced bool) {
	recalled := copy(fresh, l.entropy[thread])
	if recalled > 0 {
		l.entropy[thread] = l.entropy[thread][recalled:]
	}
	if rest := fresh[recalled:]; len(rest) > 0 {
		l.add(Stream{thread, Entropy}, int64(len(rest)), rest)
	}
	return recalled > 0
}

func (l *Log) add(s Stream, number int64, data []byte) {
	for _, field := range [...]int64{int64(s.Thread), int64(s.Kind), number} {
		l.piece = binary.AppendVarint(l.piece, field)
	}
	l.piece = append(l.piece, data...)
	if len(l.piece) >= pieceBytes {
		l.endPiece()
	}
}

func (l *Log) endPiece() {
	if len(l.piece) > 0 && l.err == nil {
		var data checkpoint.Data
		data, l.err = l.store.PutForReplay(l.piece)
		l.pieces = append(l.pieces, data)
	}
	l.piece = l.piece[:0]
	clear(l.last)
}

// Pieces lists all that the log has had since it was opened.
func (l *Log) Pieces() ([]checkpoint.Data, error) {
	l.endPiece()
	return slices.Clip(l.pieces), l.err
}
