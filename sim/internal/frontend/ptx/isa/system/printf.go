package system

import (
	"errors"
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/printf"
)

// packedArguments reads the values that a call of vprintf has packed at their natural alignment.
type packedArguments struct {
	thread  exec.Thread
	address uint64
}

func (p *packedArguments) Next(bytes int) uint64 {
	size := uint64(bytes)
	start := config.RoundUp(p.address, size)
	p.address = start + size
	return p.thread.Number(start, size)
}

func (p *packedArguments) StringAt(address uint64) string { return p.thread.Text(address) }

// printFormatted is vprintf. It returns the number of values that it has taken, or -1 if there is no format.
func printFormatted(t exec.Thread, a []uint64) uint64 {
	if a[0] == 0 {
		return math.MaxUint64
	}
	output := t.Launch.Output
	text, count, err := printf.Format(t.Text(a[0]), &packedArguments{t, a[1]}, maxOutput-len(*output))
	switch {
	case errors.Is(err, printf.ErrTooLong):
		t.Raise(exec.ErrBadPTX, "kernels have printed more than %d MiB since the host last waited for them", maxOutput>>20)
	case err != nil:
		t.Raise(exec.ErrBadPTX, "%v", err)
	case t.Fault == nil:
		*output = append(*output, text...)
	}
	return uint64(count)
}
