// Package decode reads the modifiers and operands of one PTX instruction. What each opcode does with them is in the
// packages under isa.
package decode

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/link"
)

// Opcodes has the function that decodes each opcode of a family.
type Opcodes map[string]func(*Decoder)

// Decoder turns one instruction into steps. An opcode's function takes the modifiers and the operands that it
// understands. Any that are left make the instruction an error, so none is ever ignored by accident.
//
// After a failure the methods go on returning harmless values, and the first problem is kept.
type Decoder struct {
	ir.Builder
	Modifiers
	Function *exec.Function
	Linked   *link.Function
	Inst     *exec.Inst
	Syntax   *ptx.Instruction

	operandsTaken int
}

// problem is the first thing that was wrong with an instruction.
type problem struct {
	text string
	// malformed says that the text is at fault, and not warpsim for lacking something.
	malformed bool
}

func (p *problem) note(format string, args ...any) {
	if p.text == "" {
		p.text = fmt.Sprintf(format, args...)
	}
}

// New starts the instruction at pc afresh.
func New(k *ir.Kernel, function int, pc exec.PC) *Decoder {
	d := newDecoder(k, function, pc)
	d.Syntax = &d.Linked.Body.Instructions[pc-d.Function.Start]
	d.Inst = &k.Program.Code[pc]
	*d.Inst = exec.Inst{Syntax: d.Syntax, Class: exec.Logic, Target: exec.NoPC, Reconverge: exec.NoPC}
	*d.Draft = ir.Draft{}
	d.remaining = slices.Clone(d.Syntax.Modifiers)
	return d
}

// NewForHeading returns a decoder for a function's parameters. They have their storage from the first instruction on,
// though that does not read them.
func NewForHeading(k *ir.Kernel, function int) *Decoder {
	d := newDecoder(k, function, k.Program.Functions[function].Start)
	d.Syntax = &ptx.Instruction{Line: d.Linked.Line, Text: d.Linked.Name}
	d.Inst = &exec.Inst{}
	return d
}

func newDecoder(k *ir.Kernel, function int, pc exec.PC) *Decoder {
	return &Decoder{Builder: ir.Builder{Kernel: k, Draft: &k.Drafts[pc]}, Function: &k.Program.Functions[function], Linked: k.Link.Functions[function]}
}

// Fail notes that warpsim cannot simulate the instruction, and returns a harmless value.
func (d *Decoder) Fail(format string, args ...any) ir.Value {
	d.problem.note(format, args...)
	return d.Word(0)
}

// Invalid is Fail for what is wrong in any PTX.
func (d *Decoder) Invalid(format string, args ...any) ir.Value {
	if !d.Failed() {
		d.problem.malformed = true
	}
	return d.Fail(format, args...)
}

// Failed reports whether there has been a problem.
func (d *Decoder) Failed() bool { return d.problem.text != "" }

// Problem describes the first problem, and says whether Invalid noted it.
func (d *Decoder) Problem() (text string, malformed bool) { return d.problem.text, d.problem.malformed }

// Err returns the first problem with its place in the source, or nil.
func (d *Decoder) Err() error {
	if !d.Failed() {
		return nil
	}
	return d.Function.Unit.Errorf(d.Syntax.Line, "%s: %s", d.problem.text, d.Syntax.Text)
}

// RefuseLeftovers fails if the opcode's function has not taken every modifier and operand.
func (d *Decoder) RefuseLeftovers() {
	if len(d.remaining) > 0 {
		d.Fail("the modifier .%s is not supported here", d.remaining[0])
	}
	if d.operandsTaken < len(d.Syntax.Operands) {
		d.Fail("more than %d operands are not supported", d.operandsTaken)
	}
}

// Guard decodes "@p". It comes last, since it wraps the instruction's steps.
func (d *Decoder) Guard() {
	if d.Syntax.Guard == nil {
		return
	}
	predicate := *d.Syntax.Guard
	d.Inst.Guarded = true
	if predicate.Negated {
		d.Inst.GuardFlip = lanes.AllLanes
		predicate.Negated = false
	}
	d.Bind(&d.Inst.Guard, d.Read(&predicate, ptx.Pred))
	if d.Inst.Flow == exec.Next {
		enter := ir.DraftStep{Run: exec.EnterGuard, Meaning: exec.Meaning{Kind: exec.EntersGuard}}
		leave := ir.DraftStep{Run: exec.LeaveGuard, Meaning: exec.Meaning{Kind: exec.LeavesGuard}}
		d.Steps = slices.Concat([]ir.DraftStep{enter}, d.Steps, []ir.DraftStep{leave})
	}
}

// Control makes the instruction one that package simt acts on.
func (d *Decoder) Control(flow exec.Flow) {
	d.Take("uni")
	d.Inst.Flow = flow
	d.Inst.Class = exec.Control
}

// MemberMask reads operand i, which names the lanes that the instruction waits for.
func (d *Decoder) MemberMask(i int) ir.Value {
	mask := d.Source(i, ptx.B32)
	d.Impure = true
	d.Inst.Members = d.Bound(mask)
	return mask
}

// WholeWarp decodes .sync.aligned: the instruction waits for all of its warp, and faults without them.
func (d *Decoder) WholeWarp() {
	d.Need("sync")
	d.Take("aligned")
	d.Impure = true
	d.Inst.Members = d.Bound(d.Word(lanes.AllLanes))
	d.Emit(nil, nil, func(s *exec.Step, c *exec.Context) {
		for _, m := range c.Active() {
			if m.Mask != lanes.AllLanes {
				at := s.Site(m, bits.TrailingZeros32(m.Mask))
				c.Fail(exec.ErrIllegalInstruction, at, "the instruction needs every lane of its warp, and has only %#08x", m.Mask)
			}
		}
	})
	d.Mean(exec.Meaning{Kind: exec.NeedsAllLanes})
}

// WaitForGroups decodes the operand of a wait_group: how many of the latest groups may still be pending.
func (d *Decoder) WaitForGroups() {
	d.Inst.Drains = true
	d.Inst.Async.Age = uint8(min(d.Immediate(0, math.MaxInt32)+1, math.MaxUint8))
}
