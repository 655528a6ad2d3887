package codegen

import (
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/machine"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// sized returns a general instruction for a width.
func sized(op x86.Op, width lanes.Width) x86.Op {
	if width == lanes.Double {
		return op.Wide()
	}
	return op
}

func classOf(width lanes.Width) machine.Class {
	if width == lanes.Double {
		return machine.Scalar64
	}
	return machine.Scalar32
}

func broadcastOf(width lanes.Width) x86.Op {
	if width == lanes.Double {
		return x86.VPBROADCASTQ
	}
	return x86.VPBROADCASTD
}

func laneBytes(width lanes.Width) int { return int(width.RowBytes()) / lanes.WarpSize }

func (b *body) giveUp(when x86.Condition, after value) { b.Jump(when, b.givesUp, after) }

// plus adds a constant that fits in an instruction.
func (b *body) plus(v value, constant int64, width lanes.Width) value {
	if constant == 0 {
		return v
	}
	return b.Define(classOf(width), sized(x86.LEA, width), machine.Address{Base: v, Offset: int(constant)})
}

// scalar returns what a node that has a shape is, or would be, in the first lane of a half of the warp.
func (b *body) scalar(n *dataflow.Node, half int) value {
	f, shape := &b.forms[n.ID], b.Shapes[n.ID]
	switch {
	case f.scalars[half] != 0:
	case half == 1 && shape.Span == lanes.WarpSize:
		f.scalars[1] = b.plus(b.scalar(n, 0), dataflow.HalfWarp*shape.Stride, n.Width)
	case n.Kind == dataflow.Constant:
		f.scalars[half] = b.InMemory(classOf(n.Width), b.pool.Splat64(n.Bits))
	case n.Kind == dataflow.Row:
		f.scalars = b.checkGuess(n, shape)
	case n.IsLinear():
		f.scalars[half] = b.linear(n, half)
	default:
		f.scalars[half] = b.Define(classOf(n.Width), sized(x86.VMOVDTo, n.Width), b.exact(n)[half*vectorsIn(n.Width)/2])
	}
	return f.scalars[half]
}

func (b *body) linear(n *dataflow.Node, half int) value {
	var first value
	switch n.Operation {
	case lanes.ExtendS32, lanes.MulWideS32:
		first = b.extended(n.Args[0], half, true)
	case lanes.ExtendU32, lanes.MulWideU32:
		first = b.extended(n.Args[0], half, false)
	default:
		first = b.scalar(n.Args[0], half)
	}
	if factor, scales := n.Factor(); scales {
		return b.Define(classOf(n.Width), sized(x86.IMULI, n.Width), first, machine.Immediate(factor))
	}
	switch n.Operation {
	case lanes.Add32, lanes.Add64:
		return b.Update(sized(x86.ADD, n.Width), first, b.scalar(n.Args[1], half))
	case lanes.Sub32, lanes.Sub64:
		return b.Update(sized(x86.SUB, n.Width), first, b.scalar(n.Args[1], half))
	case lanes.Mul32, lanes.Mul64:
		return b.Update(sized(x86.IMUL, n.Width), first, b.scalar(n.Args[1], half))
	case lanes.MulWideS32, lanes.MulWideU32:
		return b.Update(x86.IMUL.Wide(), first, b.extended(n.Args[1], half, n.Operation == lanes.MulWideS32))
	case lanes.Low32:
		return b.Define(machine.Scalar32, x86.MOV, first)
	default:
		return first
	}
}

// extended gives up if a word wraps within its span, since it would not keep its shape as a double.
func (b *body) extended(n *dataflow.Node, half int, signed bool) value {
	word, shape := b.scalar(n, half), b.Shapes[n.ID]
	extend, wraps := x86.MOV, x86.Below
	if signed {
		extend, wraps = x86.MOVSXD, x86.Overflow
	}
	// A narrower span of the result asks for each half, and then this checks a little too far, which is safe.
	switch reach := machine.Immediate(shape.Stride * int64(shape.Span-1)); {
	case reach > 0:
		b.giveUp(wraps, b.Update(x86.ADDI, word, reach))
	case reach < 0:
		b.giveUp(wraps, b.Update(x86.SUBI, word, -reach))
	}
	return b.Define(machine.Scalar64, extend, word)
}

// checkGuess gives up unless a row has a shape. It returns the scalar of each span.
func (b *body) checkGuess(n *dataflow.Node, shape dataflow.Shape) (scalars [2]value) {
	broadcast, add := broadcastOf(n.Width), x86.VPADDD
	if n.Width == lanes.Double {
		add = x86.VPADDQ
	}
	row := b.forms[n.ID].vectors
	perSpan := len(row) * shape.Span / lanes.WarpSize
	var differences value
	for span := range lanes.WarpSize / shape.Span {
		var first value
		if b.Lanes == dataflow.AllLanes {
			home := rowOf(n.Ref).Plus(span * perSpan * x86.VectorBytes)
			scalars[span] = b.Define(classOf(n.Width), sized(x86.MOV, n.Width), machine.At(home))
			first = b.Define(machine.Vector, broadcast, machine.At(home))
		} else {
			scalars[span] = b.extrapolate(n, shape, span)
			first = b.apply(broadcast, b.apply(sized(x86.VMOVD, n.Width), scalars[span]))
		}
		for i := range perSpan {
			expected := first
			if shape.Stride != 0 {
				expected = b.apply(add, first, b.InMemory(machine.Vector, steps(b.pool, i, shape.Stride, n.Width)))
			}
			differences = b.accumulate(differences, b.apply(x86.VPXOR, expected, row[span*perSpan+i]), n.Width, span*perSpan+i)
		}
	}
	b.Act(x86.VPTEST, differences, differences)
	b.giveUp(x86.NotZero, 0)
	return scalars
}

// accumulate ORs the active lanes of a row's vector into a total, which may be none yet.
func (b *body) accumulate(total, v value, width lanes.Width, vector int) value {
	if b.Lanes != dataflow.AllLanes {
		v = b.blend(b.signsOf(&b.inactive, width)[vector], b.splat32(0), v)
	}
	if total == 0 {
		return v
	}
	return b.apply(x86.VPOR, total, v)
}

// extrapolate finds a span's scalar from an active lane: the warp's first for the first span, and its last for the
// second. So a half that has none borrows the other's value, whose addresses are likely to be valid.
func (b *body) extrapolate(n *dataflow.Node, shape dataflow.Shape, span int) value {
	lane := b.Define(machine.Scalar64, [...]x86.Op{x86.TZCNT, x86.BSR}[span], b.active.bits)
	active := b.Define(classOf(n.Width), sized(x86.MOV, n.Width), machine.Address{Fixed: rowOf(n.Ref), Index: lane, Scale: laneBytes(n.Width)})
	if shape.Stride == 0 {
		return active
	}
	inSpan := b.Update(x86.ANDI, lane, machine.Immediate(shape.Span-1))
	return b.Update(sized(x86.SUB, n.Width), active, b.Define(machine.Scalar64, x86.IMULI.Wide(), inSpan, machine.Immediate(shape.Stride)))
}

// steps has a stride times the index of each lane in one of a row's vectors.
func steps(pool *x86.Assembler, vector int, stride int64, width lanes.Width) x86.Operand {
	wordsInLane := laneBytes(width) / 4
	return pool.Table(func(i int) uint32 {
		lane := (vector*len(x86.Constant{}) + i) / wordsInLane
		return uint32(int64(lane) * stride >> (i % wordsInLane * 32))
	})
}
