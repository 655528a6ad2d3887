package report

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/sample"
)

// JobLabel is the label over which means are taken.
const JobLabel = "job"

// Mean is the geometric mean of the speed-ups of the rows that differ only in their job, or their kernel.
type Mean struct {
	Labels  map[string]string
	Speedup Interval
	// Count of the rows, Of them all, had a speed-up.
	Count, Of int

	speedups []Interval
}

// CheckBaseline reports labels that pick out no baseline among some sets of labels.
func CheckBaseline(baseline map[string]string, labels []string, sets []map[string]string) error {
	for _, label := range slices.Sorted(maps.Keys(baseline)) {
		if !slices.Contains(labels, label) {
			return input.Errorf("the baseline has %q, in which the runs do not differ%s", label, input.Suggest(label, labels))
		}
		values := map[string]bool{}
		for _, set := range sets {
			values[set[label]] = true
		}
		if !slices.ContainsFunc(sets, func(set map[string]string) bool { return FoldLabel(set[label]) == FoldLabel(baseline[label]) }) {
			return input.Errorf("the baseline has %s = %q, which no run has%s", label, baseline[label], input.Suggest(baseline[label], slices.Sorted(maps.Keys(values))))
		}
	}
	if !slices.ContainsFunc(sets, func(set map[string]string) bool { return hasLabels(set, baseline) }) {
		return input.Errorf("no run has all of the baseline's values")
	}
	return nil
}

func hasLabels(set, wanted map[string]string) bool {
	for label, value := range wanted {
		if FoldLabel(set[label]) != FoldLabel(value) {
			return false
		}
	}
	return true
}

// Identity joins the values of some of a source's labels.
func (s *Source) Identity(labels []string) string {
	var key strings.Builder
	for _, label := range labels {
		key.WriteString(s.Labels[label] + "\x00")
	}
	return key.String()
}

// Compare gives each row its speed-up over the row that has the baseline's labels, and is otherwise the same.
func (t *Table) Compare(baseline map[string]string) error {
	var sets []map[string]string
	for _, s := range t.Sources {
		sets = append(sets, s.Labels)
	}
	if err := CheckBaseline(baseline, t.Labels(), sets); err != nil {
		return err
	}
	t.Baseline = baseline
	var fixed []string
	for _, axis := range t.Axes {
		if !slices.ContainsFunc(axis, func(label string) bool { return baseline[label] != "" }) {
			fixed = append(fixed, axis...)
		}
	}
	key := func(r *Row) string {
		if t.Grain == PerKernel {
			return r.Identity(fixed) + r.Number.Text + "\x00" + r.Kernel.Text
		}
		return r.Identity(fixed) + r.Kernel.Text
	}
	bases := map[string]*Row{}
	for _, r := range t.Rows {
		if !hasLabels(r.Labels, baseline) {
			continue
		}
		if other := bases[key(r)]; other != nil {
			return input.Errorf("both %s and %s could be the baseline; give more of its labels", other.Dir, r.Dir)
		}
		bases[key(r)] = r
	}
	for _, r := range t.Rows {
		if base := bases[key(r)]; base != nil && base.Time.Value > 0 && r.Time.Value > 0 {
			r.Speedup, r.base = speedup(base, r), base
		}
	}
	t.average()
	return nil
}

// errors are the distances from a figure to the ends of its interval, as logarithms.
func (i Interval) errors() (below, above float64) {
	if !i.Estimated() {
		return 0, 0
	}
	return math.Log(i.Value / max(i.Low, i.Value*1e-9)), math.Log(i.High / i.Value)
}

func around(value, below, above float64) Interval {
	if below == 0 && above == 0 {
		return Interval{Value: value}
	}
	return Interval{value, value * math.Exp(-below), value * math.Exp(above)}
}

func speedup(base, r *Row) Interval {
	if base == r {
		return Interval{Value: 1}
	}
	if base.estimate != nil && r.estimate != nil {
		if inCycles, low, high, paired := sample.Speedup(base.estimate, r.estimate); paired {
			inTime := base.Time.Value / r.Time.Value
			return Interval{inTime, inTime * low / inCycles, inTime * high / inCycles}
		}
	}
	// Independent errors add in quadrature.
	baseBelow, baseAbove := base.Time.errors()
	below, above := r.Time.errors()
	return around(base.Time.Value/r.Time.Value, math.Hypot(baseBelow, above), math.Hypot(baseAbove, below))
}

// ConfigLabels are those in which the means differ.
func (t *Table) ConfigLabels() []string {
	if !slices.Contains(t.Labels(), JobLabel) && t.Grain == PerRun {
		return nil
	}
	return slices.DeleteFunc(t.Labels(), func(label string) bool { return label == JobLabel })
}

func (t *Table) average() {
	labels, means := t.ConfigLabels(), map[string]*Mean{}
	for _, r := range t.Rows {
		// Among plain runs, the baseline is not one of those that are compared.
		if labels == nil && hasLabels(r.Labels, t.Baseline) || r.State == Done && r.Time.Value == 0 {
			continue
		}
		m := means[r.Identity(labels)]
		if m == nil {
			m = &Mean{Labels: map[string]string{}}
			for _, label := range labels {
				m.Labels[label] = r.Labels[label]
			}
			means[r.Identity(labels)], t.Means = m, append(t.Means, m)
		}
		r.Mean, m.Of = m, m.Of+1
		if r.Speedup.Value > 0 {
			m.Count, m.speedups = m.Count+1, append(m.speedups, r.Speedup)
		}
	}
	for _, m := range t.Means {
		if m.Count > 0 {
			m.Speedup = GeometricMean(m.speedups)
		}
	}
}
