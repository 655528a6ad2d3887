package runner

import (
	"fmt"
	"io"

	"github.com/warpsim/warpsim/runner/internal/run"
)

// Verify reads all of a run's checkpoints and data, and returns everything that is wrong with them.
func (r *Runner) Verify(out io.Writer, dir string) error {
	checkpoints, blobs, err := run.Verify(dir)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s is whole: %d checkpoints, %d blobs\n", dir, checkpoints, blobs)
	return err
}
