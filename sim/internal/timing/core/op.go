package core

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// op is an instruction as the model needs it at each issue, worked out once for a program.
type op struct {
	// operands are those of its registers that may be among a warp's Results, and result is where its own goes.
	operands [4]operand
	result   operand
	watches  uint32  // a bit for each of its registers, modulo 32
	banks    []uint8 // of the registers that it reads, for the warp in slot 0
	class
	disturbs disturbance
	// Arithmetic that is deferred is executed only when its warp comes to something else, all in one go, while its
	// registers are in the host's cache. Nothing can see the delay, since Settle ends it whenever the engine pauses.
	deferred bool
	// plain says that it goes to an arithmetic pipeline or to none.
	plain bool

	moreOperands []operand
	moreResults  []int32
	*exec.Inst
}

func (chip *Chip) opsOf(program *exec.Program) []op {
	code := program.Code
	ops := make([]op, len(code)-1)
	// Results that follow each other get different places, so that one seldom displaces another that is pending.
	places, placed := make([]operand, len(program.Registers)), 0
	for pc := range ops {
		in, o := &code[pc], &ops[pc]
		o.class, o.Inst, o.watches = chip.classes[in.Class], in, uint32(in.Mentions|in.Mentions>>32)
		if in.Work != 0 && o.pipeline != loadStorePipeline {
			o.class = o.scaled(in.Work)
		}
		harmless := in.Access == nil && in.Class != exec.Control && in.Class != exec.Fence || in.FirstStep == code[pc+1].FirstStep
		o.deferred = harmless && exec.PC(pc)+1 < in.RunEnd && in.Flow == exec.Next && in.Members == nil && in.Class != exec.Memory &&
			!in.Guarded && !in.Ordered && !in.Polls && !in.ReadsClock && !in.Uncommon && !in.Exchanges
		o.plain, o.moreResults = !in.Composite && o.pipeline != loadStorePipeline, in.Writes
		for _, r := range in.Reads {
			o.banks = append(o.banks, uint8(int(r)%chip.config.RegisterBanks))
		}
		if o.plain && len(in.Writes) > 0 && in.Writes[0] < mostTagged {
			r := in.Writes[0]
			if places[r].tag == 0 {
				places[r], placed = operand{tag: uint16(r + 1), place: uint8(placed % resultPlaces)}, placed+1
			}
			o.result, o.moreResults = places[r], in.Writes[1:]
		}
	}
	var operands []operand
	for pc := range ops {
		o := &ops[pc]
		operands = operands[:0]
		for _, r := range slices.Concat(o.Reads, o.Writes) {
			if places[r].tag != 0 && !slices.Contains(operands, places[r]) {
				operands = append(operands, places[r])
			}
		}
		o.moreOperands = slices.Clone(operands[copy(o.operands[:], operands):])
		o.disturbs = disturbanceOf(o)
	}
	return ops
}
