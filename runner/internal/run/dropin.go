package run

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/warpsim/warpsim/runner/internal/cuda"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/host"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/sim"
)

// RunAsGPGPUSim runs a program, whose command line is not empty, as ./gpgpusim.config and PTX_SIM_MODE_FUNC say.
func (r *Runner) RunAsGPGPUSim(ctx context.Context, commandLine []string) (Result, error) {
	const config = "gpgpusim.config"
	var words []string
	for _, word := range commandLine {
		words = append(words, report.ShellWord(word))
	}
	if _, err := os.Stat(config); err != nil {
		return Result{}, input.Errorf("there is no %s in this directory; copy one here, or choose a GPU with `warpsim run --gpu NAME -- %s`", config, strings.Join(words, " "))
	}
	control, err := gpuconfig.ReadControl(config, strings.Join(words, " "))
	if err != nil {
		return Result{}, err
	}
	options, err := optionsFor(config, &control)
	if err != nil {
		return Result{}, err
	}
	program, err := cuda.Find(commandLine, ".", ".", nil)
	if err != nil {
		return Result{}, err
	}
	gpu, _, err := gpuconfig.Load(config, nil)
	if err != nil {
		return Result{}, err
	}
	return r.standIn(ctx, gpu, control, func(ctx context.Context, quiet *Runner, d *dropIn) (Result, error) {
		s, err := quiet.newSession(ctx, &settings{Options: options, Program: program})
		if err != nil {
			return Result{}, err
		}
		s.dropIn = d
		return s.create(commandLine[0], func() error { return nil })
	})
}

// standIn prints GPGPU-Sim's log around a run.
func (r *Runner) standIn(ctx context.Context, gpu *sim.Config, control gpuconfig.Control, run func(context.Context, *Runner, *dropIn) (Result, error)) (Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d := newDropIn(shownOutput{r.Stdout, cancel}, gpu, control)
	if err := d.flush(); err != nil {
		return Result{}, err
	}
	// Accel-Sim's scripts take anything on standard error for a failure.
	quiet := *r
	if !report.IsTerminal(r.Log) {
		quiet.Log = r.Stdout
	}
	result, err := run(ctx, &quiet, d)
	result.Stopped = result.Stopped && !d.limited
	// Scripts take the last line for success.
	if err == nil && !result.Stopped {
		d.log.Exit()
	}
	return result, errors.Join(err, d.flush())
}

func optionsFor(config string, c *gpuconfig.Control) (option.Options, error) {
	if text := os.Getenv("PTX_SIM_MODE_FUNC"); text != "" {
		mode, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return option.Options{}, input.Errorf("PTX_SIM_MODE_FUNC is %q; it should be 1 for functional mode, or 0 for timing", text)
		}
		c.Functional = mode != 0
	}
	if c.Functional { // as in GPGPU-Sim, limits and traces belong to the timing model
		*c = gpuconfig.Control{Functional: true, Classify: c.Classify}
		return option.Options{GPU: config, Mode: option.Functional}, nil
	}
	options := tracesOf(c)
	options.GPU = config
	return options, nil
}

// tracesOf gives the options that turn on a config's trace streams.
func tracesOf(c *gpuconfig.Control) option.Options {
	if c.Trace == "" {
		return option.Options{}
	}
	return option.Options{Trace: c.Trace, TraceCore: &c.TraceCore}
}

// dropIn is what a session does besides, when it stands in for GPGPU-Sim.
type dropIn struct {
	gpuconfig.Control
	out     *bufio.Writer
	log     *report.GPGPUSimLog
	blocks  int64 // of the launches that have finished
	began   time.Time
	limited bool
}

func newDropIn(out io.Writer, gpu *sim.Config, c gpuconfig.Control) *dropIn {
	d := &dropIn{Control: c, out: bufio.NewWriterSize(out, 64<<10), began: time.Now()}
	d.log = report.NewGPGPUSimLog(d.out, gpu, host.Version())
	d.log.Classify = c.Classify
	return d
}

func (d *dropIn) flush() error { return cmp.Or(d.log.Flush(), d.out.Flush()) }

// trace passes on only whole lines, since the program writes to the same place.
func (d *dropIn) trace(line []byte) {
	if len(line) > d.out.Available() {
		_ = d.flush() // a failure sticks, for the next flush
	}
	_, _ = d.out.Write(line)
}

// limits are the points at which the run ends.
func (d *dropIn) limits(now sim.Progress) (points []sim.Point) {
	if d.MaxCycles > 0 {
		points = append(points, sim.Point{Unit: sim.Cycles, Count: d.MaxCycles})
	}
	if d.MaxInsts > 0 {
		points = append(points, sim.Point{Unit: sim.Insts, Count: d.MaxInsts})
	}
	if d.MaxBlocks > 0 && now.Current.ID > 0 {
		points = append(points, sim.Point{ID: now.Current.ID, Unit: sim.Blocks, Count: max(d.MaxBlocks-d.blocks, 0)})
	}
	return points
}

func (d *dropIn) print(kernels []sim.KernelStats) error {
	for i, k := range kernels {
		d.blocks += int64(k.Grid[0]) * int64(k.Grid[1]) * int64(k.Grid[2])
		d.log.Kernel(&kernels[i], time.Since(d.began))
	}
	return d.flush()
}

// stopAtLimit prints the launches that are cut short too. It leaves a checkpoint, from which the run can be resumed without the limit.
func (s *session) stopAtLimit() error {
	d := s.dropIn
	d.limited = true
	inFlight, _ := s.device.Stats()
	d.log.LimitReached()
	if err := d.print(inFlight); err != nil {
		return err
	}
	return s.stop("a limit in gpgpusim.config has been reached")
}
