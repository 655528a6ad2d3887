package process

import (
	"testing"

	"github.com/warpsim/warpsim/runner/internal/process/readings"
	"github.com/warpsim/warpsim/runner/internal/process/tracee"
)

// In a container every attempt gets the same few ids, so that the kernel soon gives one that a restored thread is known by.
func TestANewThreadNeverGetsAnIDThatIsInUse(t *testing.T) {
	log, _ := readings.Open(nil, nil)
	tree := &Tree{ids: newIDs(), readings: log, tasks: map[tracee.Thread]*task{}, zombies: map[tracee.Thread]bool{}}
	const base = 1<<22 - 100
	parent := tree.add(base+1, base+1, base+3)
	tree.add(base+2, base+1, base+4)

	known := map[int]tracee.Thread{base + 3: base + 1, base + 4: base + 2}
	for thread := tracee.Thread(base + 3); thread <= base+5; thread++ {
		child := tree.add(thread, thread, tree.chooseID(parent, thread))
		if known[child.id] != 0 {
			t.Fatalf("threads %d and %d are both known as %d", known[child.id], thread, child.id)
		}
		known[child.id] = thread
	}
	for id, thread := range known {
		if tree.ids.actual(id) != int(thread) || tree.ids.actual(-id) != -int(thread) || tree.ids.known(thread) != id {
			t.Errorf("thread %d and id %d do not lead to each other", thread, id)
		}
	}
	if known[base+5] != base+5 {
		t.Errorf("an id that was free has been changed")
	}
}
