package sim

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// fillPerWarp is the instructions, for each warp that the GPU can hold, that fill its pipelines and queues.
const fillPerWarp = 256

// Region is a part of a run to time. A zero From is the run's start, and a zero To its end.
type Region struct {
	_    struct{}
	From Point `cbor:"from,omitzero" toml:"from"`
	To   Point `cbor:"to,omitzero"   toml:"to"`
}

type phase string

const (
	outside   phase = ""
	filling   phase = "filling" // the timing engine runs, and nothing is counted
	measuring phase = "measuring"
)

// regionState is how far a device has got through its regions.
type regionState struct {
	Plan  []Region       `cbor:"plan,omitempty"`
	Next  int            `cbor:"next,omitempty"` // the first that has not ended
	Phase phase          `cbor:"phase,omitempty"`
	Began stats.Region   `cbor:"began,omitzero"` // the totals when that one began
	Ended []stats.Region `cbor:"ended,omitempty"`
	// Hidden cycles count nowhere. Unmeasured ones led to a From that is in cycles, and count only for points.
	Hidden     int64        `cbor:"hidden_cycles,omitempty"`
	Unmeasured int64        `cbor:"unmeasured_cycles,omitempty"`
	Warming    bool         `cbor:"warming,omitempty"` // the present functional round
	WarmUp     stats.WarmUp `cbor:"warm_up,omitzero"`
}

// steer makes the moves between regions that are due. They follow from the device's state alone.
func (d *Device) steer() {
	r := &d.history.Regions
	for r.Next < len(r.Plan) {
		if region := r.Plan[r.Next]; r.Phase == measuring && region.To != (Point{}) && d.passed(region.To) {
			d.endRegion()
		} else if r.Phase != measuring && d.passed(region.From) {
			d.beginRegion()
		} else {
			break
		}
	}
	switch {
	case r.Phase == measuring || len(r.Plan) == 0:
	case r.Next < len(r.Plan) && d.passed(d.fillPoint(r.Plan[r.Next].From)):
		r.Phase = filling
	case r.Phase == filling:
		r.Phase = outside
		d.stopTiming()
	}
}

func (d *Device) beginRegion() {
	r := &d.history.Regions
	for _, l := range d.queue {
		l.Unmeasured = d.cyclesOf(l) - l.Earlier.Elapsed()
	}
	d.bank()
	r.Phase = measuring
	r.Began = d.runningTotals()
}

func (d *Device) endRegion() {
	r := &d.history.Regions
	r.Ended = append(r.Ended, d.regionSoFar())
	d.bank()
	r.Next, r.Phase, r.Began = r.Next+1, filling, stats.Region{}
}

// replan gives a restored device the regions of its options, if it was saved with others.
func (d *Device) replan() {
	r, plan := &d.history.Regions, d.options.Regions
	if d.engine == nil {
		plan = nil
	}
	if slices.Equal(r.Plan, plan) {
		return
	}
	if r.Phase == measuring {
		r.Ended = d.regionStats()
	}
	d.bank()
	if r.Plan, r.Next, r.Phase, r.Began = plan, 0, outside, (stats.Region{}); len(plan) > 0 {
		r.Phase = filling
	}
}

// bank ends the present stretch of each launch that is being timed.
func (d *Device) bank() {
	for _, l := range d.queue {
		if d.measuredNow(l) != nil {
			d.collect(l)
		}
	}
	if d.engine != nil && !d.engine.Idle() {
		d.engine.MeasureFromNow()
	}
}

// stopTiming gives the launches in flight back to the functional engine.
func (d *Device) stopTiming() {
	if d.engine.Idle() {
		return
	}
	before := d.engine.Cycle
	d.engine.SetTraceOrigin(0, false)
	d.engine.Withdraw()
	d.history.Regions.Hidden += d.engine.Cycle - before
	for _, l := range d.queue {
		l.timed = nil
	}
}

// passed reports whether the device is at or beyond a point. One beyond a launch's end is at that end.
func (d *Device) passed(p Point) bool {
	if !p.inKernel() {
		left, _ := d.distance(p)
		return left <= 0
	}
	switch place := d.placeOf(p); {
	case place >= 0 && (p.Unit == Start || p.Count <= 0):
		return place == 0 || p.Unit != Start && d.queue[place].grid != nil
	case place >= 0:
		left, known := d.distance(p)
		return known && left <= 0
	case p.Unit == Start && p.ID == d.history.Launches+1:
		return d.Done()
	default:
		return d.launchesUntil(p) <= 0
	}
}

// fillPoint is where the timing engine takes over, so as to be in its stride at a region's start.
func (d *Device) fillPoint(from Point) Point {
	switch place := d.placeOf(from); {
	case from.Unit == Cycles: // only timing can find it
		from.Unit, from.Count = Insts, 0
	case from.Unit == Insts:
		from.Count -= int64(fillPerWarp * lanes.WarpSize * d.gpu.Core.Count * d.gpu.WarpsPerCore())
	case from.Unit == Blocks && place >= 0:
		each, _ := d.gpu.BlocksPerCore(d.queue[place].footprint)
		from.Count -= int64(each * d.gpu.Core.Count)
	}
	return from
}

// regionPoints lists where the device has to pause for steer to act in time.
func (d *Device) regionPoints() []Point {
	switch r := &d.history.Regions; {
	case r.Next == len(r.Plan), r.Phase == measuring && r.Plan[r.Next].To == Point{}:
		return nil
	case r.Phase == measuring:
		return []Point{r.Plan[r.Next].To}
	case r.Phase == filling:
		return []Point{r.Plan[r.Next].From}
	}
	if warm, exact := d.warmPoint(); exact && !d.passed(warm) {
		return []Point{warm}
	}
	return []Point{d.fillPoint(d.history.Regions.Plan[d.history.Regions.Next].From)}
}

// timedPlaces is how much of the queue lies where chosen launches belong on the timing engine.
func (d *Device) timedPlaces() int {
	switch r := &d.history.Regions; {
	case len(r.Plan) == 0:
	case r.Phase == outside:
		return 0
	case r.Plan[r.Next].To.Unit == Start:
		if place := d.placeOf(r.Plan[r.Next].To); place >= 0 {
			return place
		}
	}
	return len(d.queue)
}

// TimingOver reports whether all that was chosen for timing is behind the device.
func (d *Device) TimingOver() bool {
	r := &d.history.Regions
	return len(r.Plan) > 0 && r.Next == len(r.Plan) || d.nextChosen(d.queue) == 0
}
