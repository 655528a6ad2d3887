package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
)

// MaxCells bounds a batch, before its exclusions.
const MaxCells = 1_000_000

// The labels that every cell has, besides the keys that are swept.
const (
	JobLabel = report.JobLabel
	GPULabel = "gpu"
)

// table maps keys to values, or to lists of them. Its keys may be dotted or quoted.
type table map[string]any

// flatten spells out the keys, in lower case.
func (t table) flatten(prefix string, into map[string][]any) map[string][]any {
	for key, value := range t {
		key = prefix + strings.ToLower(key)
		switch v := value.(type) {
		case map[string]any:
			table(v).flatten(key+".", into)
		case []any:
			into[key] = append(into[key], v...)
		default:
			into[key] = append(into[key], v)
		}
	}
	return into
}

// plain writes a value as it would be typed on a command line.
func plain(value any) string {
	switch v := value.(type) {
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = plain(item)
			if items[i] == item {
				items[i] = strconv.Quote(items[i])
			}
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprint(value)
}

// axis is keys that vary together, and their values at each step.
type axis struct {
	keys  []string
	steps [][]string
}

// Space is the points of a batch's sweeps.
type Space struct {
	// Keys are those that are swept, in the order of the file, and Axes the same in groups that vary together.
	Keys []string
	Axes [][]string
	// Points has a value for each key.
	Points [][]string
}

// Space multiplies out the sweeps.
func (f *File) Space(d input.Document) (*Space, error) {
	written := d.Keys()
	position := func(key string) int {
		return slices.IndexFunc(written, func(w string) bool { return strings.EqualFold(w, "sweep."+key) || strings.EqualFold(w, "paired."+key) })
	}
	inOrder := func(a, b string) int { return cmp.Or(position(a)-position(b), strings.Compare(a, b)) }
	var groups []map[string][]any
	for key, values := range f.Sweep.flatten("", map[string][]any{}) {
		groups = append(groups, map[string][]any{key: values})
	}
	for _, t := range f.Paired {
		groups = append(groups, t.flatten("", map[string][]any{}))
	}
	var axes []axis
	for _, values := range groups {
		if len(values) == 0 {
			return nil, d.Errorf(d.LineOfKey("paired"), "a [[paired]] table has no keys")
		}
		a, err := newAxis(d, slices.SortedFunc(maps.Keys(values), inOrder), values)
		if err != nil {
			return nil, err
		}
		axes = append(axes, a)
	}
	slices.SortFunc(axes, func(a, b axis) int { return inOrder(a.keys[0], b.keys[0]) })
	s := &Space{Points: [][]string{nil}}
	for _, a := range axes {
		if err := s.multiply(d, a); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func newAxis(d input.Document, keys []string, values map[string][]any) (axis, error) {
	a := axis{keys: keys, steps: make([][]string, len(values[keys[0]]))}
	for _, key := range keys {
		switch n := len(values[key]); {
		case n == 0:
			return a, d.Errorf(d.LineOfKey(key), "%s has no values", key)
		case n != len(a.steps):
			return a, d.Errorf(d.LineOfKey(key), "%s has %d values, but %s, which is paired with it, has %d", key, n, keys[0], len(a.steps))
		}
		for i, value := range values[key] {
			a.steps[i] = append(a.steps[i], plain(value))
		}
	}
	seen := map[string]bool{}
	for _, step := range a.steps {
		text := strings.Join(step, ", ")
		if seen[report.FoldLabel(text)] {
			return a, d.Errorf(d.LineOfKey(keys[0]), "%s has %s twice", strings.Join(keys, ", "), text)
		}
		seen[report.FoldLabel(text)] = true
	}
	return a, nil
}

func (s *Space) multiply(d input.Document, a axis) error {
	for _, key := range a.keys {
		switch {
		case slices.Contains(s.Keys, key):
			return d.Errorf(d.LineOfKey(key), "%s is swept twice", key)
		case key == GPULabel || key == "gpus":
			return d.Errorf(d.LineOfKey(key), `a sweep is over the keys of a GPU config; list the GPUs before the first table, as gpus = ["v100", "a100"]`)
		}
	}
	if len(s.Points)*len(a.steps) > MaxCells {
		return d.Errorf(d.LineOfKey(a.keys[0]), "the sweeps make more than %d cells", MaxCells)
	}
	points := make([][]string, 0, len(s.Points)*len(a.steps))
	for _, point := range s.Points {
		for _, step := range a.steps {
			points = append(points, slices.Concat(point, step))
		}
	}
	s.Keys, s.Axes, s.Points = append(s.Keys, a.keys...), append(s.Axes, a.keys), points
	return nil
}

// Overrides gives a point as KEY=VALUE.
func (s *Space) Overrides(point []string) []string {
	overrides := make([]string, len(point))
	for i, value := range point {
		overrides[i] = s.Keys[i] + "=" + value
	}
	return overrides
}
