package exec

import (
	"errors"
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/printf"
)

// packedArguments reads the values that a call of vprintf has packed at their natural alignment.
type packedArguments struct {
	thread  lane
	address uint64
}

func (p *packedArguments) Next(bytes int) uint64 {
	size := uint64(bytes)
	start := config.RoundUp(p.address, size)
	p.address = start + size
	return p.thread.number(start, size)
}

func (p *packedArguments) StringAt(address uint64) string { return p.thread.text(address) }

// printFormatted is vprintf. It returns the number of values that it has taken, or -1 if there is no format.
func printFormatted(t lane, a []uint64) uint64 {
	if a[0] == 0 {
		return math.MaxUint64
	}
	output := t.Launch.Output
	text, count, err := printf.Format(t.text(a[0]), &packedArguments{t, a[1]}, maxOutput-len(*output))
	switch {
	case errors.Is(err, printf.ErrTooLong):
		t.fail(ErrBadPTX, "kernels have printed more than %d MiB since the host last waited for them", maxOutput>>20)
	case err != nil:
		t.fail(ErrBadPTX, "%v", err)
	case t.Fault == nil:
		*output = append(*output, text...)
	}
	return uint64(count)
}
