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

func (all watchers) Watch(b *simt.Block) simt.Observer {
	var present observers
	for _, watcher := range all {
		if observer := watcher.Watch(b); observer != nil {
			present = append(present, observer)
		}
	}
	return present
}

type observers []simt.Observer

func (all observers) Access(warp int, pc exec.PC, touches []exec.Touch) {
	for _, observer := range all {
		observer.Access(warp, pc, touches)
	}
}

func (all observers) Done() {
	for _, observer := range all {
		observer.Done()
	}
}
