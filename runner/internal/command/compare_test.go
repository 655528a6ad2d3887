package command

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

const host = 0x7ffd_1234_5670

func word(value uint64) []byte { return binary.LittleEndian.AppendUint64(nil, value) }

func TestArgumentsAreComparedByWhatTheKernelReads(t *testing.T) {
	halves := func(low, high sim.ParamUse) []sim.ParamUse {
		return append(slices.Repeat([]sim.ParamUse{low}, 4), slices.Repeat([]sim.ParamUse{high}, 4)...)
	}
	padded, pair := halves(sim.ParamRead, sim.ParamUnread), halves(sim.ParamRead, sim.ParamRead)
	pointer, indexed := halves(sim.ParamReadInWord, sim.ParamReadInWord), halves(sim.ParamRead, sim.ParamMaybeRead)
	for name, c := range map[string]struct {
		uses        []sim.ParamUse
		before, now uint64
		want        Likeness
		at          int
	}{
		"another field":                          {padded, 0x100, 0x200, Different, 1},
		"other padding":                          {padded, 3, 0x7f31<<32 | 3, Same, 0},
		"padding that looks like device memory":  {padded, 3, sim.MemoryBase | 3, Same, 0},
		"a field beside half of a stale pointer": {padded, host, host + 1, Different, 0},
		"two fields that look like a pointer":    {pair, 20000<<32 | 3, 20000<<32 | 4, Different, 0},
		"a host address that moved":              {pointer, host, host + 0x1000, MovedAddresses, 1},
		"a host address that is now null":        {pointer, host, 0, Different, 0},
		"another device address":                 {pointer, sim.MemoryBase, sim.MemoryBase + 512, Different, 1},
		"what may be padding":                    {indexed, 1 << 32, 2 << 32, PerhapsDifferent, 4},
		"that and a field":                       {indexed, 1 << 32, 2<<32 | 1<<24, Different, 3},
	} {
		if got, at := CompareParams(word(c.now), word(c.before), c.uses); got != c.want || at != c.at {
			t.Errorf("%s: got %d at byte %d, want %d at byte %d", name, got, at, c.want, c.at)
		}
	}
}

func TestDataMayDifferOnlyInHostAddresses(t *testing.T) {
	before := append(word(host), 1, 2, 3)
	for want, now := range map[Likeness][]byte{Same: before, MovedAddresses: append(word(host+16), 1, 2, 3), Different: append(word(host+16), 1, 2, 4)} {
		if got := CompareData(now, before); got != want {
			t.Errorf("%v gives %d, not %d", now, got, want)
		}
	}
}
