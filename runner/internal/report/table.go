package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/sample"
	"github.com/warpsim/warpsim/sim"
)

// Source is a run to report on: one that was named, or a cell of a batch.
type Source struct {
	Dir    string
	Labels map[string]string
	State  string
	// Cause says why it failed. Unread is set if whatever its directory holds is not to be shown.
	Cause  string
	Unread bool
}

// Done is the state of a run that has finished well.
const Done = "done"

// Table is statistics of runs.
type Table struct {
	// Axes are the labels of the sources, in order. Those in one list vary together.
	Axes    [][]string
	Sources []*Source
	Grain   Grain
	Stats   []string
	Rows    []*Row
	// Baseline is the labels of the rows with which the others are compared, if there are such.
	Baseline map[string]string
	Means    []*Mean
	Notes    []string
}

// Row is a run, or a kernel in it.
type Row struct {
	*Source
	// Number is a launch's, or how many launches have the name.
	Number, Kernel Value
	// Time is in seconds or, if the clock is not known, in cycles. It is zero unless the run is done and was timed.
	Time    Interval
	Speedup Interval
	Mean    *Mean // to which it counts

	stats    []stat
	diverged bool
	base     *Row
	estimate *sample.Estimate
}

type stat struct {
	key string
	Value
}

// Interval is a figure and, if it is an estimate, its 95% interval.
type Interval struct{ Value, Low, High float64 }

// Estimated reports whether there is an interval.
func (i Interval) Estimated() bool { return i.High > 0 }

// Stat returns one of the table's statistics.
func (r *Row) Stat(key string) Value {
	if i, found := slices.BinarySearchFunc(r.stats, key, func(s stat, key string) int { return strings.Compare(s.key, key) }); found {
		return r.stats[i].Value
	}
	return Value{}
}

// Labels lists the labels of the sources.
func (t *Table) Labels() []string { return slices.Concat(t.Axes...) }

// Fill reads the sources. The statistics are chosen by sim.NamePatterns; with none there is a usual set.
func (t *Table) Fill(patterns []string) error { return t.FillOptional(patterns, patterns) }

// FillOptional is Fill, except that only the required ones among the patterns have to match.
func (t *Table) FillOptional(patterns, required []string) error {
	chosen := patterns
	if len(chosen) == 0 {
		chosen = t.Grain.usualStats()
	} else if slices.Contains(chosen, "cycles") {
		// An estimate is never shown without its interval.
		chosen = slices.Insert(slices.Clone(chosen), slices.Index(chosen, "cycles")+1, "cycles_low", "cycles_high")
	}
	var wanted []statPattern
	for _, pattern := range chosen {
		wanted = append(wanted, newStatPattern(pattern))
	}
	rows, known := make([][]*Row, len(t.Sources)), make([]figures, len(t.Sources))
	var readers errgroup.Group
	readers.SetLimit(max(runtime.GOMAXPROCS(0), 8))
	for i, source := range t.Sources {
		readers.Go(func() (err error) {
			reader := rowReader{Source: source, patterns: wanted}
			err = reader.read(t.Grain)
			if i%max(len(t.Sources)/16, 1) == 0 {
				known[i] = reader.last
			}
			rows[i] = reader.rows
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	t.Rows = slices.Concat(rows...)
	t.note(rows)
	return t.chooseColumns(chosen, required, known)
}

// chooseColumns keeps the statistics that some row has. Those that were asked for by name must be among them.
func (t *Table) chooseColumns(chosen, asked []string, known []figures) error {
	present := map[string]bool{}
	for _, r := range t.Rows {
		for _, s := range r.stats {
			present[s.key] = true
		}
	}
	others := figures{}
	for _, f := range known {
		maps.Copy(others, f)
	}
	for _, pattern := range chosen {
		wanted := newStatPattern(pattern)
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(present)), func(key string) bool { return !wanted.matches(key) })
		if len(keys) == 0 && len(others) > 0 && slices.Contains(asked, pattern) {
			return input.Errorf("no row has the statistic %q%s", pattern, input.Suggest(pattern, slices.Sorted(maps.Keys(others))))
		}
		t.Stats = append(t.Stats, slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(t.Stats, key) })...)
	}
	return nil
}

// statPattern chooses statistics by their keys.
type statPattern struct {
	text string
	name sim.NamePattern
}

func newStatPattern(text string) statPattern { return statPattern{text, sim.NewNamePattern(text)} }

func (p statPattern) matches(key string) bool {
	if strings.Contains(key, "__") && !p.asksForNsight() {
		return false
	}
	if !strings.Contains(p.text, "[") {
		return p.name.Matches(key)
	}
	// No key has a bracket, so here one can begin a set of characters, as in l[12].*.
	matched, _ := path.Match(p.text, key) // a malformed pattern matches nothing, and that is reported
	return matched
}

func (t *Table) note(rows [][]*Row) {
	unfinished, diverged, example := 0, 0, ""
	for i, source := range t.Sources {
		if source.State != Done {
			unfinished++
		}
		if len(rows[i]) > 0 && rows[i][0].diverged {
			diverged, example = diverged+1, cmp.Or(example, source.Dir)
		}
	}
	if unfinished > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("%d of %d runs are not done; `warpsim status` says why", unfinished, len(t.Sources)))
	}
	if diverged > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("in %d runs the device gave the recording a reply that the program had not had, such as a time or a racy result; see first_difference in %s/stats.json", diverged, example))
	}
}
