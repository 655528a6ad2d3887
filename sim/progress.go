package sim

// Progress is where a device stands.
type Progress struct {
	_           struct{}
	ThreadInsts int64 `json:"thread_insts"`
	Cycles      int64 `json:"cycles"` // timed ones
	Launches    int   `json:"launches"`
	// Current is the oldest launch that has not finished; its ID is 0 if there is none.
	Current LaunchProgress `json:"current"`
}

// LaunchProgress is where a launch stands.
type LaunchProgress struct {
	_           struct{}
	ID          int    `json:"id"`
	Name        string `json:"name"`
	Started     bool   `json:"started"`
	Timed       bool   `json:"timed"`
	Blocks      int64  `json:"blocks"`
	BlocksDone  int64  `json:"blocks_done"`
	ThreadInsts int64  `json:"thread_insts"`
	Cycles      int64  `json:"cycles"`
}

// Progress says where the device stands.
func (d *Device) Progress() Progress {
	p := Progress{ThreadInsts: d.queue.threadInsts(), Cycles: d.timeline.cycle(), Launches: d.history.Launches}
	if len(d.queue.launches) == 0 {
		return p
	}
	l := d.queue.launches[0]
	p.Current = LaunchProgress{ID: l.ID, Name: l.kernel.Name, Started: l.grid != nil, Timed: l.chosen && d.steering.timedPlaces() > 0, Cycles: d.timeline.cyclesOf(l)}
	if l.grid != nil {
		p.Current.Blocks, p.Current.BlocksDone, p.Current.ThreadInsts = l.blocks(), l.blocksDone(), l.grid.Total().Threads
	}
	return p
}

func (q *launchQueue) threadInsts() int64 {
	total := q.history.Total.ThreadInsts
	for _, l := range q.launches {
		if l.grid != nil {
			total += l.grid.Total().Threads
		}
	}
	return total
}

func (t *timeline) cyclesOf(l *launch) int64 {
	cycles := l.Earlier.Elapsed() + l.Unmeasured
	if l.timed != nil && !t.hidesCycles() {
		cycles += l.timed.Elapsed(t.engine.Cycle)
	}
	return cycles
}
