package page

import (
	"fmt"
	"html"
	"html/template"
	"image/color"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/warpsim/warpsim/runner/internal/report"
)

// The widths of charts, in points.
const (
	wide    = 860
	half    = 420
	third   = 277
	quarter = 205
)

type shade uint32

const (
	ink   shade = 0x333a45
	faint shade = 0xe3e6ea
	grey  shade = 0xb4bac2
)

// shadeOf returns the colour of a series. They are Okabe and Ito's, which the colour-blind can tell apart.
func shadeOf(series int) shade {
	palette := [maxSeries]shade{0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0x56b4e9, 0xcc79a7, 0xd9c520, 0x555555}
	base := palette[series%maxSeries]
	// Further series get the same hues, first paler and then darker.
	const halves, white = 0x7f7f7f, 0x808080
	return [...]shade{base, base>>1&halves + white, base >> 1 & halves}[series/maxSeries%3]
}

const maxSeries = 8

func (s shade) RGBA() (r, g, b, a uint32) {
	return color.RGBA{R: uint8(s >> 16), G: uint8(s >> 8), B: uint8(s), A: 255}.RGBA()
}

// CSS is for the template.
func (s shade) CSS() string { return fmt.Sprintf("#%06x", uint32(s)) }

// legendEntry is drawn by the page, where long names can wrap.
type legendEntry struct {
	Name  string
	Shade shade
}

// figure is a chart as the template shows it.
type figure struct {
	Title  string
	Width  int
	SVG    template.HTML
	Legend []legendEntry
}

// chart is a plot whose parts may have tooltips.
type chart struct {
	*plot.Plot
	legend []legendEntry
	tips   []tip
}

type tip struct {
	area vg.Rectangle
	text string
}

func newChart(x, y string) *chart {
	c := &chart{Plot: plot.New()}
	c.X.Label.Text, c.Y.Label.Text = x, y
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 9}
		axis.Label.TextStyle.Font, axis.Tick.Label.Font, axis.Label.TextStyle.Color, axis.Tick.Label.Color = face, face, ink, ink
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding, axis.Label.Padding = grey, grey, 3, 0, 3
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	return c
}

// roundTicks are at multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	const about = 5
	step := math.Pow(10, math.Floor(math.Log10((high-low)/about)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > about+1 {
			step *= factor
		}
	}
	for i := math.Ceil(low / step); i*step <= high && len(ticks) < 3*about; i++ {
		label := humanize.FtoaWithDigits(i*step+0, 6)
		if high >= 1e4 || high < 1e-2 {
			value, prefix := humanize.ComputeSI(i * step)
			label = strings.TrimSpace(fmt.Sprintf("%.6g %s", value, prefix))
		}
		ticks = append(ticks, plot.Tick{Value: i * step, Label: label})
	}
	return ticks
}

// name puts names at 0, 1, 2 and so on along an axis, leaving some out if there is no room for more than so many.
func name(axis *plot.Axis, names []string, longest, most int) {
	var ticks plot.ConstantTicks
	for i := 0; i < len(names); i += (len(names) + most - 1) / most {
		label := []rune(report.Printable(names[i]))
		if len(label) > longest {
			label = append(label[:longest-1], '…')
		}
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: string(label)})
	}
	axis.Tick.Marker, axis.Min, axis.Max = ticks, -0.5, float64(len(names))-0.5
}

// rowsDown names rows from the top.
func (c *chart) rowsDown(names []string) {
	name(&c.Y, names, 28, max(len(names), 1))
	c.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
}

func (c *chart) gridLines() {
	c.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: faint, Width: 0.5}})
}

// box is a rectangle in the units of the axes. With no shade it is only a place for its tip.
type box struct {
	x0, x1, y0, y1 float64
	shade          shade
	tip            string
}

// boxes is a plot.Plotter.
type boxes struct {
	chart *chart
	list  []box
}

func (c *chart) addBoxes(list ...box) { c.Add(boxes{c, list}) }

func (b boxes) DataRange() (xmin, xmax, ymin, ymax float64) {
	xmin, xmax, ymin, ymax = math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, r := range b.list {
		xmin, xmax, ymin, ymax = min(xmin, r.x0), max(xmax, r.x1), min(ymin, r.y0), max(ymax, r.y1)
	}
	return xmin, xmax, ymin, ymax
}

func (b boxes) Plot(canvas draw.Canvas, p *plot.Plot) {
	const thinnest, easyToHit = 0.7, 3
	x, y := p.Transforms(&canvas)
	for _, r := range b.list {
		area := vg.Rectangle{Min: vg.Point{X: x(r.x0), Y: min(y(r.y0), y(r.y1))}, Max: vg.Point{X: x(r.x1), Y: max(y(r.y0), y(r.y1))}}
		// A gap tells neighbours apart.
		area.Max.X = max(area.Max.X-thinnest, area.Min.X+thinnest)
		if r.shade != 0 {
			canvas.SetColor(r.shade)
			canvas.Fill(area.Path())
		}
		if area.Size().X < easyToHit {
			area.Min.X, area.Max.X = area.Min.X-easyToHit, area.Max.X+easyToHit
		}
		if area.Size().Y < easyToHit {
			area.Min.Y, area.Max.Y = area.Min.Y-easyToHit, area.Max.Y+easyToHit
		}
		if r.tip != "" {
			b.chart.tips = append(b.chart.tips, tip{area, r.tip})
		}
	}
}

func (c *chart) figure(title string, width, height int) figure {
	const margin = 6
	canvas := vgsvg.New(vg.Length(width), vg.Length(height))
	c.Draw(draw.Crop(draw.New(canvas), 0, -margin, 0, -margin))
	var svg strings.Builder
	_, _ = canvas.WriteTo(&svg) // a Builder does not fail
	_, drawn, _ := strings.Cut(strings.TrimSuffix(svg.String(), "</svg>\n"), "<svg")
	svg.Reset()
	svg.WriteString("<svg" + drawn)
	for _, t := range c.tips {
		fmt.Fprintf(&svg, `<rect class="tip" x="%.1f" y="%.1f" width="%.1f" height="%.1f"><title>%s</title></rect>`,
			t.area.Min.X, vg.Length(height)-t.area.Max.Y, t.area.Size().X, t.area.Size().Y, html.EscapeString(report.Printable(t.text)))
	}
	// The library escapes the text that it draws.
	return figure{Title: title, Width: width, SVG: template.HTML(svg.String() + "</svg>"), Legend: c.legend}
}
