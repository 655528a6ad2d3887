package profile

import (
	"math"
	"math/bits"
)

// Distinct estimates how many different keys there are from a sample of them. The sample comes in two halves:
// what the second adds to the first shows how many more are to be found.
type Distinct struct {
	// Given counts the keys in the sample, and StandFor those that they stand for.
	Given    int64     `cbor:"given"`
	StandFor int64     `cbor:"stand_for"`
	Halves   [2]sketch `cbor:"halves"`
}

func (d *Distinct) add(key, half uint64, weight int64) {
	d.Halves[half%2].add(key)
	d.Given++
	d.StandFor += weight
}

func (d *Distinct) merge(other *Distinct) {
	if other.Given == 0 {
		return
	}
	d.Given += other.Given
	d.StandFor += other.StandFor
	d.Halves[0].merge(&other.Halves[0])
	d.Halves[1].merge(&other.Halves[1])
}

// estimate returns a count that errs on the high side, and the share of the sample's keys that were repeats.
func (d *Distinct) estimate() (most, repeated float64) {
	// These keep the sketch's own error from passing for reuse.
	const slack, noise = 1.3, 0.1
	if d.Given == 0 {
		return math.Inf(1), 0
	}
	both := d.Halves[0]
	both.merge(&d.Halves[1])
	seen := both.count()
	once := max(2*seen-d.Halves[0].count()-d.Halves[1].count(), 0)
	unseen := float64(slack * once * (float64(d.StandFor)/float64(d.Given) - 1))
	return seen + unseen, max(1-noise-seen/float64(d.Given), 0) / (1 - noise)
}

const rankBits = 9

// sketch counts different keys to about 5%, by HyperLogLog.
type sketch [1 << rankBits]byte

// mix is the finaliser of SplitMix64, without its last shift.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	return (x ^ x>>27) * 0x94d049bb133111eb
}

func (s *sketch) add(key uint64) {
	hash := mix(key)
	rank := &s[hash>>(64-rankBits)]
	*rank = max(*rank, byte(bits.LeadingZeros64(hash<<rankBits|1<<rankBits)+1))
}

func (s *sketch) merge(other *sketch) {
	for i, rank := range other {
		s[i] = max(s[i], rank)
	}
}

func (s *sketch) count() float64 {
	const size, correction, fractionBits = 1 << rankBits, 0.7198, 40
	sum, empty := uint64(0), 0
	for _, rank := range s {
		sum += 1 << fractionBits >> rank
		if rank == 0 {
			empty++
		}
	}
	estimate := correction * size * size * (1 << fractionBits) / float64(max(sum, 1))
	if estimate < 2.5*size && empty > 0 {
		return size * math.Log(size/float64(empty))
	}
	return estimate
}
