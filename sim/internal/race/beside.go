package race

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// Beside returns a watcher for both the finder and another, which may be nil.
func (f *Finder) Beside(other simt.Watcher) simt.Watcher {
	if other == nil {
		return f
	}
	return watchers{f, other}
}

type watchers []simt.Watcher

func (all watchers) Watch(b *simt.Block) simt.Witness {
	var present witnesses
	for _, watcher := range all {
		if witness := watcher.Watch(b); witness != nil {
			present = append(present, witness)
		}
	}
	return present
}

type witnesses []simt.Witness

func (all witnesses) Access(warp int, pc exec.PC, touches []exec.Touch) {
	for _, witness := range all {
		witness.Access(warp, pc, touches)
	}
}

func (all witnesses) Done() {
	for _, witness := range all {
		witness.Done()
	}
}
