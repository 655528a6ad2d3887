package config

// AccessProperty says how L2 keeps a line.
type AccessProperty uint8

// The properties, numbered as in CUDA.
const (
	Normal AccessProperty = iota
	// Streaming lines are the first to be evicted.
	Streaming
	// Persisting lines are not evicted, for as long as they fit in the part of L2 that is set aside.
	Persisting
)

// AccessWindow is a range of memory whose lines get a property when a launch accesses them.
type AccessWindow struct {
	_       struct{}
	Address uint64 `cbor:"address"`
	Bytes   uint64 `cbor:"bytes"`
	// HitRatio of the lines get the property Hit, and the rest Miss.
	HitRatio float32        `cbor:"hit_ratio"`
	Hit      AccessProperty `cbor:"hit"`
	Miss     AccessProperty `cbor:"miss"`
}

// PropertyOf returns that of the line at an address, if the window has it. A line always falls on the same side of the ratio.
func (w *AccessWindow) PropertyOf(address uint64) (p AccessProperty, inside bool) {
	// Multiples of the golden ratio are spread evenly over any run of lines.
	const golden = 0x9e3779b97f4a7c15
	fraction := float32(address/LineBytes*golden>>40) / (1 << 24)
	p = w.Miss
	if fraction < w.HitRatio {
		p = w.Hit
	}
	return p, address-w.Address < w.Bytes
}
