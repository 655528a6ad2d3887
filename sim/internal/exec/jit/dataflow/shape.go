package dataflow

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// HalfWarp is the lesser span of a shape. It serves the many blocks that are 16 threads wide.
const HalfWarp = lanes.WarpSize / 2

// longestStride keeps what a warp adds to a value far from overflowing.
const longestStride = 1 << 16

// Shape says that each span of a warp's lanes has a value of its own, plus Stride times a lane's index in the span.
// That holds in the active lanes, modulo the value's width. The zero Shape says nothing.
type Shape struct {
	Span   int // HalfWarp or lanes.WarpSize
	Stride int64
	// Filled says that the stride is zero, and that the inactive lanes have the value too.
	Filled bool
}

var sameEverywhere = Shape{Span: lanes.WarpSize, Filled: true}

// Known reports whether the shape says anything.
func (s Shape) Known() bool { return s.Span != 0 }

// Meet returns what two guesses agree on.
func (s Shape) Meet(other Shape) Shape {
	if s.Stride != other.Stride {
		return Shape{}
	}
	return strided(s.Stride, s, other)
}

// strided returns a shape that spans as much as all of some others do.
func strided(stride int64, from ...Shape) Shape {
	span := lanes.WarpSize
	for _, s := range from {
		span = min(span, s.Span)
	}
	if span == 0 || stride < -longestStride || stride > longestStride {
		return Shape{}
	}
	return Shape{Span: span, Stride: stride}
}

// Guesses has the shapes that a segment's rows are expected to have. Compiled code checks each that it relies on.
type Guesses map[lanes.Ref]Shape

// Observe returns the shapes that a graph's rows have in some warps.
func Observe(g *Graph, warps *lanes.WarpSet) Guesses {
	guesses := Guesses{}
	for _, n := range g.Nodes {
		if n.Kind == Row && n.Width != lanes.Bit && n.Ref.PerWarp != 0 {
			guesses[n.Ref] = observe(&n.Ref, warps)
		}
	}
	return guesses
}

func observe(row *lanes.Ref, warps *lanes.WarpSet) Shape {
	var strides []int64 // the first that is found within a half, if any
	type gap struct{ lanes, difference int64 }
	var middles []gap
	for _, m := range warps.Active() {
		previous := -1
		for lane := range lanes.Each(m.Mask) {
			if previous >= 0 {
				g := gap{int64(lane - previous), signed(warps.Get(row, m, lane)-warps.Get(row, m, previous), row.Width)}
				switch {
				case lane/HalfWarp != previous/HalfWarp:
					middles = append(middles, g)
				case len(strides) == 0 && g.difference%g.lanes == 0:
					strides = append(strides, g.difference/g.lanes)
				case len(strides) == 0 || g.difference != strides[0]*g.lanes:
					return Shape{}
				}
			}
			previous = lane
		}
	}
	shape := strided(append(strides, 0)[0])
	for _, g := range middles {
		if g.difference != shape.Stride*g.lanes {
			shape.Span = min(shape.Span, HalfWarp)
		}
	}
	return shape
}

func signed(value uint64, width lanes.Width) int64 {
	if width == lanes.Word {
		return int64(int32(value))
	}
	return int64(value)
}

// Factor returns the constant by which a node multiplies its first argument, if it does.
func (n *Node) Factor() (factor int64, found bool) {
	if n.Kind != Computed || len(n.Args) != 2 || n.Args[1].Kind != Constant {
		return 0, false
	}
	switch by := n.Args[1]; n.Operation {
	case lanes.Mul32, lanes.Mul64, lanes.MulWideS32:
		factor = signed(by.Bits, by.Width)
	case lanes.MulWideU32:
		factor = int64(by.Bits)
	case lanes.ShiftLeft32, lanes.ShiftLeft64:
		factor = 1 << min(by.Bits, 32)
	default:
		return 0, false
	}
	return factor, factor >= -longestStride && factor <= longestStride
}

// IsLinear reports whether a node's value in one lane can be worked out from scalars, given that it has a shape.
// Any other node with a shape is filled.
func (n *Node) IsLinear() bool {
	switch n.Operation {
	case lanes.Add32, lanes.Add64, lanes.Sub32, lanes.Sub64, lanes.ExtendS32, lanes.ExtendU32, lanes.Low32,
		lanes.Mul32, lanes.Mul64, lanes.MulWideS32, lanes.MulWideU32:
		return true
	default:
		_, scales := n.Factor()
		return scales
	}
}

// shapeOfComputed takes the shapes of a node's arguments. A strided word keeps its shape when it is extended only if
// it does not wrap within a span, which compiled code checks.
func shapeOfComputed(n *Node, args []Shape) Shape {
	filled, uniform := true, true
	for _, s := range args {
		filled = filled && s.Filled
		uniform = uniform && s.Stride == 0
	}
	if filled || uniform && n.IsLinear() {
		shape := strided(0, args...)
		shape.Filled = filled
		return shape
	}
	if factor, scales := n.Factor(); scales {
		return strided(args[0].Stride*factor, args...)
	}
	switch n.Operation {
	case lanes.Add32, lanes.Add64:
		return strided(args[0].Stride+args[1].Stride, args...)
	case lanes.Sub32, lanes.Sub64:
		return strided(args[0].Stride-args[1].Stride, args...)
	case lanes.ExtendS32, lanes.ExtendU32, lanes.Low32:
		return strided(args[0].Stride, args...)
	default:
		return Shape{}
	}
}
