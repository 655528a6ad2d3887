package texture

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

func TestTheShortcutGivesWhatASingleFetchDoes(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	either := func() bool { return random.IntN(2) == 0 }
	for range 500 {
		s := Sampler{Descriptor: &Descriptor{
			Pitch: 64, Size: [3]uint32{4, 4}, Kind: Float, Channels: 1 << random.IntN(3), ChannelBytes: 4,
			Linear: either(), NormalizedCoordinates: either(), Buffer: either(),
		}}
		for range s.Bytes() {
			s.Memory = append(s.Memory, []byte{0, 0, 0x80, 0xff, 0x3f}[random.IntN(5)])
		}
		var coordinates [2][lanes.WarpSize]uint32
		var results [4][lanes.WarpSize]uint32
		row := Row{X: &coordinates[0], Y: &coordinates[1], Whole: either()}
		for i := range results {
			row.Channels[i] = &results[i]
		}
		for i := range 2 * lanes.WarpSize {
			word := math.Float32bits([]float32{-0.25, 0, 0.125, 0.5, 0.625, 1, 3.5, 4, float32(math.NaN())}[random.IntN(9)])
			if row.Whole {
				word = uint32(random.IntN(6) - 1)
			}
			coordinates[i%2][i/2] = word
		}
		mask := random.Uint32()
		for lane := range lanes.Each(mask &^ s.FetchPlain(&row, mask)) {
			x, y := row.X[lane], row.Y[lane]
			p := Place{Axes: 2, Coordinates: [3]float32{math.Float32frombits(x), math.Float32frombits(y)}}
			want := s.Sample(&p)
			if row.Whole {
				want = s.Load(&p, [3]int64{int64(int32(x)), int64(int32(y))})
			}
			if got := (Texel{results[0][lane], results[1][lane], results[2][lane], results[3][lane]}); got != want {
				t.Fatalf("%+v at %#x, %#x: got %x, want %x", *s.Descriptor, x, y, got, want)
			}
			taken++
		}
	}
	if taken < 1000 {
		t.Errorf("only %d fetches took the shortcut", taken)
	}
}
