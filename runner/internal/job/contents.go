package job

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
)

// Contents says what a buffer holds, in at most one way.
type Contents struct {
	File   string   `toml:"file"   cbor:"file,omitempty"`
	Fill   *Number  `toml:"fill"   cbor:"fill,omitempty"`
	Values []Number `toml:"values" cbor:"values,omitempty"`
	Ramp   *ramp    `toml:"ramp"   cbor:"ramp,omitempty"`
	Random *random  `toml:"random" cbor:"random,omitempty"`

	// Stored is the file's data, in pieces of command.MaxTransfer, once the run directory has it.
	Stored []checkpoint.Data `toml:"-" cbor:"stored,omitempty"`
}

type ramp struct {
	Start Number  `toml:"start" cbor:"start"`
	Step  *Number `toml:"step"  cbor:"step"`
}

// random is uniform from Low up to, and not including, High.
type random struct {
	Seed int64   `toml:"seed" cbor:"seed"`
	Low  Number  `toml:"low"  cbor:"low"`
	High *Number `toml:"high" cbor:"high"`
}

func (c *Contents) ways() (n int) {
	for _, given := range []bool{c.File != "", c.Fill != nil, c.Values != nil, c.Ramp != nil, c.Random != nil} {
		if given {
			n++
		}
	}
	return n
}

// check fills in defaults, and reports values that do not suit a buffer.
func (c *Contents) check(e Element, count int64) error {
	one, samples := integer(1), c.Values
	switch {
	case c.ways() > 1:
		return errors.New("give only one of file, fill, values, ramp and random")
	case c.Values != nil && int64(len(c.Values)) != count:
		return fmt.Errorf("it has %d elements, but %d values are given", count, len(c.Values))
	case c.Fill != nil:
		samples = []Number{*c.Fill}
	case c.Ramp != nil:
		if c.Ramp.Step == nil {
			c.Ramp.Step = &one
		}
		samples = []Number{c.Ramp.Start, c.Ramp.at(min(1, count-1)), c.Ramp.at(count - 1)}
	case c.Random != nil:
		if c.Random.High == nil && e.Kind == 'f' {
			c.Random.High = &one
		}
		if c.Random.High == nil || !(c.Random.Low.Float < c.Random.High.Float) {
			return errors.New("random needs a high that is above its low")
		}
		samples = []Number{c.Random.Low, *c.Random.High}
		if high, whole := c.Random.High.whole(); whole && e.Kind != 'f' {
			samples[1] = integer(high - 1)
		}
	}
	for _, n := range samples {
		if err := e.check(n); err != nil {
			return err
		}
	}
	return nil
}

func (r *ramp) at(i int64) Number {
	if r.Start.IsFloat || r.Step.IsFloat {
		return float(math.FMA(float64(i), r.Step.Float, r.Start.Float))
	}
	return integer(r.Start.Integer + i*r.Step.Integer)
}

// draw maps 64 random bits onto the range. This and PCG-DXSM are fixed, so a seed means the same in every release.
func (r *random) draw(e Element, word uint64) Number {
	if e.Kind == 'f' {
		return float(math.FMA(float64(word>>11)*0x1p-53, r.High.Float-r.Low.Float, r.Low.Float))
	}
	low, _ := r.Low.whole()
	high, _ := r.High.whole()
	offset, _ := bits.Mul64(word, uint64(high-low))
	return integer(low + int64(offset))
}

// pieces returns a function that gives the contents in order, command.MaxTransfer bytes at a time.
// What it returns is valid until its next call.
func (c *Contents) pieces(e Element, count int64, store *checkpoint.Store) func() ([]byte, error) {
	var generator rand.PCG
	if c.Random != nil {
		generator.Seed(uint64(c.Random.Seed), 0)
	}
	var piece []byte
	next, perPiece := int64(0), int64(command.MaxTransfer/e.Size)
	return func() (_ []byte, err error) {
		first, end := next, min(next+perPiece, count)
		next, piece = end, piece[:0]
		if c.File != "" {
			piece, err = store.Get(c.Stored[first/perPiece], piece)
			return piece, err
		}
		for i := first; i < end; i++ {
			var n Number
			switch {
			case c.Fill != nil:
				n = *c.Fill
			case c.Ramp != nil:
				n = c.Ramp.at(i)
			case c.Random != nil:
				n = c.Random.draw(e, generator.Uint64())
			case c.Values != nil:
				n = c.Values[i]
			}
			piece = e.append(piece, n)
		}
		return piece, nil
	}
}
