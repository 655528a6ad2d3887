package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// addOptions declares the flags that run and resume share. One that is not given leaves its field zero.
func addOptions(flags *pflag.FlagSet, o *runner.Options) {
	flags.SortFlags = false
	flags.StringVar(&o.Out, "out", "", "the run `DIR`ectory (default: a fresh one under ./runs)")
	flags.StringVar(&o.GPU, "gpu", "", "a preset `NAME`, a TOML file or a gpgpusim.config (default v100)")
	flags.StringArrayVar(&o.Set, "set", nil, "override one config value, as `KEY=VALUE`; repeatable")
	flags.Func("mode", "`MODE` is timing (the default) or functional", func(text string) error { return o.Mode.UnmarshalText([]byte(text)) })
	flags.StringVar(&o.Kernels, "kernels", "", "time only this `LIST` of launches (3, 3-5,9, 3-, a name pattern); the others run functionally")
	flags.StringVar(&o.Range, "range", "", "time only the launches inside these NVTX ranges (`NAMES` such as step or step#3), or inside cudaProfilerStart")
	flags.Func("from", "time from this `POINT` on; what comes before runs functionally", func(text string) error { return o.From.UnmarshalText([]byte(text)) })
	flags.Func("to", "time up to this `POINT`; the rest runs functionally", func(text string) error { return o.To.UnmarshalText([]byte(text)) })
	flags.Func("warm-up", "warm the caches with about `N` thread instructions before timed work (default: 64 for each byte of L2)", func(text string) error {
		o.WarmUp = new(runner.Count)
		return o.WarmUp.UnmarshalText([]byte(text))
	})
	flags.BoolVar(&o.EndAfterRegions, "end-after-regions", false, "end the run when there is nothing more to time")
	flags.Func("checkpoint-at", "checkpoint at a `POINT` and go on; repeatable", appendPoint(&o.CheckpointAt))
	flags.Func("checkpoint-every", "checkpoint after each `DURATION` of wall time; 0 for never (default 10m)", setDuration(&o.CheckpointEvery))
	flags.Func("stop-at", "checkpoint at a `POINT` and stop; repeatable", appendPoint(&o.StopAt))
	flags.Func("time-limit", "checkpoint and stop within a `DURATION` of wall time", setDuration(&o.TimeLimit))
	flags.Func("host-clock", "the program's own timers follow this `CLOCK`: real (the default) or simulated", func(text string) error { return o.HostClock.UnmarshalText([]byte(text)) })
	flags.BoolVar(&o.NoRecording, "no-recording", false, "keep a program's calls only as far back as a resume needs them")
	flags.BoolVar(&o.NoSnapshots, "no-snapshots", false, "do not trace the program, as for a debugger; a resume then starts it again")
	flags.BoolVar(&o.BriefStats, "brief-stats", false, "leave the finished launches out of stats.json; kernels.jsonl has them")
	flags.StringVar(&o.Trace, "trace", "", "write these `STREAMS`: "+strings.Join(sim.TraceStreams(), ", "))
	flags.Func("trace-core", "trace core `N`, or all with -1 (default 0, or all if only the two tables are traced)", func(text string) error {
		core, err := strconv.Atoi(text)
		o.TraceCore = &core
		if err != nil {
			return errors.New("it is not a whole number")
		}
		return nil
	})
	flags.StringVar(&o.TraceCycles, "trace-cycles", "", "trace only the cycles `FROM-TO`")
	flags.Func("series", "write every counter to series.jsonl after each `N` timed cycles", func(text string) error { return o.Series.UnmarshalText([]byte(text)) })
	flags.IntVar(&o.Threads, "threads", 0, "`N` host threads, which never change a timed result (default: the CPUs that this process may use)")
	flags.BoolVar(&o.FindRaces, "find-races", false, "report data races between the blocks of a launch, and reads of asynchronous copies that nothing waited for; needs --mode functional")
	flags.BoolVar(&o.Portable, "portable", false, "do not use AVX2, or compile code at run time; the results are the same")
}

func appendPoint(list *runner.Points) func(string) error {
	return func(text string) error {
		var point sim.Point
		err := point.UnmarshalText([]byte(text))
		*list = append(*list, point)
		return err
	}
}

func setDuration(field **runner.Duration) func(string) error {
	return func(text string) error {
		*field = new(runner.Duration)
		return (*field).UnmarshalText([]byte(text))
	}
}
