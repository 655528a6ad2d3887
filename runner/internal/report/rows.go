package report

import (
	"fmt"
	"slices"
	"strings"
)

// rowReader makes the rows of one source.
type rowReader struct {
	*Source
	patterns []string

	rows     []*Row
	last     figures
	diverged bool
}

func (r *rowReader) read(grain Grain) error {
	if r.Unread {
		r.rows = []*Row{{Source: r.Source}}
		return nil
	}
	ending, err := ReadEnding(r.Dir)
	if err != nil {
		return err
	}
	var s summary
	if err := decodeNumbers(ending.summary, &s); err != nil {
		return fmt.Errorf("the statistics of %s are damaged: %w", r.Dir, err)
	}
	clock := ClockMHz(r.Dir)
	r.diverged = ending.Difference != nil
	switch grain {
	case PerKernel:
		return EachKernel(r.Dir, func(kernel *object) error {
			r.add(figuresOf(*kernel, clock), "id")
			return nil
		})
	case PerName:
		var groups []object
		err = decodeNumbers(s.ByName, &groups)
		for _, group := range groups {
			r.add(figuresOf(group, clock), "launches")
		}
		return err
	default:
		r.add(s.totals(clock), "")
		return nil
	}
}

func (r *rowReader) add(f figures, numberKey string) {
	row := &Row{Source: r.Source, Number: f[numberKey], Kernel: f["name"], diverged: r.diverged}
	if cycles := f["cycles"].Number(); r.State == Done && cycles > 0 {
		scale := 1.0
		if seconds := f["seconds"]; seconds.IsNumber {
			scale = seconds.Number() / cycles
		}
		row.Time = Interval{scale * cycles, scale * f["cycles_low"].Number(), scale * f["cycles_high"].Number()}
	}
	for _, pattern := range r.patterns {
		if value, found := f[pattern]; found {
			row.stats = append(row.stats, stat{pattern, value})
		} else if strings.Contains(pattern, "*") {
			for key, value := range f {
				if matches(pattern, key) {
					row.stats = append(row.stats, stat{key, value})
				}
			}
		}
	}
	slices.SortFunc(row.stats, func(a, b stat) int { return strings.Compare(a.key, b.key) })
	r.rows, r.last = append(r.rows, row), f
}
