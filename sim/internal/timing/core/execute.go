package core

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/isa"
)

// op is what the model needs of an instruction at each issue, in few of the host's cache lines.
type op struct {
	class
	*isa.Inst
	// Arithmetic that is deferred is executed only when its warp comes to something else, all in one go, while its
	// registers are in the host's cache. Nothing can see the delay, since Settle ends it whenever the engine pauses.
	deferred bool
}

func (chip *Chip) opsOf(code []isa.Inst) []op {
	ops := make([]op, len(code)-1)
	for pc := range ops {
		in := &code[pc]
		if ops[pc] = (op{class: chip.classes[in.Class], Inst: in}); in.Work != 0 && ops[pc].pipeline != loadStorePipeline {
			ops[pc].class = ops[pc].scaled(in.Work)
		}
		harmless := in.Access == nil && in.Class != isa.Control && in.Class != isa.Fence || in.FirstStep == code[pc+1].FirstStep
		ops[pc].deferred = harmless && isa.PC(pc)+1 < in.RunEnd && in.Flow == isa.Next && in.Members == nil && in.Class != isa.Memory &&
			!in.Guarded && !in.Ordered && !in.Polls && !in.ReadsClock && !in.Uncommon && !in.Exchanges
	}
	return ops
}

// locate reads where a warp stands, after it has executed or been let through a barrier.
func (w *warp) locate() {
	top := &w.block.Warps[w.InBlock].Top
	w.pc, w.executed, w.threads = top.PC, top.PC, uint8(bits.OnesCount32(top.Mask))
}

// catchUp attaches a warp's block, and executes what the warp has deferred.
func (c *Core) catchUp(w *warp) {
	context := w.kernel.context
	w.block.Attach(context)
	if context.Core = c.id; w.executed != w.pc {
		w.block.StepTo(context, int(w.InBlock), w.pc)
		w.executed = w.pc
		w.subCore.deferring &^= 1 << (w.slot & 63)
	}
}

// Settle makes the architectural state of the core's warps precise.
func (c *Core) Settle() {
	for i := range c.SubCores {
		for s := &c.SubCores[i]; s.deferring != 0; {
			c.catchUp(c.warpAt(s, bits.TrailingZeros64(uint64(s.deferring))))
		}
	}
}
