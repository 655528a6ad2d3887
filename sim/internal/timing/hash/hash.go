// Package hash spreads addresses over channels, slices, sets and banks.
package hash

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/timing/policy"
)

// Hash chooses among a number of buckets, any number. Consecutive units of address
// are dealt out in rows of one for each bucket, and a hash says where in the circle
// of buckets each row starts. So no hash can map two addresses to one place.
type Hash interface {
	Rotation(row uint64) uint32
}

// Hashes holds them by name. Their shape is the number of buckets.
var Hashes = policy.Registry[Hash, int]{}

// Spreader applies a hash.
type Spreader struct {
	Hash    Hash
	buckets uint64
	shift   int // if buckets is a power of two; else -1
}

// NewSpreader returns a spreader over a number of buckets.
func NewSpreader(h Hash, buckets int) Spreader {
	s := Spreader{Hash: h, buckets: uint64(buckets), shift: -1}
	if buckets&(buckets-1) == 0 {
		s.shift = bits.TrailingZeros(uint(buckets))
	}
	return s
}

// Place returns a unit's bucket, and its index among that bucket's units.
func (s *Spreader) Place(unit uint64) (bucket int, row uint64) {
	if s.shift >= 0 {
		row = unit >> (s.shift & 63)
		return int((unit + uint64(s.Hash.Rotation(row))) & (s.buckets - 1)), row
	}
	row = unit / s.buckets
	return int((unit + uint64(s.Hash.Rotation(row))) % s.buckets), row
}
