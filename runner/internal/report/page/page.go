// Package page writes a report as one HTML file that needs nothing else. Its charts are SVG, drawn here.
package page

import (
	_ "embed" // for the template
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/report"
)

//go:embed page.html
var layout string

// maxDetailed is the most runs that each get charts of their own.
const maxDetailed = 8

type document struct {
	Title, Version string
	Notes          []string
	Sections       []section
}

type section struct {
	Title, Remark string
	Major         bool
	Tiles         []tile
	Figures       []figure
	Table         *grid
}

type tile struct{ Name, Value string }

// Write writes a page with a title. For each run that it shows in detail, it asks for the checkpoints.
func Write(out io.Writer, title string, t *report.Table, checkpoints func(dir string) []report.Checkpoint, version string) error {
	page, err := template.New("page").Parse(layout)
	if err != nil {
		return err
	}
	d := document{Title: title, Version: version, Notes: t.Notes}
	isBatch := slices.Contains(t.Labels(), report.JobLabel)
	if isBatch || len(t.Sources) > 1 || t.Grain != report.PerRun {
		d.Sections = slices.Concat(barSection(t), comparisons(t), []section{{Title: "Statistics", Remark: "Click a heading to sort.", Table: gridOf(t)}})
	}
	switch {
	case isBatch:
	case len(t.Sources) > maxDetailed:
		d.Notes = append(d.Notes, fmt.Sprintf("a report on at most %d runs also has the charts of each", maxDetailed))
	default:
		for _, source := range t.Sources {
			r, err := readRun(source, checkpoints(source.Dir))
			if err != nil {
				return err
			}
			sections := r.sections()
			if len(d.Sections) > 0 {
				sections[0].Title, sections[0].Major = source.Dir, true
			}
			d.Sections = append(d.Sections, sections...)
		}
	}
	var text strings.Builder
	if err := page.Execute(&text, d); err != nil {
		return err
	}
	_, err = io.WriteString(out, report.PrintableLines(text.String()))
	return err
}
