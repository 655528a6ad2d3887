package cli

import "github.com/spf13/cobra"

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify RUN_DIR",
		Short:   "Check every file that a run's results depend on",
		Example: "  warpsim verify runs/a",
		Args:    cobra.ExactArgs(1),
		RunE:    func(verb *cobra.Command, args []string) error { return a.runner.Verify(verb.OutOrStdout(), args[0]) },
	}
}
