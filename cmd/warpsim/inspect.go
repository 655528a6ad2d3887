package main

import (
	"github.com/spf13/cobra"

	"github.com/warpsim/warpsim/runner"
)

func (a *app) inspectCommand() *cobra.Command {
	var what runner.Inspection
	verb := &cobra.Command{
		Use:     "inspect RUN_DIR [--checkpoint N] [--stacks] [--json]",
		Short:   "List a run's checkpoints, or look inside one",
		Example: "  warpsim inspect runs/a\n  warpsim inspect runs/a --checkpoint 1 --stacks",
		Args:    cobra.ExactArgs(1),
		RunE: func(verb *cobra.Command, args []string) error {
			return a.runner.Inspect(verb.OutOrStdout(), args[0], what)
		},
	}
	flags := verb.Flags()
	flags.IntVar(&what.Checkpoint, "checkpoint", 0, "show checkpoint `N`: its position, allocations and launches")
	flags.BoolVar(&what.Stacks, "stacks", false, "show every warp's SIMT stack (default checkpoint: the newest)")
	flags.BoolVar(&what.JSON, "json", false, "write JSON")
	return verb
}
