package study

import (
	"maps"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/sim"
)

// Exclusions decides which cells to leave out.
type Exclusions struct {
	document input.Document
	rules    []rule
}

// rule matches a cell if each of its labels matches one of some patterns.
type rule struct {
	patterns map[string][]sim.NamePattern
	line     int
	used     bool
}

func (r *rule) matches(labels map[string]string, job string) bool {
	for label, patterns := range r.patterns {
		matchesLabel := func(p sim.NamePattern) bool {
			return p.Matches(report.FoldLabel(labels[label])) || label == JobLabel && p.Matches(report.FoldLabel(job))
		}
		if !slices.ContainsFunc(patterns, matchesLabel) {
			return false
		}
	}
	return true
}

// Exclusions reads the [[exclude]] tables, whose keys must be among some labels.
func (f *File) Exclusions(d input.Document, labels []string) (*Exclusions, error) {
	e := &Exclusions{document: d}
	lines := append(d.Lines(`^\s*\[\[\s*exclude\s*\]\]`), d.LineOfKey("exclude"))
	for i, t := range f.Exclude {
		r := rule{patterns: map[string][]sim.NamePattern{}, line: lines[min(i, len(lines)-1)]}
		values := t.flatten("", map[string][]any{})
		for _, label := range slices.Sorted(maps.Keys(values)) {
			if !slices.Contains(labels, label) {
				return nil, d.Errorf(r.line, "cells do not differ in %q%s", label, input.Suggest(label, labels))
			}
			r.patterns[label] = nil // an empty list matches nothing
			for _, value := range values[label] {
				r.patterns[label] = append(r.patterns[label], sim.NewNamePattern(report.FoldLabel(plain(value))))
			}
		}
		e.rules = append(e.rules, r)
	}
	return e, nil
}

// Exclude reports whether a cell is left out. A rule may also call its job by its name without its arguments.
func (e *Exclusions) Exclude(labels map[string]string, job string) (excluded bool) {
	for i := range e.rules {
		if r := &e.rules[i]; r.matches(labels, job) {
			r.used = true
			excluded = true
		}
	}
	return excluded
}

// CheckUsed reports a rule that has matched nothing, and so is probably misspelt.
func (e *Exclusions) CheckUsed() error {
	for _, r := range e.rules {
		if !r.used {
			return e.document.Errorf(r.line, "this exclusion matches no cell")
		}
	}
	return nil
}

// BaselineLabels returns the labels of the cells with which the others are compared.
func (f *File) BaselineLabels(d input.Document) (map[string]string, error) {
	labels := map[string]string{}
	for label, values := range f.Baseline.flatten("", map[string][]any{}) {
		if len(values) != 1 {
			return nil, d.Errorf(d.LineOfKey("baseline"), "the baseline needs one value of %s", label)
		}
		labels[label] = plain(values[0])
	}
	return labels, nil
}
