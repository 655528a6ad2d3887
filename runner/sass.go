package runner

import (
	"cmp"
	"context"
	"runtime"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/kernelslist"
)

// RunAsAccelSim times traces as the arguments of accel-sim.out say, and prints Accel-Sim's statistics.
// A run that reaches one of the config's limits has succeeded.
func (r *Runner) RunAsAccelSim(ctx context.Context, arguments []string) (Result, error) {
	return outcome(r.runs().RunAsAccelSim(ctx, arguments))
}

// ConvertOptions are the choices in Convert.
type ConvertOptions struct {
	_ struct{}
	// Threads bounds the host threads. With 0 there is one for each core.
	Threads int
}

// Conversion is what Convert has done.
type Conversion struct {
	_ struct{}
	// List is the new kernelslist.g.
	List                    string
	Kernels                 int
	BytesBefore, BytesAfter int64
}

// Convert writes Accel-Sim's traces into a directory in warpsim's compact form, which runs without being parsed.
func Convert(ctx context.Context, traces, dir string, o *ConvertOptions) (Conversion, error) {
	threads := cmp.Or(cmp.Or(o, &ConvertOptions{}).Threads, runtime.GOMAXPROCS(0))
	if threads < 0 {
		return Conversion{}, input.Errorf("there cannot be %d threads", threads)
	}
	path, found := kernelslist.Find(traces)
	if !found {
		return Conversion{}, input.Errorf("%s is not a %s, a directory that has one, or a kernel's trace", traces, kernelslist.FileName)
	}
	list, err := kernelslist.Read(path)
	if err != nil {
		return Conversion{}, err
	}
	c, err := list.Convert(ctx, dir, threads)
	return Conversion{List: c.List, Kernels: c.Kernels, BytesBefore: c.BytesBefore, BytesAfter: c.BytesAfter}, err
}
