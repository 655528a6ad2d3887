package command

import (
	"encoding/binary"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestOnlyHarmlessDifferencesAreTakenForARepeat(t *testing.T) {
	const host, device = 0x7ffd_1234_5670, sim.MemoryBase + 512
	// A scalar, and then a struct of one word.
	launch := func(words ...uint64) *Command {
		params, _ := binary.Append(nil, binary.LittleEndian, words)
		return &Command{Op: Launch, Launch: &sim.Launch{Symbol: "k", Params: params}, Structs: []sim.Param{{Offset: 8, Size: 8}}}
	}
	for name, c := range map[string]struct {
		before, now *Command
		same        bool
	}{
		"the same":                    {launch(1, 2), launch(1, 2), true},
		"another scalar":              {launch(1, 2), launch(3, 2), false},
		"a host address that moved":   {launch(host, 2), launch(host+4096, 2), true},
		"padding":                     {launch(1, 2), launch(1, 0x7f31<<32|2), true},
		"another pointer in a struct": {launch(1, device), launch(1, device+512), false},
		"another size":                {&Command{Op: Allocate, Size: 1}, &Command{Op: Allocate, Size: 2}, false},
	} {
		if c.now.Repeats(c.before) != c.same {
			t.Errorf("%s: want %v", name, c.same)
		}
	}
}
