package sample_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/sample"
	"github.com/warpsim/warpsim/sim"
)

func TestTheJournalSaysWhichLaunchesMayOverlap(t *testing.T) {
	t.Parallel()
	in := func(stream int) command.Command {
		return command.Command{Op: command.Launch, Launch: &sim.Launch{Stream: sim.Stream{ID: stream}}}
	}
	one, two := sim.Stream{ID: 1}, sim.Stream{ID: 2}
	for name, c := range map[string]struct {
		commands []command.Command
		want     []int
	}{
		"one stream":         {[]command.Command{in(1), in(1)}, []int{0, 0}},
		"two streams":        {[]command.Command{in(1), in(1), in(2), in(1)}, []int{0, 0, 1, 3}},
		"the default stream": {[]command.Command{in(1), in(0), in(2)}, []int{0, 0, 0}},
		"a wait by the host": {[]command.Command{in(1), in(2), {Op: command.SyncStream, Stream: one}, in(3)}, []int{0, 1, 2}},
		"an event": {
			[]command.Command{in(1), {Op: command.RecordEvent, Event: 1, Stream: one}, in(1), {Op: command.WaitEvent, Event: 1, Stream: two}, in(2)},
			[]int{0, 0, 2},
		},
	} {
		var journal bytes.Buffer
		for _, each := range c.commands {
			if err := command.Append(&journal, &command.Record{Command: each}); err != nil {
				t.Fatal(err)
			}
		}
		host := sample.NewHost(command.NewReader(name, &journal))
		var got []int
		for range c.want {
			prelude, err := host.Next()
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, prelude.OverlapsFrom)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
