package memory

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestThePartsOfACopyMoveEachByteOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := func(least uint64, name string) uint64 { return rapid.Uint64Range(least, least+3).Draw(t, name) }
		size, most := Extent{small(1, "width"), small(1, "height"), small(1, "depth")}, rapid.Uint64Range(1, 40).Draw(t, "most")
		var boxes [2]Box
		for i := range boxes {
			pitch := small(size.Width, "pitch")
			boxes[i] = Box{Address: 1000 * uint64(i), Pitch: pitch, SlicePitch: pitch * small(size.Height, "rows")}
		}
		var want, got [][2]uint64
		for i := range size.Width * size.Height * size.Depth {
			x, y, z := i%size.Width, i/size.Width%size.Height, i/size.Width/size.Height
			want = append(want, [2]uint64{x + y*boxes[0].Pitch + z*boxes[0].SlicePitch, 1000 + x + y*boxes[1].Pitch + z*boxes[1].SlicePitch})
		}
		_ = size.Flatten(boxes[:]...).EachPart(most, func(x, y, z, width, rows uint64) error {
			if width*rows > most {
				t.Fatalf("a part has %d rows of %d", rows, width)
			}
			for i := range width * rows {
				got = append(got, [2]uint64{boxes[0].At(x+i%width, y+i/width, z).Address, boxes[1].At(x+i%width, y+i/width, z).Address})
			}
			return nil
		})
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
