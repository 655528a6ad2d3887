package cli

import (
	"github.com/spf13/cobra"

	"github.com/warpsim/warpsim/runner"
)

func (a *app) inspectCommand() *cobra.Command {
	var what runner.Inspection
	verb := &cobra.Command{
		Use:     "inspect RUN_DIR [--checkpoint N] [--stacks] [--json]",
		Short:   "List a run's checkpoints, or look inside one",
		Example: "  warpsim inspect runs/a\n  warpsim inspect runs/a --checkpoint 1 --stacks\n  warpsim inspect runs/a --buffer plate --type f32 > plate.npy",
		Args:    cobra.ExactArgs(1),
		RunE: func(verb *cobra.Command, args []string) error {
			return a.runner.Inspect(verb.OutOrStdout(), args[0], &what)
		},
	}
	flags := verb.Flags()
	flags.IntVar(&what.Checkpoint, "checkpoint", 0, "show checkpoint `N`: its position, allocations and launches")
	flags.BoolVar(&what.Stacks, "stacks", false, "show every warp's SIMT stack (default checkpoint: the newest)")
	flags.StringVar(&what.Warp, "warp", "", "show the live registers of warp `BLOCK.WARP`")
	flags.StringVar(&what.Buffer, "buffer", "", "write the allocation with this `NAME` or address to standard output, as .npy")
	flags.StringVar(&what.Type, "type", "", "the `TYPE` of that buffer's elements (default u8)")
	flags.BoolVar(&what.JSON, "json", false, "write JSON")
	return verb
}
