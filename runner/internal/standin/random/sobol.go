package random

import (
	"encoding/binary"
	"fmt"
	"math"
	mathbits "math/bits"

	"gonum.org/v1/gonum/mathext"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

var inexactDimensions = fmt.Sprintf("Sobol sequences are cuRAND's in their first %d dimensions; any further ones are valid, but have other numbers", exactDimensions)

func (g *generator) isQuasi() bool { return g.Type == sobol32Type || g.Type == sobol64Type }

// width is the bits of the generator's own numbers.
func (g *generator) width() int {
	if g.Type == sobol64Type {
		return 64
	}
	return 32
}

func setDimensions(g *generator, c *standin.Call) error {
	switch dimensions := c.Enum(); {
	case !g.isQuasi():
		return errWrongType
	case dimensions < 1 || dimensions > mostDimensions:
		return standin.Invalid("a sequence has from 1 to %d dimensions", mostDimensions)
	default:
		if dimensions > exactDimensions {
			c.Warn(inexactDimensions)
		}
		g.Dimensions, g.Seeded = uint16(dimensions), false
		return nil
	}
}

// getDirections is curandGetDirectionVectors32 or 64, for programs that make the sequence in their own kernels.
func getDirections[Word uint32 | uint64](c *standin.Call) error {
	width, result, set := 8*binary.Size(Word(0)), c.Pointer(), c.Enum()
	if unscrambled := map[int]int{32: 101, 64: 103}[width]; set != unscrambled {
		return standin.Unsupported("of the set %d", set)
	}
	c.Warn(inexactDimensions)
	var table []Word
	for _, dimension := range allDirections(mostDimensions) {
		for _, direction := range dimension[:width] {
			table = append(table, Word(direction>>(64-width)))
		}
	}
	return standin.Create(c, result, table)
}

// sobol is both what a call generates and its kernel, which has a thread for each number. The numbers of one dimension are together.
type sobol struct {
	Distribution distribution
	// Width is the bits of a number, and of its place in the sequence.
	Width int
}

func (r *request) generateQuasi(g *generator, c *standin.Call) error {
	s, dimensions := sobol{r.distribution, g.width()}, int(g.Dimensions)
	first, points := g.Position, r.count/dimensions
	g.Position += uint64(points)
	if g.OnHost {
		all := make([]directions, dimensions)
		standin.Get(c, g.States, all)
		var output []byte
		for i := range r.count {
			output = s.appendValue(output, s.number(&all[i/points], first+uint64(i%points)), r.mean, r.deviation)
		}
		return standin.Put(c, r.output, output)
	}
	const threads = 256
	l := &standin.Launch{Kernel: s, Threads: threads, Grid: [3]int{standin.Blocks(points, threads), dimensions, 1}}
	l.Args.Pointer("output", r.output)
	l.Args.Pointer("directions", g.States)
	l.Args.Long("first", int(first))
	l.Args.Int("points", points)
	r.addParameters(&l.Args)
	return c.Launch(g.Stream, l)
}

// number sums the directions that the Gray code of a place picks.
func (s sobol) number(d *directions, place uint64) (fraction uint64) {
	place &= math.MaxUint64 >> (64 - s.Width)
	for code := place ^ place>>1; code != 0; code &= code - 1 {
		fraction ^= d[mathbits.TrailingZeros64(code)]
	}
	return fraction
}

// steps gives how many of a number's bits make a uniform value, and how far into its step that lies.
func (s sobol) steps() (count int, offset float64) {
	switch d := s.Distribution; {
	case d.Data == emit.Double && s.Width == 64:
		return 53, 0.5
	case d.Data == emit.Double && d.Shape == uniform:
		return 32, 1
	default:
		return 32, 0.5
	}
}

func (s sobol) appendValue(output []byte, fraction uint64, mean, deviation float64) []byte {
	d := s.Distribution
	if d.Shape == bits {
		return append(output, binary.LittleEndian.AppendUint64(nil, fraction)[8-s.Width/8:]...)
	}
	// The upper half of the normal distribution mirrors the lower, where probabilities keep their precision.
	if d.Shape >= normal && fraction >= 1<<63 {
		fraction, deviation = ^fraction, -deviation
	}
	count, offset := s.steps()
	whole := float64(fraction >> (64 - count))
	if d.Data == emit.Single {
		whole = float64(float32(whole))
	}
	value := math.Ldexp(whole+offset, -count)
	if d.Shape >= normal {
		value = math.FMA(mathext.NormalQuantile(value), deviation, mean)
	}
	return d.appendReal(output, value)
}

func (s sobol) Name() string {
	return fmt.Sprintf("rand_sobol%d_%s", s.Width, s.Distribution)
}

func (s sobol) Write(b *emit.Builder) {
	point, dimension, data := b.GlobalThread(), b.Special("ctaid.y"), s.Distribution.Data
	b.If(point.Less(b.Param("points")), func() {
		place := b.Param("first").Add(point.To(emit.S64))
		place = place.Bitwise("and", place.Like(-1).ShiftRight(64-s.Width))
		code, fraction := xor(place, place.ShiftRight(1)), place.Like(0).Copy()
		next := b.Param("directions").Element(dimension, binary.Size(directions{}))
		b.Until(func() emit.Value {
			picked := code.Bitwise("and", code.Like(1)).Compare("ne", code.Like(0))
			fraction.Set(xor(fraction, next.At(0).LoadBits(emit.S64, 1, 8, picked)[0]))
			code.Set(code.ShiftRight(1))
			next.Increase(next.Like(8))
			return code.Compare("eq", code.Like(0))
		})
		at := b.Param("output").Element(dimension.MulAdd(b.Param("points"), point), data.Bytes())
		at.At(0).StoreBits(emit.Vector{s.writeValue(b, fraction)}, data.Bytes(), emit.Always)
	})
}

// writeValue is appendValue in a kernel.
func (s sobol) writeValue(b *emit.Builder, fraction emit.Value) emit.Value {
	d := s.Distribution
	if d.Shape == bits {
		return fraction.ShiftRight(64 - s.Width)
	}
	count, offset := s.steps()
	uniformOf := func(fraction emit.Value) emit.Value {
		whole := fraction.ShiftRight(64 - count).To(d.Data.Register())
		return whole.MulAdd(whole.Like(math.Ldexp(1, -count)), whole.Like(math.Ldexp(offset, -count)))
	}
	if d.Shape == uniform {
		return uniformOf(fraction)
	}
	upper, deviation := fraction.Less(fraction.Like(0)), b.Param("deviation")
	quantile := uniformOf(upper.Select(fraction.Bitwise("not"), fraction)).LowerNormalQuantile()
	value := quantile.MulAdd(upper.Select(deviation.Neg(), deviation), b.Param("mean"))
	if d.Shape == logNormal {
		return value.Exp()
	}
	return value
}
