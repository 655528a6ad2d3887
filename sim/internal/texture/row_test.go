package texture

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

func randomSampler(random *rand.Rand) *Sampler {
	either := func() bool { return random.IntN(2) == 0 }
	for {
		s := &Sampler{Descriptor: &Descriptor{
			Pitch: 80, Size: [3]uint32{5, 4, 3}, Kind: Kind(random.IntN(3)), Channels: 1 << random.IntN(3), ChannelBytes: 1 << random.IntN(3),
			Linear: either(), NormalizedCoordinates: either(), NormalizedValues: either(), SRGB: either(), Buffer: random.IntN(4) == 0,
			Modes: [3]Mode{Mode(random.IntN(4)), Clamp, Mode(random.IntN(4))}, Border: [4]uint32{1, 2, 3, 4},
		}}
		if s.Validate() != nil {
			continue
		}
		for range s.Bytes() {
			s.Memory = append(s.Memory, []byte{0, 0, 0x80, 0xff, 0x7f, 0x3f, byte(random.Uint32())}[random.IntN(7)])
		}
		return s
	}
}

func randomCoordinates(random *rand.Rand, whole bool) *words {
	var row words
	for lane := range row {
		special := []float32{-0.25, 0, -1e-30, 0.125, 0.5, 0.625, 1, 3.5, 4, 1e7, -1e30, float32(math.NaN())}
		row[lane] = math.Float32bits([]float32{special[random.IntN(len(special))], random.Float32(), 6*random.Float32() - 1}[random.IntN(3)])
		if whole {
			row[lane] = uint32(random.IntN(7) - 1)
		}
	}
	return &row
}

func TestTheShortcutGivesWhatASingleFetchDoes(t *testing.T) {
	random, taken, blended := rand.New(rand.NewPCG(1, 2)), 0, 0
	filters := []lanes.Filter{lanes.Portable().Filter, lanes.Fastest().Filter}
	for trial := range 2000 {
		s := randomSampler(random)
		row := Row{Filter: &filters[trial%2], Axes: 1 + random.IntN(3), Whole: random.IntN(4) == 0, Channels: [4]*words{{}, {}, {}, {}}}
		for axis := range row.Axes {
			row.Coordinates[axis] = randomCoordinates(random, row.Whole)
		}
		if row.Axes < 3 && random.IntN(2) == 0 {
			row.Layers = randomCoordinates(random, true)
		}
		mask := random.Uint32()
		for lane := range lanes.Each(mask &^ s.FetchRow(&row, mask)) {
			p := Place{Axes: row.Axes}
			var at [3]int64
			for axis := range row.Axes {
				word := row.Coordinates[axis][lane]
				p.Coordinates[axis], at[axis] = math.Float32frombits(word), int64(int32(word))
			}
			if row.Layers != nil {
				p.Slice = int64(row.Layers[lane])
			}
			want := s.Sample(&p)
			if row.Whole {
				want = s.Load(&p, at)
			}
			if got := (Texel{row.Channels[0][lane], row.Channels[1][lane], row.Channels[2][lane], row.Channels[3][lane]}); got != want {
				t.Fatalf("%+v at %+v: got %x, want %x", *s.Descriptor, p, got, want)
			}
			taken++
			blended += min(len(s.Taps)-1, 1)
		}
	}
	if taken < 10000 || blended < 1000 {
		t.Errorf("only %d fetches took the shortcut, and %d of those blended texels", taken, blended)
	}
}

// BenchmarkFetch has a warp fetch from a texture of two axes, by the shortcut and lane by lane.
func BenchmarkFetch(b *testing.B) {
	const size = 256
	for name, d := range map[string]Descriptor{
		"nearest": {Kind: Float, Channels: 1, ChannelBytes: 4}, "bilinear": {Kind: Float, Channels: 1, ChannelBytes: 4, Linear: true},
		"bilinear-rgba8": {Kind: Unsigned, Channels: 4, ChannelBytes: 1, NormalizedValues: true, Linear: true},
	} {
		d.Size, d.Pitch = [3]uint32{size, size}, 4*size
		s := &Sampler{Descriptor: &d, Memory: make([]byte, d.Bytes())}
		row := Row{Filter: &lanes.Fastest().Filter, Axes: 2, Coordinates: [3]*words{{}, {}}, Channels: [4]*words{{}, {}, {}, {}}}
		var places [lanes.WarpSize]Place
		for lane := range places {
			x, y := 7.3+1.1*float32(lane), 20.2+0.3*float32(lane)
			places[lane] = Place{Axes: 2, Coordinates: [3]float32{x, y}}
			row.Coordinates[0][lane], row.Coordinates[1][lane] = math.Float32bits(x), math.Float32bits(y)
		}
		b.Run(name+"/warp", func(b *testing.B) {
			for b.Loop() {
				s.FetchRow(&row, lanes.AllLanes)
			}
		})
		b.Run(name+"/lanes", func(b *testing.B) {
			for b.Loop() {
				for lane := range places {
					s.Sample(&places[lane])
				}
			}
		})
	}
}
