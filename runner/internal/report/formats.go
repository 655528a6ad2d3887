package report

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// WriteText writes the table for people.
func (t *Table) WriteText(to io.Writer) error {
	const longest = 60
	buffered := bufio.NewWriter(to)
	w := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', tabwriter.AlignRight)
	line := func(cells ...string) { fmt.Fprintln(w, strings.Join(cells, "\t")+"\t") }
	columns := t.ReadableColumns()
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = Printable(c.Name)
	}
	line(cells...)
	for _, r := range t.Rows {
		for i, c := range columns {
			cells[i] = Display(c.Name, c.Value(r))
			if c.Name == "kernel" {
				cells[i] = shorten(cells[i], longest)
			}
		}
		line(cells...)
	}
	if len(t.Means) > 0 {
		fmt.Fprintf(w, "\nGeometric mean of the speed-ups over %s:\n", t.BaselineName())
		var labels []string
		for _, label := range t.ConfigLabels() {
			labels = append(labels, Printable(label))
		}
		line(append(labels, "speedup", "rows")...)
	}
	for _, m := range t.Means {
		var values []string
		for _, label := range t.ConfigLabels() {
			values = append(values, Printable(m.Labels[label]))
		}
		line(append(values, m.Speedup.Display(), fmt.Sprintf("%d of %d", m.Count, m.Of))...)
	}
	return errors.Join(w.Flush(), buffered.Flush())
}

// machineColumns adds those that are of more use to a script than to a reader.
func (t *Table) machineColumns() []Column {
	columns := t.columns()
	if t.Baseline != nil {
		columns = append(columns, Column{"speedup_geomean", func(r *Row) Value {
			if r.Mean == nil {
				return Value{}
			}
			return positive(r.Mean.Speedup.Value)
		}})
	}
	return append(columns, Column{"dir", func(r *Row) Value { return textValue(r.Dir) }})
}

// WriteCSV writes a header and the rows, and nothing else.
func (t *Table) WriteCSV(to io.Writer) error {
	w, columns := csv.NewWriter(to), t.machineColumns()
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = spreadsheetText(c.Name)
	}
	_ = w.Write(cells) // the writer keeps its first error
	for _, r := range t.Rows {
		for i, c := range columns {
			value := c.Value(r)
			cells[i] = value.Text
			if !value.IsNumber {
				cells[i] = spreadsheetText(value.Text)
			}
		}
		_ = w.Write(cells)
	}
	w.Flush()
	return w.Error()
}

// MarshalJSON writes a number as one.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.IsNumber {
		return []byte(v.Text), nil
	}
	return json.Marshal(v.Text)
}

type jsonMean struct {
	Labels  map[string]string `json:"labels"`
	Speedup float64           `json:"speedup,omitempty"`
	Low     float64           `json:"speedup_low,omitempty"`
	High    float64           `json:"speedup_high,omitempty"`
	Count   int               `json:"count"`
	Of      int               `json:"of"`
}

// WriteJSON writes the rows as objects with the keys of WriteCSV's header.
func (t *Table) WriteJSON(to io.Writer) error {
	document := struct {
		Labels   []string           `json:"labels"`
		Rows     []map[string]Value `json:"rows"`
		Baseline map[string]string  `json:"baseline,omitempty"`
		Means    []jsonMean         `json:"geomeans,omitempty"`
		Notes    []string           `json:"notes,omitempty"`
	}{Labels: t.Labels(), Rows: []map[string]Value{}, Baseline: t.Baseline, Notes: t.Notes}
	columns := append(t.machineColumns(), Column{"cause", func(r *Row) Value { return textValue(r.Cause) }})
	for _, r := range t.Rows {
		row := make(map[string]Value, len(columns))
		for _, c := range columns {
			if value := c.Value(r); value.Text != "" {
				row[c.Name] = value
			}
		}
		document.Rows = append(document.Rows, row)
	}
	for _, m := range t.Means {
		document.Means = append(document.Means, jsonMean{m.Labels, m.Speedup.Value, m.Speedup.Low, m.Speedup.High, m.Count, m.Of})
	}
	return PrintJSON(to, document)
}
