package sass

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/model"
)

// Operation is an instruction as a GPU runs it.
type Operation struct {
	// Op lacks what depends on the rest of the kernel: whether it is plain, and its index.
	program.Op
	// Size is the bytes that each lane of an access moves, and Lanes has those whose addresses count.
	Size  uint64
	Lanes uint32
	// OnlyArrives says that its warp does not wait at the barrier.
	OnlyArrives bool
	Signal      Signal
}

// Kernel is what has to be known of a whole trace to translate one of its instructions.
type Kernel struct {
	Clustered bool
	// Names has those of its opcodes.
	Names []string
}

// Has reports whether the kernel has an opcode, with any modifiers.
func (k *Kernel) Has(name string) bool { return slices.Contains(k.Names, name) }

// Translator makes operations of the instructions of one kernel.
type Translator struct {
	gpu    *config.GPU
	kernel Kernel
	// entries numbers the registers as they are met, which keeps a warp's scoreboard small.
	entries map[Register]program.Register
}

// NewTranslator returns a translator for a GPU.
func NewTranslator(g *config.GPU, k Kernel) *Translator {
	return &Translator{gpu: g, kernel: k, entries: map[Register]program.Register{}}
}

// Registers is more than any scoreboard entry of the operations so far.
func (t *Translator) Registers() int { return len(t.entries) }

// Translate returns an instruction's operation, or says why the GPU cannot time it.
func (t *Translator) Translate(in *Instruction) (Operation, error) {
	word := classWord(in, t.gpu.SASS.Opcodes)
	c, known := classes[word]
	if !known {
		return Operation{}, fmt.Errorf("the opcode %s is unknown; give it a class, as in --set sass.opcodes.%s=int_add", in.Opcode, in.Name())
	}
	o := Operation{Op: program.Op{Class: c.Class, Timing: c.unit.timing(&t.gpu.SASS), Fence: c.Class == program.Fence, Barrier: word == "barrier"}}
	o.Source.Text = in.String()
	o.OnlyArrives = o.Barrier && in.Named && has(in, "ARV")
	t.nameRegisters(in, &o.Op)
	t.describeGroups(in, &o.Op)
	switch {
	case (word == mbarrierClass || word == clusterClass) && t.kernel.Clustered, word == clusterClass && in.HasAddresses:
		return o, errBetweenBlocks(in)
	case word == bulkCopyClass && in.IsBulkCopy:
		err := t.describeBulkCopy(in, &o)
		return o, err
	case c.Class == program.Memory && !in.HasAddresses, word == mbarrierClass && !in.HasValue:
		return o, fmt.Errorf("%s accesses memory, and the trace gives it no addresses", in.Opcode)
	case word == mbarrierClass:
		err := describeSignal(in, &o)
		return o, err
	case c.Class == program.Memory:
		describeAccess(in, c, &o)
	case c.Class == program.Convert && has(in, "F64"):
		o.Class = program.DoubleConvert
	case c.Class == program.Tensor:
		describeProduct(in, &o.Op)
	case c.unit == textureUnit:
		o.Access.Texture = true
		hit := config.Timing{Pipeline: config.LoadStore, Latency: t.gpu.TextureCache.Latency, Interval: 1}
		o.Timing = cmp.Or(o.Timing, hit)
	}
	return o, t.checkUnits(in, &o.Op)
}

func (t *Translator) checkUnits(in *Instruction, o *program.Op) error {
	pipeline := o.Timing.Pipeline
	if pipeline == "" && o.Class.IsTensor() {
		pipeline = t.gpu.Instructions.Tensor.Pipeline
	}
	switch {
	case pipeline != "" && t.gpu.Pipelines.Units(pipeline) == 0:
		return fmt.Errorf("%s needs a unit that %s does not have (pipelines.%s)", in.Opcode, t.gpu.Name, pipeline)
	case o.Async.Unit == program.TensorCore && t.gpu.Warpgroup.Queue == 0:
		return fmt.Errorf("%s is a product of a warpgroup, and %s has none (warpgroup.queue)", in.Opcode, t.gpu.Name)
	}
	return nil
}

// nameRegisters takes the registers as the trace names them. Of a wide operand that is only the first, and older
// tracers name no predicates and no uniform registers.
func (t *Translator) nameRegisters(in *Instruction, o *program.Op) {
	for _, r := range in.Writes {
		if !r.isConstant() {
			o.Writes = append(o.Writes, t.entryOf(r))
			o.Source.Results = append(o.Source.Results, r.String())
		}
	}
	for i, r := range in.Reads {
		if r.isConstant() || slices.Contains(in.Reads[:i], r) {
			continue
		}
		o.Reads = append(o.Reads, t.entryOf(r))
		if r < Uniform {
			o.Operands = append(o.Operands, int32(r))
		}
	}
}

func (t *Translator) entryOf(r Register) program.Register {
	entry, met := t.entries[r]
	if !met {
		entry = program.Register(len(t.entries))
		t.entries[r] = entry
	}
	return entry
}

func has(in *Instruction, modifiers ...string) bool {
	return slices.ContainsFunc(in.modifiers(), func(m string) bool { return slices.Contains(modifiers, m) })
}

func describeAccess(in *Instruction, c class, o *Operation) {
	o.Access = program.Access{Kind: c.kind, Space: c.space}
	// What has to be coherent across the GPU is served by L2. So is what asks to be: CG before Volta, and BYPASS in a copy.
	o.Access.SkipsL1 = c.kind == model.Atomic || has(in, "STRONG") && has(in, "GPU", "SYS") || has(in, "CG", "BYPASS")
	o.Size, o.Lanes = accessSize(in), ^uint32(0)
	if name := in.Name(); name != "LDSM" && name != "STSM" {
		return
	}
	// Eight lanes give the rows of each matrix, and the last modifier counts the matrices.
	const rowBytes, rows = 16, 8
	matrices := 1
	if strings.HasSuffix(in.Opcode, ".2") {
		matrices = 2
	} else if strings.HasSuffix(in.Opcode, ".4") {
		matrices = 4
	}
	o.Size, o.Lanes, o.Access.WholeWarp = rowBytes, uint32(uint64(1)<<(rows*matrices)-1), true
}

// accessSize reads the size from the opcode, since the tracer's own field is wrong for signed and floating-point types.
func accessSize(in *Instruction) uint64 {
	for _, modifier := range in.modifiers() {
		bits, err := strconv.ParseUint(strings.TrimLeft(modifier, "USF"), 10, 16)
		if err == nil && slices.Contains([]uint64{8, 16, 32, 64, 128, 256}, bits) {
			return bits / 8
		}
	}
	return 4
}
