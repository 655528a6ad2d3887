// Package trace writes named streams of events, in the line format of GPGPU-Sim.
// Callers test On first, so a stream that is off costs one branch.
package trace

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// Stream is a kind of event.
type Stream uint8

// The streams. To add one, give it a constant and a name here.
const (
	WarpScheduler Stream = iota
	Scoreboard
	MemoryPartition
	MemorySubpartition
	Interconnect
	Liveness
	Instructions
)

// Names lists the streams, in order.
func Names() []string {
	return []string{"WARP_SCHEDULER", "SCOREBOARD", "MEMORY_PARTITION_UNIT", "MEMORY_SUBPARTITION_UNIT", "INTERCONNECT", "LIVENESS", "INSTRUCTIONS"}
}

// AllCores selects every core, and marks an event that belongs to none.
const AllCores = -1

// Options selects events.
type Options struct {
	Streams []string // by name, in any case
	Core    int      // or AllCores
	// From and To bound the cycles, inclusive. A To of 0 is no bound.
	From, To int64
	// Output gets whole lines. Its owner has to notice if it fails.
	Output io.Writer
}

// Tracer writes the selected events. The zero Tracer writes none.
type Tracer struct {
	streams uint8
	names   []string
	options Options
	line    []byte
}

// New returns a tracer, or an error that names an unknown stream.
func New(o Options) (Tracer, error) {
	t := Tracer{options: o, names: Names()}
	if o.To == 0 {
		t.options.To = math.MaxInt64
	}
	for _, name := range o.Streams {
		i := slices.Index(t.names, strings.ToUpper(name))
		if i < 0 {
			return t, fmt.Errorf("there is no trace stream %q; the streams are %s", name, strings.Join(t.names, ", "))
		}
		t.streams |= 1 << i
	}
	return t, nil
}

// On reports whether a stream is selected.
func (t *Tracer) On(s Stream) bool { return t.streams>>s&1 != 0 }

// Printf writes an event that concerns a core, or AllCores, without naming it first.
func (t *Tracer) Printf(s Stream, cycle int64, core int, format string, args ...any) {
	o := &t.options
	if cycle < o.From || cycle > o.To || o.Core != AllCores && core != AllCores && core != o.Core {
		return
	}
	t.line = fmt.Appendf(t.line[:0], "GPGPU-Sim Cycle %d: %s - ", cycle, t.names[s])
	t.line = append(fmt.Appendf(t.line, format, args...), '\n')
	_, _ = o.Output.Write(t.line) // see Options.Output
}
