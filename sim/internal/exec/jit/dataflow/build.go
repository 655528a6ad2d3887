package dataflow

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
)

// Some functions of two predicates.
const (
	And    exec.TruthTable = 0b1000
	AndNot exec.TruthTable = 0b0010 // the first and not the second
	Or     exec.TruthTable = 0b1110
)

// builder follows a segment's steps, with a node in place of each row's contents.
type builder struct {
	Graph
	program   *exec.Program
	constants map[lanes.Ref]uint64
	inputs    map[lanes.Ref]*Node
	current   map[lanes.Ref]*Node
	written   []lanes.Ref // in order, so that the code does not depend on that of a map

	// Within a guarded instruction, enabled has its lanes, and unguarded the contents of the rows that it has written.
	enabled   *Node
	unguarded []Write
}

// Build returns the graph of a compilable segment. constants is that of the program's layout.
func Build(p *exec.Program, s Segment, constants map[lanes.Ref]uint64) *Graph {
	live := liveRows(p, s.End)
	return build(p, s.Steps(p), constants, func(ref lanes.Ref) bool { return live[ref] })
}

// BuildSetup is Build for steps that compute values ahead of time, which are all kept.
func BuildSetup(p *exec.Program, steps []exec.Step, constants map[lanes.Ref]uint64) *Graph {
	return build(p, steps, constants, func(lanes.Ref) bool { return true })
}

func build(p *exec.Program, steps []exec.Step, constants map[lanes.Ref]uint64, isLive func(lanes.Ref) bool) *Graph {
	b := &builder{program: p, constants: constants, inputs: map[lanes.Ref]*Node{}, current: map[lanes.Ref]*Node{}}
	for i := range steps {
		b.follow(&steps[i], i)
	}
	for _, ref := range b.written {
		if value := b.current[ref]; isLive(ref) && value != b.inputs[ref] {
			b.Writes = append(b.Writes, Write{Ref: ref, Value: value, Old: b.inputs[ref]})
		}
	}
	b.prune()
	return &b.Graph
}

// liveRows returns the rows that a thread which comes to pc from the instruction before may yet read.
func liveRows(p *exec.Program, pc exec.PC) map[lanes.Ref]bool {
	live := map[lanes.Ref]bool{}
	if pc < p.FunctionAt(pc-1).End {
		for _, r := range p.LiveBefore(pc) {
			live[p.Registers[r].Ref] = true
		}
	}
	return live
}

func (b *builder) follow(s *exec.Step, index int) {
	switch s.Meaning.Kind {
	case exec.EntersGuard:
		in := &b.program.Code[s.PC]
		table := And
		if in.GuardFlip != 0 {
			table = AndNot
		}
		b.enabled = b.logical(table, b.add(Node{Kind: ActiveLanes, Width: lanes.Bit}), b.read(in.Guard))
		b.Guards = append(b.Guards, Guard{s.PC, b.enabled})
	case exec.LeavesGuard:
		for _, before := range b.unguarded {
			b.current[before.Ref] = b.choose(b.enabled, b.current[before.Ref], before.Value)
		}
		b.enabled, b.unguarded = nil, nil
	case exec.Logical:
		b.write(s.D, b.logical(s.Meaning.Truth, b.read(s.A), b.read(s.B)))
	case exec.Moving:
		b.access(s, index)
	case exec.Updating:
		a := s.Meaning.Access
		b.add(Node{Kind: Accessing, Access: &Access{
			Access: a, Step: index, Range: s.Range, Address: b.read(a.Address), Enabled: b.enabled, Data: b.readAll(s.Src), Result: s.D,
		}})
	case exec.NeedsAllLanes:
		b.NeedsAllLanes = true
	case exec.Permuting:
		present := cmp.Or(b.enabled, b.add(Node{Kind: ActiveLanes, Width: lanes.Bit}))
		b.write(s.D, b.add(Node{Kind: Permuted, Width: lanes.Word, Args: []*Node{b.read(s.A), b.read(s.B), present}}))
	case exec.Opaque:
		b.write(s.D, b.simplified(b.program.Routines.OperationOf(s.Routine), s.D.Width, b.readAll(s.Src)))
	}
}

func (b *builder) add(n Node) *Node {
	n.ID = len(b.Nodes)
	b.Nodes = append(b.Nodes, &n)
	return &n
}

func (b *builder) constant(width lanes.Width, value uint64) *Node {
	size := [...]int{lanes.Bit: 1, lanes.Word: 32, lanes.Double: 64}[width]
	return b.add(Node{Kind: Constant, Width: width, Bits: value & scalar.Ones(size)})
}

func (b *builder) word(value int) *Node { return b.constant(lanes.Word, uint64(value)) }

func (b *builder) read(ref lanes.Ref) *Node {
	if b.current[ref] == nil {
		if value, isConstant := b.constants[ref]; isConstant {
			b.current[ref] = b.constant(ref.Width, value)
		} else {
			b.current[ref] = b.add(Node{Kind: Row, Width: ref.Width, Ref: ref})
			b.inputs[ref] = b.current[ref]
		}
	}
	return b.current[ref]
}

func (b *builder) readAll(refs []lanes.Ref) []*Node {
	nodes := make([]*Node, len(refs))
	for i, ref := range refs {
		nodes[i] = b.read(ref)
	}
	return nodes
}

func (b *builder) write(ref lanes.Ref, value *Node) {
	if b.enabled != nil && !slices.ContainsFunc(b.unguarded, func(w Write) bool { return w.Ref == ref }) {
		b.unguarded = append(b.unguarded, Write{Ref: ref, Value: b.read(ref)})
	}
	if !slices.Contains(b.written, ref) {
		b.written = append(b.written, ref)
	}
	b.current[ref] = value
}

func (b *builder) logical(table exec.TruthTable, first, second *Node) *Node {
	return b.add(Node{Kind: Logical, Width: lanes.Bit, Truth: table, Args: []*Node{first, second}})
}

func (b *builder) compute(operation lanes.Operation, width lanes.Width, args ...*Node) *Node {
	return b.add(Node{Kind: Computed, Width: width, Operation: operation, Args: args})
}

func (b *builder) choose(condition, yes, no *Node) *Node {
	switch yes.Width {
	case lanes.Word:
		return b.compute(lanes.Select32, yes.Width, yes, no, condition)
	case lanes.Double:
		return b.compute(lanes.Select64, yes.Width, yes, no, condition)
	default:
		return b.logical(Or, b.logical(And, yes, condition), b.logical(AndNot, no, condition))
	}
}

// multiplyAdds has the two parts of each integer multiply-add.
var multiplyAdds = map[lanes.Operation][2]lanes.Operation{
	lanes.MulAdd32: {lanes.Mul32, lanes.Add32}, lanes.MulAdd64: {lanes.Mul64, lanes.Add64},
	lanes.MulAddWideS32: {lanes.MulWideS32, lanes.Add64}, lanes.MulAddWideU32: {lanes.MulWideU32, lanes.Add64},
}

// Simplifies reports whether an operation never appears in a graph, because others take its place.
func Simplifies(operation lanes.Operation) bool {
	_, isMultiplyAdd := multiplyAdds[operation]
	return isMultiplyAdd || operation == lanes.Move32 || operation == lanes.Move64
}

func (b *builder) simplified(operation lanes.Operation, width lanes.Width, args []*Node) *Node {
	if parts, found := multiplyAdds[operation]; found {
		return b.compute(parts[1], width, b.simplified(parts[0], width, args[:2]), args[2])
	}
	switch {
	case operation == lanes.Move32, operation == lanes.Move64:
		return args[0]
	case operation == lanes.Mul32 && args[1].isPowerOfTwo():
		return b.compute(lanes.ShiftLeft32, width, args[0], b.word(bits.TrailingZeros64(args[1].Bits)))
	}
	return b.compute(operation, width, args...)
}

func (n *Node) isPowerOfTwo() bool { return n.Kind == Constant && bits.OnesCount64(n.Bits) == 1 }

// access moves whole words, so the elements of a vector are packed into those or taken out of them.
func (b *builder) access(s *exec.Step, index int) {
	sources := b.readAll(s.Src)
	last := len(sources) - 1
	a := &Access{Access: s.Meaning.Access, Step: index, Range: s.Range, Address: sources[last], Enabled: b.enabled}
	if a.Kind == exec.Store {
		a.Data = b.packed(a, sources[:last])
	}
	accessing := b.add(Node{Kind: Accessing, Access: a})
	for i, ref := range s.Dst {
		b.write(ref, b.element(accessing, i))
	}
}

func (b *builder) element(load *Node, index int) *Node {
	part := func(width lanes.Width, i int) *Node {
		return b.add(Node{Kind: Loaded, Width: width, Part: i, Args: []*Node{load}})
	}
	a := load.Access
	size := 8 * a.Element.Bytes()
	switch {
	case a.IsDouble():
		return part(lanes.Double, 0)
	case size == 64:
		return b.compute(lanes.Pack32, lanes.Double, part(lanes.Word, 2*index), part(lanes.Word, 2*index+1))
	case size == 32, size == 8*int(a.Size) && !a.Element.Signed():
		return part(lanes.Word, index)
	}
	top := b.compute(lanes.ShiftLeft32, lanes.Word, part(lanes.Word, index*size/32), b.word(32-size-index*size%32))
	if a.Element.Signed() {
		return b.compute(lanes.ShiftRightS32, lanes.Word, top, b.word(32-size))
	}
	return b.compute(lanes.ShiftRightU32, lanes.Word, top, b.word(32-size))
}

func (b *builder) packed(a *Access, elements []*Node) (words []*Node) {
	size := 8 * a.Element.Bytes()
	if len(elements) == 1 || size == 32 {
		return elements
	}
	for i, element := range elements {
		if size == 64 {
			words = append(words, b.compute(lanes.Low32, lanes.Word, element), b.compute(lanes.High32, lanes.Word, element))
			continue
		}
		field := b.compute(lanes.And32, lanes.Word, element, b.word(1<<size-1))
		if shift := i * size % 32; shift == 0 {
			words = append(words, field)
		} else {
			word := &words[len(words)-1]
			*word = b.compute(lanes.Or32, lanes.Word, *word, b.compute(lanes.ShiftLeft32, lanes.Word, field, b.word(shift)))
		}
	}
	return words
}
