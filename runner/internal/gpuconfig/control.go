package gpuconfig

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
)

// Control is what a gpgpusim.config says about the run, rather than the GPU.
type Control struct {
	Functional bool
	// Limits are 0 where there is none.
	MaxCycles, MaxInsts, MaxBlocks int64
	// Trace lists streams, with commas between.
	Trace     string
	TraceCore int
	Classify  bool
}

// ReadControl reads a gpgpusim.config's run control, and refuses what warpsim does another way or not at all.
// The program is the command line for its advice.
func ReadControl(path, program string) (Control, error) {
	text, err := input.ReadText(path, input.MaxSettings)
	if err != nil {
		return Control{}, err
	}
	o := parseOptions(input.Document{Name: path, Text: text})
	c := o.control()
	o.refuseUnmodelled()
	o.redirectCheckpoints("warpsim run --gpu "+path, "-- "+program)
	return c, o.err
}

func (o *options) control() Control {
	c := Control{
		Functional: o.flag("gpgpu_ptx_sim_mode", 0), Classify: o.flag("gpgpu_ptx_instruction_classification", 0),
		MaxCycles: o.count("gpgpu_max_cycle", 0), MaxInsts: o.count("gpgpu_max_insn", 0),
	}
	for _, name := range []string{"gpgpu_max_cta", "gpgpu_max_completed_cta"} {
		if limit := o.count(name, 0); limit > 0 && (c.MaxBlocks == 0 || limit < c.MaxBlocks) {
			c.MaxBlocks = limit
		}
	}
	c.TraceCore = int(o.count("trace_sampling_core", -1))
	if streams := o.text("trace_components", "none"); o.flag("trace_enabled", 0) && !strings.EqualFold(streams, "none") {
		c.Trace = streams
	}
	return c
}

// controlNotes keeps run control out of the options that are ignored.
func (o *options) controlNotes() []string {
	c := o.control()
	c.TraceCore = 0
	if c == (Control{}) {
		return nil
	}
	return []string{o.document.Name + " sets a mode, limits or traces, which apply only with `warpsim gpgpusim` and the drop-in libraries"}
}

// count reads a whole number that may be too large for number, and is 0 if it is absent.
func (o *options) count(name string, least int64) int64 {
	n, err := strconv.ParseInt(o.text(name, "0"), 10, 64)
	if err != nil || n < least {
		o.fail(name, "a whole number")
		return 0
	}
	return n
}

func (o *options) refuse(name, why string) {
	o.failAt(o.given[name].document, o.given[name].line, "%s: %s", o.given[name].name, why)
}

func (o *options) refuseUnmodelled() {
	const traces = "this runs a program; to time SASS traces, use `warpsim -trace kernelslist.g -config gpgpusim.config`"
	if o.flag("trace_driven_mode", 0) {
		o.refuse("trace_driven_mode", traces)
	}
	if o.text("trace", "") != "" {
		o.refuse("trace", traces)
	}
}

func (o *options) redirectCheckpoints(run, workload string) {
	const dir = "checkpointed"
	if o.flag("resume_option", 0) {
		o.refuse("resume_option", fmt.Sprintf("warpsim keeps checkpoints in a run directory, and cannot read GPGPU-Sim's. Set this to 0 and, with one made in %s, run\n"+
			"  warpsim resume %s --out resumed --mode timing", dir, dir))
	}
	if o.flag("checkpoint_option", 0) {
		point := fmt.Sprintf("kernel=%d", max(o.count("checkpoint_kernel", 0), 1))
		if blocks := o.count("checkpoint_cta", 0); blocks > 0 {
			point += fmt.Sprintf(",block=%d", blocks)
		}
		o.refuse("checkpoint_option", fmt.Sprintf("warpsim takes checkpoints from its command line. Set this to 0, and run\n"+
			"  %s --mode functional --stop-at %s --out %s %s", run, point, dir, workload))
	}
}
