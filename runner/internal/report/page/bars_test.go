package page

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/report"
)

// studyOf compares configs with the first, from each job's times.
func studyOf(t *testing.T, times map[string][]report.Interval) *report.Table {
	t.Helper()
	table := &report.Table{Grain: report.PerRun, Axes: [][]string{{report.JobLabel}, {"size"}}}
	for job, list := range times {
		for i, time := range list {
			source := &report.Source{Labels: map[string]string{report.JobLabel: job, "size": string(rune('1' + i))}, State: report.Done}
			table.Sources = append(table.Sources, source)
			table.Rows = append(table.Rows, &report.Row{Source: source, Time: time})
		}
	}
	if err := table.Compare(map[string]string{"size": "1"}); err != nil {
		t.Fatal(err)
	}
	return table
}

func TestTheLastGroupIsTheGeometricMeanOfWholeConfigs(t *testing.T) {
	s, err := newBarStudy(studyOf(t, map[string][]report.Interval{
		"a": {{Value: 8}, {Value: 4, Low: 2, High: 8}, {Value: 1}},
		"b": {{Value: 8}, {Value: 1}, {}},
	}), "")
	if err != nil {
		t.Fatal(err)
	}
	// The speed-ups are 2, within a factor of 2, and exactly 8.
	means := s.bars[2]
	if math.Abs(means[1].Value-4) > 1e-9 || math.Abs(means[1].High-4*math.Sqrt2) > 1e-9 || means[0].Value != 1 || means[2].Value != 0 {
		t.Errorf("the means are %v", means)
	}
}

func TestFiguresAreExportedWithTheirNamesAsText(t *testing.T) {
	const hostile = "<script>&é→"
	table := studyOf(t, map[string][]report.Interval{hostile: {{Value: 2}, {Value: 1}}, "b": {{Value: 3}, {Value: 4, Low: 3, High: 5}}})
	var svg, pdf bytes.Buffer
	if err := errors.Join(WriteFigure(&svg, table, "", SVG), WriteFigure(&pdf, table, "", PDF)); err != nil {
		t.Fatal(err)
	}
	texts := map[string]bool{}
	for decoder := xml.NewDecoder(&svg); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			t.Fatal(err)
		}
		if text, is := token.(xml.CharData); is {
			texts[string(text)] = true
		}
	}
	for _, want := range []string{hostile, "b", "geometric mean", "size=1", "size=2", "speed-up"} {
		if !texts[want] {
			t.Errorf("the SVG lacks the text %q", want)
		}
	}
	if !strings.HasPrefix(pdf.String(), "%PDF-") || !strings.Contains(pdf.String(), "/FontFile") {
		t.Error("the PDF is none, or lacks its font")
	}
}
