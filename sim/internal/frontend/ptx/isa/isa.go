// Package isa finds a PTX instruction's definition by its opcode. Each family of instructions has a package below this
// one, whose table of opcodes is the place to start reading.
//
// An instruction is defined once, for one lane. A vector routine may stand in for that, and the tests hold both to the same bits.
package isa

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/async"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/bitwise"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/compare"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/control"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/convert"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/float"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/integer"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/loadstore"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/move"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/tensor"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/textures"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/video"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/warp"
)

// families holds every opcode, except the floating-point forms of those that also take integers.
var families = []decode.Opcodes{
	integer.Opcodes, bitwise.Opcodes, compare.Opcodes, move.Opcodes, convert.Opcodes, loadstore.Opcodes, async.Opcodes,
	control.Opcodes, warp.Opcodes, tensor.Opcodes, textures.Opcodes, video.Opcodes,
}

// Decode gives an instruction its steps, or notes a problem in the decoder.
func Decode(d *decode.Decoder) {
	if definition := find(d); definition != nil {
		definition(d)
	} else {
		d.Fail("the instruction %s is not supported", d.Syntax.Opcode)
	}
	d.RefuseLeftovers()
	in := d.Inst
	in.Uncommon = in.Uncommon || in.Composite || in.Async.Commits
	d.Program.UsesBulkCopies = d.Program.UsesBulkCopies || in.Async.Kind == exec.BulkCopy && in.Async.Copies
	d.Program.UsesWarpgroups = d.Program.UsesWarpgroups || in.Async.Kind == exec.Product
	d.Guard()
}

func find(d *decode.Decoder) func(*decode.Decoder) {
	opcode := d.Syntax.Opcode
	t := d.NextType()
	if definition := async.StoreOpcodes[opcode]; definition != nil && d.Mentions("async", "bulk") {
		return definition
	}
	if definition := float.HalfOpcodes[opcode]; definition != nil && float.IsHalf(t) {
		return definition
	}
	if definition := float.Opcodes[opcode]; definition != nil && t.Float() {
		return definition
	}
	if definition := float.PackedOpcodes[opcode]; definition != nil && t == ptx.F32x2 {
		return definition
	}
	for _, family := range families {
		if definition := family[opcode]; definition != nil {
			return definition
		}
	}
	return nil
}
