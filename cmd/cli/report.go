package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/warpsim/warpsim/runner"
)

func (a *app) reportCommand() *cobra.Command {
	var options runner.ReportOptions
	verb := &cobra.Command{
		Use:   "report DIR... [--format FORMAT]",
		Short: "Write the statistics of runs or batches as a table, a page with charts, or a figure",
		Example: `  warpsim report runs/study
  warpsim report runs/study --format csv --stats cycles,l2.*,stalls.* --baseline gpu=v100
  warpsim report runs/a runs/b --per kernel --baseline runs/a
  warpsim report runs/a --format html > a.html
  warpsim report runs/study --format pdf > speedup.pdf
  warpsim report runs/a --per instruction
  warpsim report runs/a --format perfetto > timeline.json`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(verb *cobra.Command, args []string) error {
			return a.runner.Report(verb.OutOrStdout(), args, &options)
		},
	}
	flags := verb.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Format, "format", "text", "the `FORMAT`: "+strings.Join(runner.ReportFormats(), ", "))
	flags.StringVar(&options.Per, "per", "run", "a row for each `THING`: run, kernel (each launch), name (the launches of one name), instruction, sm, slice, channel or interval")
	flags.StringSliceVar(&options.Stats, "stats", nil, "the statistics, as a `LIST` of keys of stats.json with * as a wildcard")
	flags.StringVar(&options.Baseline, "baseline", "", "give speed-ups over a `RUN`, or over the cells with labels such as gpu=v100,l2.size=6MiB")
	return verb
}
