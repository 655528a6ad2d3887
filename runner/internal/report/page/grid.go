package page

import (
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/warpsim/warpsim/runner/internal/report"
)

type grid struct {
	Headings []heading
	Rows     [][]cell
	// keys is how many columns at the left say what a row is.
	keys int
}

type heading struct {
	Name     string
	IsNumber bool
}

var headingWord = regexp.MustCompile(`[^._ ]*[._ ]?`)

// Words are the parts of the name between which it may wrap.
func (h heading) Words() []string { return headingWord.FindAllString(h.Name, -1) }

// cell has a Number if that, and not its Text, is what to sort by.
type cell struct{ Text, Number, Tip string }

func cellOf(key string, v report.Value) cell {
	if v.IsNumber {
		return cell{Text: report.Display(key, v), Number: v.Text}
	}
	return cell{Text: report.Display(key, v)}
}

func newGrid(names []string, rows [][]cell, keys int) *grid {
	g := &grid{Rows: rows, keys: keys}
	for i, name := range names {
		g.Headings = append(g.Headings, heading{name, slices.ContainsFunc(rows, func(row []cell) bool { return row[i].Number != "" })})
	}
	return g
}

func gridOf(t *report.Table) *grid {
	var names []string
	columns := t.ReadableColumns()
	keys := 0
	for i, c := range columns {
		names = append(names, c.Name)
		if slices.Contains(t.Labels(), c.Name) || c.Name == "kernel" {
			keys = i + 1
		}
	}
	rows := make([][]cell, len(t.Rows))
	for i, r := range t.Rows {
		for _, c := range columns {
			rows[i] = append(rows[i], cellOf(c.Name, c.Value(r)))
			if c.Name == "state" {
				rows[i][len(rows[i])-1].Tip = r.Cause
			}
		}
	}
	return newGrid(names, rows, keys)
}

// pixels is an upper estimate of the width that a column needs to be read. Text can wrap, and numbers cannot.
func (g *grid) pixels(column int) int {
	const character, padding, longestText = 8, 14, 16
	characters := 0
	for _, word := range g.Headings[column].Words() {
		characters = max(characters, utf8.RuneCountInString(word)+1)
	}
	for _, row := range g.Rows {
		length := utf8.RuneCountInString(row[column].Text)
		if row[column].Number == "" {
			length = min(length, longestText)
		}
		characters = max(characters, length)
	}
	return characters*character + padding
}

// Parts divides a table that is wider than the page into several, each of which repeats the keys.
func (g *grid) Parts() (parts []*grid) {
	const pagePixels = 1200
	keyPixels := 0
	for column := range g.keys {
		keyPixels += g.pixels(column)
	}
	for from := g.keys; from < len(g.Headings) || parts == nil; {
		to, used := from, keyPixels
		for to < len(g.Headings) && (to == from || used+g.pixels(to) <= pagePixels) {
			used += g.pixels(to)
			to++
		}
		part := &grid{Headings: slices.Concat(g.Headings[:g.keys], g.Headings[from:to])}
		for _, row := range g.Rows {
			part.Rows = append(part.Rows, slices.Concat(row[:g.keys], row[from:to]))
		}
		parts = append(parts, part)
		from = to
	}
	return parts
}
