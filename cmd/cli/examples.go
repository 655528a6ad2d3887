package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/warpsim/warpsim/configs"
	"github.com/warpsim/warpsim/runner"
)

func (*app) examplesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "examples [DIR]",
		Short:   "Write out the example jobs and studies, which need no CUDA",
		Example: "  warpsim examples\n  warpsim run examples/jobs/heat/job.toml\n  warpsim batch examples/studies/cache.toml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(verb *cobra.Command, args []string) error {
			dir := append(args, "examples")[0]
			if entries, _ := os.ReadDir(dir); len(entries) > 0 {
				return fmt.Errorf("%w: %s is not empty; name another directory", runner.ErrBadInput, dir)
			}
			if err := os.CopyFS(dir, configs.Examples()); err != nil {
				return err
			}
			fmt.Fprintf(verb.ErrOrStderr(), "warpsim: the examples are in %s; jobs/heat/job.toml is the one to start with\n", runner.Printable(dir))
			return nil
		},
	}
}
