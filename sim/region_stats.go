package sim

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/usage"
)

// countFill sets aside what the timing engine has just done, if that was not to be measured.
func (d *Device) countFill(cycles, threadInsts int64) {
	r := &d.history.Regions
	if r.Phase != filling {
		return
	}
	r.WarmUp.FillCycles, r.WarmUp.FillInsts = r.WarmUp.FillCycles+cycles, r.WarmUp.FillInsts+threadInsts
	if d.hidesCycles() {
		r.Hidden += cycles
	} else {
		r.Unmeasured += cycles
	}
}

func (d *Device) hidesCycles() bool {
	r := &d.history.Regions
	return r.Phase == filling && (r.Next == len(r.Plan) || r.Plan[r.Next].From.Unit != Cycles)
}

func (d *Device) runningTotals() stats.Region {
	var sum stats.Work
	sum.Add(&stats.Work{Timed: d.history.Total.Timed})
	for _, l := range d.running() {
		sum.Add(&stats.Work{Timed: d.timedSoFar(l, d.measuredNow(l)).Earlier})
	}
	totals := stats.Region{StartThreadInsts: d.threadInsts(), Cycles: d.measuredCycles(), Traffic: stats.TrafficOf(sum.Timed)}
	totals.Counters = &stats.Counters{}
	if sum.Timed != nil {
		totals.Counters = &sum.Counters
		totals.LaunchCycles, totals.TimedThreadInsts = sum.LaunchCycles, sum.TimedThreadInsts
	}
	return totals
}

func (d *Device) regionSoFar() stats.Region {
	r, region := &d.history.Regions, d.runningTotals()
	region.Since(&r.Began)
	region.From, region.To = r.Plan[r.Next].From.String(), r.Plan[r.Next].To.String()
	return region
}

func (d *Device) regionStats() []stats.Region {
	r := &d.history.Regions
	list := slices.Clone(r.Ended)
	if r.Phase == measuring {
		open := d.regionSoFar()
		open.Unfinished = open.To != ""
		list = append(list, open)
	}
	for i := range list {
		region := &list[i]
		span := usage.Span{Counters: region.Counters, ThreadInsts: region.TimedThreadInsts, Cycles: region.Cycles}
		region.Energy, region.Utilisation = usage.Energy(&d.gpu, span), usage.Utilisation(&d.gpu, span)
	}
	return list
}
