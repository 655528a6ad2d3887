package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/warpsim/warpsim/runner"
)

func (*app) initCommand() *cobra.Command {
	var kernel, gpu string
	verb := &cobra.Command{
		Use:     "init FILE.ptx [--kernel NAME]",
		Short:   "Print a job to start from, for the kernels of a PTX file",
		Example: "  warpsim init kernels.ptx > job.toml && warpsim run job.toml",
		Args:    cobra.ExactArgs(1),
		RunE: func(verb *cobra.Command, args []string) error {
			text, err := runner.StarterJob(args[0], kernel, gpu)
			if err == nil {
				_, err = io.WriteString(verb.OutOrStdout(), runner.Printable(text))
			}
			return err
		},
	}
	verb.Flags().StringVar(&kernel, "kernel", "", "launch only the kernel with this `NAME`")
	verb.Flags().StringVar(&gpu, "gpu", "", "a preset `NAME`, a TOML file or a gpgpusim.config (default v100)")
	return verb
}
