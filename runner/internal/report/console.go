package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/warpsim/warpsim/sim"
)

const (
	barInterval = 200 * time.Millisecond
	logInterval = time.Minute
	maxWarnings = 100
	barSteps    = 1000
)

// Console is what the user sees while a run goes on: a bar on a terminal, and an occasional line in a log.
type Console struct {
	out      io.Writer
	interval time.Duration
	warned   map[string]bool

	bar     *progressbar.ProgressBar // only on a terminal
	lines   int                      // that ShowLines has left there
	meter   Meter
	shownAt time.Time
}

// NewConsole returns a console that writes to out, which may be nil.
func NewConsole(out io.Writer) *Console {
	if out == nil {
		out = io.Discard
	}
	c := &Console{out: out, interval: logInterval, warned: map[string]bool{}, shownAt: time.Now()}
	if IsTerminal(out) {
		c.interval = barInterval
	}
	return c
}

// IsTerminal reports whether a writer is one.
func IsTerminal(out io.Writer) bool {
	f, ok := out.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// write ignores errors: a run is not to fail because nobody is listening.
func (c *Console) write(text string) {
	c.ClearProgress()
	_, _ = io.WriteString(c.out, PrintableLines(text))
}

// Printf writes a line.
func (c *Console) Printf(format string, args ...any) {
	c.write("warpsim: " + fmt.Sprintf(format, args...) + "\n")
}

// Warn writes a warning, unless it has been written before.
func (c *Console) Warn(message string) {
	if c.warned[message] || len(c.warned) > maxWarnings {
		return
	}
	c.warned[message] = true
	if len(c.warned) > maxWarnings {
		message = fmt.Sprintf("there have been %d warnings, and no more are shown", maxWarnings)
	}
	c.Printf("warning: %s", message)
}

// ProgressDue reports whether it is time to show progress again.
func (c *Console) ProgressDue(now time.Time) bool { return now.Sub(c.shownAt) >= c.interval }

// ClearProgress removes the bar, if there is one.
func (c *Console) ClearProgress() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
	if c.lines > 0 {
		fmt.Fprintf(c.out, "\r\x1b[%dA\x1b[J", c.lines) // up, and clear from there on
		c.lines = 0
	}
}

// ShowLines shows the progress of several things. On a terminal they replace the last that were shown.
func (c *Console) ShowLines(lines []string) {
	c.shownAt = time.Now()
	columns, rows := c.size()
	if c.interval == logInterval || columns == 0 {
		for _, line := range lines {
			c.Printf("%s", line)
		}
		return
	}
	var text strings.Builder
	lines = lines[:min(len(lines), rows-1)]
	for _, line := range lines {
		text.WriteString(shorten(line, columns-1) + "\n")
	}
	c.write(text.String())
	c.lines = len(lines)
}

// size is that of the terminal, or zero if there is none large enough to draw on.
func (c *Console) size() (columns, rows int) {
	const least = 24
	if f, ok := c.out.(*os.File); ok {
		if columns, rows, err := term.GetSize(int(f.Fd())); err == nil && columns >= least && rows > 0 {
			return columns, rows
		}
	}
	return 0, 0
}

func (c *Console) show(text string, done, total int64) {
	text = Printable(text)
	if c.interval == logInterval {
		c.Printf("%s", text)
		return
	}
	const barWidth, decoration = 12, 10
	// A line that wraps cannot be redrawn in place.
	if columns, _ := c.size(); columns > 0 {
		text = strings.ToValidUTF8(text[:min(len(text), columns-barWidth-decoration)], "")
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(c.out), progressbar.OptionSetWidth(barWidth),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	}
	// A bar that is full stops drawing.
	_ = c.bar.Set(min(int(barSteps*float64(done)/float64(max(total, 1))), barSteps-1))
	c.bar.Describe(text)
}

// ShowCatchUp shows how far a resumed workload has got towards its checkpoint.
func (c *Console) ShowCatchUp(done, total int64) {
	c.shownAt = time.Now()
	c.show((&Activity{CallsDone: done, CallsToRepeat: total}).String(), done, total)
}

// ShowProgress shows the current launch, the rate, the time left in that launch, and the size of the run's data.
func (c *Console) ShowProgress(now time.Time, p sim.Progress, dataBytes int64) {
	activity := c.meter.Measure(now, &p)
	c.shownAt = now
	c.show(fmt.Sprintf("%v; %s saved", &activity, humanize.IBytes(uint64(dataBytes))), p.Current.BlocksDone, p.Current.Blocks)
}

func si(x float64) string { return strings.TrimSpace(humanize.SIWithDigits(x, 1, "")) }

// shorten makes a name printable, and cuts it to so many bytes.
func shorten(name string, longest int) string {
	name = Printable(name)
	if len(name) <= longest {
		return name
	}
	return strings.ToValidUTF8(name[:longest-3], "") + "..."
}

// Position says where a device stands.
func Position(p *sim.Progress) string {
	k := p.Current
	k.Name = Printable(k.Name)
	switch {
	case k.ID == 0:
		return fmt.Sprintf("after %d launches", p.Launches)
	case !k.Started:
		return fmt.Sprintf("before kernel %d (%s)", k.ID, k.Name)
	case k.Timed:
		return fmt.Sprintf("in kernel %d (%s) at cycle %d, with %d of %d blocks done", k.ID, k.Name, k.Cycles, k.BlocksDone, k.Blocks)
	default:
		return fmt.Sprintf("in kernel %d (%s) after %d thread instructions, with %d of %d blocks done", k.ID, k.Name, k.ThreadInsts, k.BlocksDone, k.Blocks)
	}
}
