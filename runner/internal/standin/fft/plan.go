package fft

import (
	"maps"
	"math"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// Plan is what a cufftHandle stands for. Its rank is 0 until it has been made.
type Plan struct {
	Rank int
	// Sizes has the dimension that varies fastest first, 1 for those beyond the rank, and then the batch.
	Sizes  [4]int
	Input  Layout
	Output Layout
	Stream standin.Stream
	// Tables are the addresses of its constants on the device.
	Tables map[string]uint64
}

// Layout is how a plan's input or output lies in memory.
type Layout struct {
	Data emit.Data
	// Strides go with the plan's Sizes. They are all 0 in the basic layout, which is dense.
	Strides [4]int
}

func (p *Plan) isReal() bool { return p.Input.Data != p.Output.Data }

func (p *Plan) array(l Layout, address uint64, inPlace bool) array {
	a := array{address: address, data: l.Data, sizes: p.Sizes, stride: l.Strides}
	if p.isReal() && l.Data.IsComplex() {
		a.sizes[0] = p.Sizes[0]/2 + 1
	}
	if l.Strides != [4]int{} {
		return a
	}
	a.stride[0], a.stride[1] = 1, a.sizes[0]
	if inPlace && !l.Data.IsComplex() { // A real line is padded to hold its transform.
		a.stride[1] = 2 * (p.Sizes[0]/2 + 1)
	}
	a.stride[2] = a.stride[1] * a.sizes[1]
	a.stride[3] = a.stride[2] * a.sizes[2]
	return a
}

// setSizes takes them as cuFFT's calls give them: with the one that varies fastest last.
func (p *Plan) setSizes(sizes []int, batch int) error {
	p.Rank, p.Sizes = len(sizes), [4]int{1, 1, 1, batch}
	elements := float64(batch)
	for i, size := range sizes {
		p.Sizes[p.Rank-1-i] = size
		elements *= float64(size)
	}
	switch {
	case slices.Min(p.Sizes[:]) < 1:
		return standin.ErrSize
	case elements > math.MaxInt32 || slices.Max(sizes) > 1<<28:
		return standin.Unsupported("of more than 2^31 elements, or 2^28 in a line")
	default:
		return nil
	}
}

// setStrides takes cuFFT's advanced layout. The first of the embedding sizes does not matter.
func (l *Layout) setStrides(embedding []int, stride, distance int) {
	for i := range embedding {
		l.Strides[i] = stride
		stride *= embedding[len(embedding)-1-i]
	}
	l.Strides[3] = distance
}

// prepare makes the tables, so that an execution allocates nothing that a captured graph would lack.
func (p *Plan) prepare(host standin.Host) error {
	p.Tables = map[string]uint64{}
	s := scheduler{Plan: p, host: host}
	s.schedule(1<<62, 1<<62)
	return s.err
}

func (p *Plan) release(host standin.Host) error {
	for _, key := range slices.Sorted(maps.Keys(p.Tables)) {
		if err := host.Free(p.Tables[key]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) execute(host standin.Host, input, output uint64, inverse bool) error {
	s := scheduler{Plan: p, host: host, inverse: inverse}
	s.schedule(input, output)
	if s.needed > 0 && s.err == nil {
		scratch, err := host.Scratch(p.Stream, int(s.needed))
		s = scheduler{Plan: p, host: host, inverse: inverse, scratch: scratch, err: err}
		s.schedule(input, output)
	}
	for _, l := range s.launches {
		if s.err == nil {
			s.err = host.Launch(p.Stream, l)
		}
	}
	return s.err
}
