package dataflow

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Caution is how little compiled code assumes of its addresses. Code that keeps finding its assumptions wrong is
// compiled again with more.
type Caution uint8

// The degrees of caution. Each includes those before it.
const (
	Bold Caution = iota
	// MindsInactiveLanes does not expect the lanes that are not active to have valid addresses.
	MindsInactiveLanes
	// IgnoresStrides looks at every lane's address.
	IgnoresStrides
	// IgnoresIndices does not expect an index to be small and positive.
	IgnoresIndices
	// Interpreted is not compiled at all.
	Interpreted
)

// Method is how an access finds its memory.
type Method uint8

// The methods. The first three need only a scalar for each span.
const (
	Consecutive Method = iota
	Broadcast
	Strided   // a load of words
	ByAddress // each lane's is Lanes plus Offset
	ByIndex   // each lane's is the sum of Terms, Offset, and Lanes shifted left by Shift
)

// Plan says how to make an access.
type Plan struct {
	Method Method
	Offset int64 // from Window.Base, or as Method says
	Window *Window
	Lanes  *Node
	Terms  []*Node // uniform across the warp
	Shift  int
}

// Window is the memory of some accesses at constant offsets from one strided address. One check serves them all.
type Window struct {
	First     *Access
	Base      *Node
	Low, High int64 // the least and the greatest offset
}

// widestWindow keeps accesses to different allocations apart, as a rule.
const widestWindow = 1 << 16

// Analysis is what is known of a graph, by the IDs of its nodes.
type Analysis struct {
	Lanes  Lanes
	Shapes []Shape
	Plans  map[*Access]Plan

	caution Caution
	windows []*Window
}

// Lanes says which of a warp's lanes some code computes at once.
type Lanes uint8

// The choices.
const (
	AllLanes  Lanes = iota // which are all active
	SomeLanes              // all are computed, but not all are active
	OneLane
)

func newAnalysis(g *Graph, of Lanes, caution Caution) *Analysis {
	return &Analysis{Lanes: of, Shapes: make([]Shape, len(g.Nodes)), Plans: map[*Access]Plan{}, caution: caution}
}

// AnalyseOneLane treats every value as uniform. It returns nil if lanes exchange values, or some access cannot be made that way.
func AnalyseOneLane(g *Graph, caution Caution) *Analysis {
	a := newAnalysis(g, OneLane, caution)
	for _, n := range g.Nodes {
		a.Shapes[n.ID] = sameEverywhere
		if n.Kind == Permuted {
			return nil
		}
		if n.Kind != Accessing {
			continue
		}
		base, offset := n.Access.split()
		if n.Access.Enabled != nil || !isSmall(offset) || caution >= IgnoresIndices {
			return nil
		}
		a.Plans[n.Access] = Plan{Method: Broadcast, Offset: offset, Window: a.windowFor(n.Access, base, offset)}
	}
	return a
}

// Analyse finds the shapes and the plans for all or some lanes.
func Analyse(g *Graph, of Lanes, guesses Guesses, caution Caution) *Analysis {
	a := newAnalysis(g, of, caution)
	for _, n := range g.Nodes {
		switch {
		case n.Kind == Constant, n.Kind == Row && n.Ref.PerWarp == 0:
			a.Shapes[n.ID] = sameEverywhere
		case n.Kind == Row && caution < IgnoresStrides:
			a.Shapes[n.ID] = guesses[n.Ref]
		case n.Kind == Computed:
			var args [3]Shape
			for i, arg := range n.Args {
				args[i] = a.Shapes[arg.ID]
			}
			a.Shapes[n.ID] = shapeOfComputed(n, args[:len(n.Args)])
		case n.Kind == Accessing:
			a.Plans[n.Access] = a.plan(n.Access, of == AllLanes && n.Access.Enabled == nil)
		case n.Kind == Loaded:
			if plan := a.Plans[n.Args[0].Access]; plan.Method == Broadcast {
				a.Shapes[n.ID] = Shape{Span: a.Shapes[plan.Window.Base.ID].Span, Filled: true}
			}
		}
	}
	return a
}

// isSmall reports whether an offset, and anything within a window of it, fits in an instruction.
func isSmall(offset int64) bool { return offset > -1<<30 && offset < 1<<30 }

func (a *Analysis) plan(access *Access, allActive bool) Plan {
	base, offset := access.split()
	shape := a.Shapes[base.ID]
	if shape.Known() && isSmall(offset) && (a.caution == Bold || a.caution == MindsInactiveLanes && allActive) {
		switch {
		case shape.Stride == int64(access.Size) && access.Kind != exec.Atomic:
			return Plan{Method: Consecutive, Offset: offset, Window: a.windowFor(access, base, offset)}
		case shape.Stride == 0 && access.Kind == exec.Load:
			return Plan{Method: Broadcast, Offset: offset, Window: a.windowFor(access, base, offset)}
		case shape.Stride > 0 && shape.Stride%4 == 0 && access.Size == 4 && access.Kind == exec.Load && allActive:
			return Plan{Method: Strided, Offset: offset, Window: a.windowFor(access, base, offset)}
		}
	}
	if base.Width == lanes.Double && a.caution < IgnoresIndices {
		plan := Plan{Method: ByIndex, Offset: offset}
		if indexed := a.addTerms(&plan, base); indexed && plan.Lanes != nil {
			return plan
		}
	}
	return Plan{Method: ByAddress, Offset: offset, Lanes: base}
}

// split returns an address as a node and the sum of the constants that are added to it.
func (a *Access) split() (base *Node, offset int64) {
	n, sum := a.Address, a.Offset
	for (n.Operation == lanes.Add32 || n.Operation == lanes.Add64) && n.Args[1].Kind == Constant {
		sum += n.Args[1].Bits
		n = n.Args[0]
	}
	return n, signed(sum, n.Width)
}

func (a *Analysis) windowFor(access *Access, base *Node, offset int64) *Window {
	for _, w := range a.windows {
		first := w.First
		alike := access.Kind == exec.Load && first.Kind == exec.Load && access.Space == first.Space && access.Size == first.Size
		near := max(w.High, offset)-min(w.Low, offset) <= widestWindow && (offset-w.Low)%int64(access.Size) == 0
		if w.Base == base && access.Enabled == first.Enabled && alike && near {
			w.Low, w.High = min(w.Low, offset), max(w.High, offset)
			return w
		}
	}
	a.windows = append(a.windows, &Window{First: access, Base: base, Low: offset, High: offset})
	return a.windows[len(a.windows)-1]
}

// addTerms reports whether a sum has only uniform terms and one scaled index.
func (a *Analysis) addTerms(plan *Plan, n *Node) bool {
	const mostTerms = 8 // a sum can share its parts, and so have exponentially many
	if shape := a.Shapes[n.ID]; shape.Span == lanes.WarpSize && shape.Stride == 0 {
		plan.Terms = append(plan.Terms, n)
		return len(plan.Terms) <= mostTerms
	}
	if n.Operation == lanes.Add64 {
		return a.addTerms(plan, n.Args[0]) && a.addTerms(plan, n.Args[1])
	}
	factor, scales := n.Factor()
	if scales {
		n = n.Args[0]
	} else {
		factor = 1
	}
	if n.Operation == lanes.ExtendS32 || n.Operation == lanes.ExtendU32 {
		n = n.Args[0]
	}
	if plan.Lanes != nil || n.Width != lanes.Word || bits.OnesCount64(uint64(factor)) != 1 {
		return false
	}
	plan.Lanes, plan.Shift = n, bits.TrailingZeros64(uint64(factor))
	return true
}
