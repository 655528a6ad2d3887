package page

import (
	"io"
	"strings"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/warpsim/warpsim/runner/internal/report"
)

// FigureFormat is a kind of file that holds one figure.
type FigureFormat string

// The formats.
const (
	SVG FigureFormat = "svg"
	PDF FigureFormat = "pdf"
)

// The measures of an exported figure, in points.
const (
	plotHeight   = 150
	figureMargin = 4
	legendLine   = 12
	swatch       = 7
)

// WriteFigure writes the grouped bars of a table that has a baseline: its speed-ups or, if stat is not empty,
// that statistic over the baseline's.
func WriteFigure(out io.Writer, t *report.Table, stat string, format FigureFormat) error {
	s, err := newBarStudy(t, stat)
	if err != nil {
		return err
	}
	c, namesHeight := s.chart(s.width())
	style := c.Y.Tick.Label
	style.XAlign, style.YAlign = draw.XLeft, draw.YCenter
	places, legend := layOutLegend(c.legend, style, vg.Length(s.width()))
	width, height := legend.X+2*figureMargin, legend.Y+vg.Length(plotHeight+namesHeight)+3*figureMargin

	paint := func(canvas vg.CanvasSizer) {
		all := draw.New(canvas)
		c.Draw(draw.Crop(all, figureMargin, -figureMargin, figureMargin, -legend.Y-2*figureMargin))
		for i, entry := range c.legend {
			at := vg.Point{X: figureMargin + places[i].X, Y: height - figureMargin - places[i].Y - legendLine/2}
			all.SetColor(entry.Shade)
			all.Fill(vg.Rectangle{Min: at.Add(vg.Point{Y: -swatch / 2}), Max: at.Add(vg.Point{X: swatch, Y: swatch / 2})}.Path())
			all.FillText(style, at.Add(vg.Point{X: swatch + 3}), entry.Name)
		}
	}
	if format == PDF {
		canvas := vgpdf.New(width, height)
		paint(canvas)
		_, err = canvas.WriteTo(out)
		return err
	}
	canvas := vgsvg.New(width, height)
	paint(canvas)
	var svg strings.Builder
	_, _ = canvas.WriteTo(&svg) // a Builder does not fail
	// These fonts have the widths of the one that the figure was laid out with.
	_, err = io.WriteString(out, strings.ReplaceAll(svg.String(), "font-family:Liberation Sans;", "font-family:Liberation Sans,Arial,Helvetica,sans-serif;"))
	return err
}

// layOutLegend puts the entries in equal columns, and measures from the top left. It is wider than asked only if one entry is.
func layOutLegend(entries []legendEntry, style text.Style, width vg.Length) (places []vg.Point, size vg.Point) {
	const gap = 14
	column := vg.Length(1)
	for _, entry := range entries {
		column = max(column, swatch+gap+style.Width(entry.Name))
	}
	size.X = max(width, column)
	columns := min(int(size.X/column), len(entries))
	indent := (size.X - vg.Length(columns)*column) / 2
	for i := range entries {
		places = append(places, vg.Point{X: indent + vg.Length(i%columns)*column, Y: vg.Length(i/columns) * legendLine})
		size.Y = places[i].Y + legendLine
	}
	return places, size
}
