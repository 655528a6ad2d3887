package cli

import (
	"github.com/spf13/cobra"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// completeFlags tells the shell the values of the flags that have a few, in whichever verbs have them.
func completeFlags(root *cobra.Command) {
	const only, orFiles = cobra.ShellCompDirectiveNoFileComp, cobra.ShellCompDirectiveDefault
	for flag, complete := range map[string]cobra.CompletionFunc{
		"gpu":    cobra.FixedCompletions(runner.Presets(), orFiles),
		"mode":   cobra.FixedCompletions([]string{string(runner.Timing), string(runner.Functional), string(runner.Sampled)}, only),
		"trace":  cobra.FixedCompletions(sim.TraceStreams(), only),
		"format": cobra.FixedCompletions(runner.ReportFormats(), only),
		"per":    cobra.FixedCompletions([]string{"run", "kernel", "name"}, only),
	} {
		for _, verb := range root.Commands() {
			_ = verb.RegisterFlagCompletionFunc(flag, complete) // it fails where there is no such flag
		}
	}
}
