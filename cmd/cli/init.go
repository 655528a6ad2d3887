package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/warpsim/warpsim/runner"
)

func (*app) initCommand() *cobra.Command {
	var kernel, gpu, extension, source string
	verb := &cobra.Command{
		Use:     "init FILE.ptx [--kernel NAME] | init --extension DIR",
		Short:   "Print a job to start from, for the kernels of a PTX file, or write a module for a mechanism of your own",
		Example: "  warpsim init kernels.ptx > job.toml && warpsim run job.toml\n  warpsim init --extension mine && cd mine && go test",
		Args: func(verb *cobra.Command, args []string) error {
			if extension != "" {
				return cobra.ExactArgs(0)(verb, args)
			}
			if source != "" {
				return errors.New("--source is for --extension")
			}
			return cobra.ExactArgs(1)(verb, args)
		},
		RunE: func(verb *cobra.Command, args []string) error {
			if extension != "" {
				return writeExtension(extension, source, verb.ErrOrStderr())
			}
			text, err := runner.StarterJob(args[0], kernel, gpu)
			if err == nil {
				_, err = io.WriteString(verb.OutOrStdout(), runner.Printable(text))
			}
			return err
		},
	}
	verb.Flags().StringVar(&kernel, "kernel", "", "launch only the kernel with this `NAME`")
	verb.Flags().StringVar(&gpu, "gpu", "", "a preset `NAME`, a TOML file or a gpgpusim.config (default v100)")
	verb.Flags().StringVar(&extension, "extension", "", "write a Go module in `DIR` that builds a warpsim with mechanisms of its own")
	verb.Flags().StringVar(&source, "source", "", "the checkout `DIR` of warpsim for that module to use (default: what this one was built from)")
	verb.MarkFlagsMutuallyExclusive("extension", "kernel")
	verb.MarkFlagsMutuallyExclusive("extension", "gpu")
	return verb
}
