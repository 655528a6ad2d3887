package option

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// warmUpPerByte, times the size of L2, is the default warm-up. Code that takes longer to fill the cache hardly depends on it.
const warmUpPerByte = 64

func (o *Options) regions() []sim.Region {
	if whole := (sim.Region{}); (sim.Region{From: o.From, To: o.To}) != whole {
		return []sim.Region{{From: o.From, To: o.To}}
	}
	return o.Regions
}

// ChoosesTimedWork reports whether only a part of the run is to be timed.
func (o *Options) ChoosesTimedWork() bool {
	return o.Kernels != "" || o.Range != "" || len(o.regions()) > 0
}

// TimesTheSameAs reports whether two choose the same work, and warm up for it alike.
func (o *Options) TimesTheSameAs(other *Options) bool {
	warmUp := func(o *Options) Count { return *cmp.Or(o.WarmUp, new(Count(-1))) }
	return o.Kernels == other.Kernels && o.Range == other.Range && slices.Equal(o.regions(), other.regions()) && warmUp(o) == warmUp(other)
}

// WarmUpOn is the warm-up that was given, or a GPU's default.
func (o *Options) WarmUpOn(gpu *sim.Config) Count {
	return *cmp.Or(o.WarmUp, new(Count(warmUpPerByte*gpu.L2.Size)))
}

// ChooseTimedWork checks the options that say what to time, and gives them to a device.
func (o *Options) ChooseTimedWork(gpu *sim.Config, device *sim.Options) (err error) {
	device.Kernels, err = sim.ParseSelection(o.Kernels)
	if err != nil {
		return input.Errorf("--kernels %s: %w", o.Kernels, err)
	}
	device.Ranges, err = sim.ParseRangeSelection(o.Range)
	if err != nil {
		return input.Errorf("--range %s: %w", o.Range, err)
	}
	device.Timed, device.Regions, device.WarmUp = true, o.regions(), int64(o.WarmUpOn(gpu))
	ends := len(device.Regions) > 0 && device.Regions[len(device.Regions)-1].To != sim.Point{}
	if o.EndAfterRegions && !ends && !device.Kernels.Ends() && !device.Ranges.Ends() {
		return input.Errorf("--end-after-regions needs to know the last one: give --to, or --kernels or --range with an end, such as 3-5 or step#3")
	}
	return o.checkRegions()
}

func (o *Options) checkRegions() error {
	if len(o.Regions) > 0 && (o.From != sim.Point{} || o.To != sim.Point{}) {
		return input.Errorf("give either from and to, or [[region]] tables")
	}
	var points []sim.Point
	for _, r := range o.regions() {
		points = append(points, r.From, r.To)
	}
	for i, p := range points {
		switch {
		case p.Unit == sim.WarmUp:
			return input.Errorf("a region cannot start or end at %v, which is a point for --stop-at and --checkpoint-at", p)
		case p == sim.Point{} && i > 0 && i < len(points)-1:
			return input.Errorf("region %d needs both from and to; only the first may lack from, and only the last to", i/2+1)
		case i > 0 && (surelyBefore(p, points[i-1]) || i%2 == 1 && p == points[i-1] && p != sim.Point{}):
			return input.Errorf("regions must be in order and not empty, but %v does not come after %v", p, points[i-1])
		}
	}
	return nil
}

// surelyBefore orders those points that can be ordered without running anything.
func surelyBefore(a, b sim.Point) bool {
	switch {
	case a == sim.Point{} || b == sim.Point{} || a.Name != b.Name || (a.ID == 0) != (b.ID == 0):
		return false
	case a.ID != b.ID || a.Nth != b.Nth:
		return a.ID < b.ID || a.Nth < b.Nth
	default:
		return a.Unit == b.Unit && a.Count < b.Count || a.Unit == sim.Start && b.Count > 0
	}
}
