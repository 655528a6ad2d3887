package runner

import (
	"fmt"
	"io"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/run"
)

// Verify reads every file that a run's results depend on, and returns everything that is wrong with them.
// If nothing is, it writes how much it has checked, and what it could not check.
func (r *Runner) Verify(out io.Writer, dir string) error {
	checked, err := run.Verify(dir)
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s is whole: %d checkpoints, %d blobs, %d other files\n", report.Printable(dir), checked.Checkpoints, checked.Blobs, checked.Files)
	for _, gap := range checked.Unchecked {
		fmt.Fprintf(&text, "not checked: %s\n", report.Printable(gap))
	}
	_, err = io.WriteString(out, text.String())
	return err
}
