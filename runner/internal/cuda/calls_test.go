package cuda

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

func TestEveryHandlerBelongsToAFunctionThatProgramsCanCall(t *testing.T) {
	t.Setenv("WARPSIM_CACHE", t.TempDir())
	library, err := shim.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	for name := range supported() {
		if !slices.Contains(library.Functions, name) {
			t.Errorf("the shim does not define %s", name)
		}
	}
}

func TestThePartsOfACopyMoveEachByteOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := func(least uint64, name string) uint64 { return rapid.Uint64Range(least, least+3).Draw(t, name) }
		size, most := extent{small(1, "width"), small(1, "height"), small(1, "depth")}, rapid.Uint64Range(1, 40).Draw(t, "most")
		var boxes [2]box
		for i := range boxes {
			pitch := small(size.Width, "pitch")
			boxes[i] = box{address: 1000 * uint64(i), pitch: pitch, slicePitch: pitch * small(size.Height, "rows")}
		}
		var want, got [][2]uint64
		for i := range size.Width * size.Height * size.Depth {
			x, y, z := i%size.Width, i/size.Width%size.Height, i/size.Width/size.Height
			want = append(want, [2]uint64{x + y*boxes[0].pitch + z*boxes[0].slicePitch, 1000 + x + y*boxes[1].pitch + z*boxes[1].slicePitch})
		}
		_ = size.flatten(boxes[:]...).eachPart(most, func(x, y, z, width, rows uint64) error {
			if width*rows > most {
				t.Fatalf("a part has %d rows of %d", rows, width)
			}
			for i := range width * rows {
				got = append(got, [2]uint64{boxes[0].at(x+i%width, y+i/width, z).address, boxes[1].at(x+i%width, y+i/width, z).address})
			}
			return nil
		})
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
