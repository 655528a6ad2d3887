package sass

import (
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// shape is the m, n and k of a matrix product.
type shape struct{ m, n, k int }

// shapeOf reads the first modifier. A warp's product runs its sizes together, as in 16816, and a warpgroup's has 64x128x16.
func shapeOf(in *Instruction) (s shape, known bool) {
	for _, modifier := range in.modifiers() {
		for _, format := range [...]string{"%dx%dx%d", "%2d%1d%d", "%1d%1d%d"} {
			_, err := fmt.Sscanf(modifier, format, &s.m, &s.n, &s.k)
			const most = 256
			if err == nil && (s.m == 8 || s.m == 16 || s.m == 64) && min(s.n, s.k) > 0 && max(s.n, s.k) <= most {
				return s, true
			}
		}
	}
	return s, false
}

// elementBits is the size of the factors' elements.
func elementBits(in *Instruction) int {
	switch kind := in.Opcode[0]; {
	case kind == 'D':
		return 64
	case kind == 'B':
		return 1
	case has(in, "S4", "U4"):
		return 4
	case kind == 'I' || kind == 'Q':
		return 8
	case has(in, "TF32"):
		return 32
	default:
		return 16
	}
}

// describeProduct says how much of a tensor core's usual work, 16 by 16 by 16 halves, an instruction is.
// Tensor cores take time by the bit, except for doubles.
func describeProduct(in *Instruction, o *program.Op) {
	bits := elementBits(in)
	if bits == 64 {
		o.Class = program.DoubleTensor
	} else if has(in, "F32") {
		o.Class = program.FloatTensor
	}
	s, known := shapeOf(in)
	if !known {
		return
	}
	work := s.m * s.n * s.k * bits
	switch isStep := strings.Contains(in.Opcode, ".STEP"); {
	case bits == 64:
		work *= 4
	case isStep && strings.Contains(in.Opcode, "884.F16"): // Volta's four quads each take two steps, or four for sums in floats
		work *= 2
	case has(in, "SP"):
		work /= 2
	}
	queued := IsWarpgroupProduct(in.Opcode)
	if queued {
		work /= warpsInGroup
	}
	const usual = 16 * 16 * 16 * 16
	o.Work = uint16(min(max(work*program.UsualWork/usual, 1), 1<<15))
	if queued {
		describeQueuedProduct(in, s, bits, o)
	}
}

const warpsInGroup = 4

// IsWarpgroupProduct reports whether an opcode is one of Hopper's asynchronous products.
func IsWarpgroupProduct(opcode string) bool { return strings.Contains(opcode, "GMMA") }

// describeQueuedProduct has a warp hand its quarter of a product to the tensor core, which reads the accumulators as it goes.
func describeQueuedProduct(in *Instruction, s shape, bits int, o *program.Op) {
	elements := s.n * s.k
	if len(o.Operands) < 2 { // the accumulators alone, so both factors are in shared memory
		elements += s.m * s.k
	}
	o.Async = program.Async{Unit: program.TensorCore, SharedBytes: elements * bits / 8 / warpsInGroup}
	o.Copies = program.Copies{Queue: program.Products, Commits: in.Commits}
	o.Operands = nil
	if o.Timing != (config.Timing{}) {
		// A trace.config times a warp's own products. For these, Accel-Sim has the rate of an H100.
		o.Timing.Interval = max(int(o.Work)/2, 1)
	}
}
