package cache

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/mechanism"
	"github.com/warpsim/warpsim/sim/model"
)

// Spreader deals units of address out among buckets, such as sets or channels, by a hash that the config names.
type Spreader struct {
	hash    model.Hash
	buckets uint64
	shift   int // if buckets is a power of two; else -1
}

// NewSpreader builds the hash, as a mechanism of a site.
func NewSpreader(site *mechanism.Site, choice mechanism.Choice, buckets int) Spreader {
	s := Spreader{hash: mechanism.Build[model.Hash](site, choice, buckets), buckets: uint64(buckets), shift: -1}
	if buckets&(buckets-1) == 0 {
		s.shift = bits.TrailingZeros(uint(buckets))
	}
	return s
}

// Place returns a unit's bucket, and its index among that bucket's units.
func (s *Spreader) Place(unit uint64) (bucket int, row uint64) {
	if s.shift >= 0 {
		row = unit >> (s.shift & 63)
		return int((unit + uint64(s.hash.Rotation(row))) & (s.buckets - 1)), row
	}
	row = unit / s.buckets
	return int((unit + uint64(s.hash.Rotation(row))) % s.buckets), row
}

// UnitAt is the inverse of Place.
func (s *Spreader) UnitAt(bucket int, row uint64) uint64 {
	rotation := uint64(s.hash.Rotation(row)) % s.buckets
	return row*s.buckets + (uint64(bucket)+s.buckets-rotation)%s.buckets
}
