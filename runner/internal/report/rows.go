package report

import (
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/sample"
)

// rowReader makes the rows of one source.
type rowReader struct {
	*Source
	patterns []statPattern
	grain    Grain

	rows     []*Row
	last     figures
	diverged bool
}

func (r *rowReader) read(grain Grain) error {
	if r.Unread {
		r.rows = []*Row{{Source: r.Source}}
		return nil
	}
	var s summary
	if err := ReadSummary(r.Dir, &s); err != nil {
		return err
	}
	clock := clockMHz(r.Dir)
	r.grain = grain
	r.diverged = s.Difference != nil
	switch grain {
	case PerKernel:
		return EachLaunch(r.Dir, func(kernel *object) error {
			r.add(figuresOf(*kernel, clock))
			return nil
		})
	case PerName:
		var groups struct {
			ByName []object `json:"by_name"`
		}
		err := ReadSummary(r.Dir, &groups)
		for _, group := range groups.ByName {
			r.add(figuresOf(group, clock))
		}
		return err
	case PerInstruction, PerSM, PerSlice, PerChannel:
		parts, err := readDetails(r.Dir, grain)
		for _, part := range parts {
			r.add(figuresOf(part, clock))
		}
		return err
	case PerInterval:
		return EachInterval(r.Dir, func(interval *object) { r.add(figuresOf(*interval, clock)) })
	default:
		r.add(s.totals(clock))
		if !s.isEstimate() {
			return nil
		}
		var typed struct{ Estimate *sample.Estimate }
		err := ReadSummary(r.Dir, &typed)
		r.rows[0].estimate = typed.Estimate
		return err
	}
}

func (r *rowReader) add(f figures) {
	if slices.ContainsFunc(r.patterns, statPattern.asksForNsight) {
		f.addNsight()
	}
	row := &Row{Source: r.Source, Number: f[r.grain.numberKey()], Kernel: f["name"], diverged: r.diverged}
	if cycles := f["cycles"].Number(); r.State == Done && cycles > 0 {
		scale := 1.0
		if seconds := f["seconds"]; seconds.IsNumber {
			scale = seconds.Number() / cycles
		}
		row.Time = Interval{scale * cycles, scale * f["cycles_low"].Number(), scale * f["cycles_high"].Number()}
	}
	for _, pattern := range r.patterns {
		if key, wantsEnds := strings.CutSuffix(pattern.text, "_*"); wantsEnds && f["counters_low."+key].IsNumber {
			f[key+"_low"], f[key+"_high"] = f["counters_low."+key], f["counters_high."+key]
		}
		if value, found := f[pattern.text]; found {
			row.stats = append(row.stats, stat{pattern.text, value})
		} else if strings.ContainsAny(pattern.text, "*?[") {
			for key, value := range f {
				if pattern.matches(key) {
					row.stats = append(row.stats, stat{key, value})
				}
			}
		}
	}
	slices.SortFunc(row.stats, func(a, b stat) int { return strings.Compare(a.key, b.key) })
	r.rows, r.last = append(r.rows, row), f
}
