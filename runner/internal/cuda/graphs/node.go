package graphs

import (
	"cmp"
	"encoding/binary"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/launches"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/modules"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
	"github.com/warpsim/warpsim/runner/internal/cuda/transfers"
)

// NodeCalls has, for each kind of node, the calls that add one, change one, and change one in an executable graph.
func (g *Graphs) NodeCalls() api.Calls {
	all := api.Calls{
		"cudaGraphAddEmptyNode":        g.addNodeOf(func(api.Args) (streams.Work, error) { return &streams.NoWork{}, nil }),
		"cudaGraphNodeGetType":         g.ofNode(func(n *node, a api.Args) error { return api.Put(g.caller, a[1], typeOf(n.Work)) }),
		"cudaGraphKernelNodeGetParams": g.ofNode(g.kernelNodeParams),
		"cudaGraphHostNodeGetParams":   g.ofNode(g.hostNodeParams),
	}
	for _, kind := range []struct {
		add, set string
		makeWork streams.Maker
	}{
		{"KernelNode", "KernelNodeSetParams", g.kernelNode},
		{"MemcpyNode", "MemcpyNodeSetParams", g.copier.Copy3D},
		{"MemcpyNode1D", "MemcpyNodeSetParams1D", g.copier.Linear},
		{"MemcpyNodeToSymbol", "MemcpyNodeSetParamsToSymbol", g.copier.ToSymbol},
		{"MemcpyNodeFromSymbol", "MemcpyNodeSetParamsFromSymbol", g.copier.FromSymbol},
		{"MemsetNode", "MemsetNodeSetParams", g.memsetNode},
		{"HostNode", "HostNodeSetParams", g.hostNode},
		{"EventRecordNode", "EventRecordNodeSetEvent", g.eventNode(command.RecordEvent)},
		{"EventWaitNode", "EventWaitNodeSetEvent", g.eventNode(command.WaitEvent)},
		{"ChildGraphNode", "ChildGraphNodeSetParams", g.childNode},
	} {
		all["cudaGraphAdd"+kind.add] = g.addNodeOf(kind.makeWork)
		all["cudaGraphExec"+kind.set] = g.ofStep(func(s *step, a api.Args) error { return replace(&s.Work, kind.makeWork, a[2:]) })
		if kind.add != "ChildGraphNode" {
			all["cudaGraph"+kind.set] = g.ofNode(func(n *node, a api.Args) error { return replace(&n.Work, kind.makeWork, a[1:]) })
		}
	}
	return all
}

// nodeType is a cudaGraphNodeType.
type nodeType int32

const (
	kernelType nodeType = iota
	memcpyType
	memsetType
	hostType
	childType
	emptyType
	waitEventType
	recordEventType
)

func typeOf(w streams.Work) nodeType {
	switch w := w.(type) {
	case *launches.Work:
		return kernelType
	case *transfers.CopyWork:
		return memcpyType
	case *transfers.FillWork:
		return memsetType
	case *streams.Callback:
		return hostType
	case *plan:
		return childType
	case *streams.EventWork:
		if w.Op == command.WaitEvent {
			return waitEventType
		}
		return recordEventType
	default:
		return emptyType
	}
}

// makeFrom calls a maker with the last of a call's arguments.
func makeFrom(makeWork streams.Maker, rest []uint64) (streams.Work, error) {
	var a shim.Arguments
	copy(a[:], rest)
	return makeWork(&a)
}

func (g *Graphs) addNodeOf(makeWork streams.Maker) api.Handler {
	return g.ofGraph(1, func(to *graph, a api.Args) error {
		after, err := g.readNodes(to, a[2], a[3])
		if err != nil {
			return err
		}
		w, err := makeFrom(makeWork, a[4:])
		if err != nil {
			return err
		}
		return api.Put(g.caller, a[0], g.addNode(to, w, after).Handle)
	})
}

// replace gives a node other work of the same type.
func replace(old *streams.Work, makeWork streams.Maker, rest []uint64) error {
	w, err := makeFrom(makeWork, rest)
	if err != nil {
		return err
	}
	if typeOf(w) != typeOf(*old) {
		return api.ErrInvalidValue
	}
	*old = w
	return nil
}

// kernelParams is a cudaKernelNodeParams.
type kernelParams struct {
	Kernel           uint64
	Grid, Block      [3]uint32
	Shared, _        uint32
	Arguments, Extra uint64
}

func (g *Graphs) kernelNode(a api.Args) (streams.Work, error) {
	p, err := api.Read[kernelParams](g.caller, a[0])
	if err != nil {
		return nil, err
	}
	size := modules.Shape{Grid: p.Grid, Block: p.Block, Shared: uint64(p.Shared)}
	return g.launcher.Prepare(&launches.Request{Shape: size, Kernel: p.Kernel, Arguments: p.Arguments, Extra: p.Extra})
}

// kernelNodeParams gives the program the arguments, followed by a pointer to each.
// The program may change what it is given, so that is not shared with any other node.
func (g *Graphs) kernelNodeParams(n *node, a api.Args) error {
	w, isLaunch := n.Work.(*launches.Work)
	if !isLaunch {
		return api.ErrInvalidValue
	}
	params := w.Kernel.Resources.Params
	size := (len(w.Launch.Params) + 7) / 8 * 8
	address, err := g.caller.Link.Allocate(uint64(size + 8*len(params) + 1))
	if err != nil {
		return err
	}
	if address == 0 {
		return api.ErrMemoryAllocation
	}
	block := make([]byte, size)
	copy(block, w.Launch.Params)
	for _, p := range params {
		block = binary.LittleEndian.AppendUint64(block, address+uint64(p.Offset))
	}
	described := kernelParams{
		Kernel: w.Handle, Grid: w.Launch.Grid, Block: w.Launch.Block, Shared: uint32(w.Launch.DynamicShared), Arguments: address + uint64(size),
	}
	return cmp.Or(api.Put(g.caller, address, block), api.Put(g.caller, a[1], described))
}

// memsetParams is a cudaMemsetParams.
type memsetParams struct {
	Address, Pitch      uint64
	Value, ElementBytes uint32
	Width, Height       uint64
}

func (g *Graphs) memsetNode(a api.Args) (streams.Work, error) {
	p, err := api.Read[memsetParams](g.caller, a[0])
	if err != nil {
		return nil, err
	}
	to := memory.Box{Address: p.Address, Pitch: p.Pitch}
	return g.copier.PrepareFill(to, memory.Rectangle(p.Width, p.Height), uint64(p.Value), uint64(p.ElementBytes))
}

// hostParams is a cudaHostNodeParams.
type hostParams struct{ Function, Data uint64 }

func (g *Graphs) hostNode(a api.Args) (streams.Work, error) {
	p, err := api.Read[hostParams](g.caller, a[0])
	if err != nil {
		return nil, err
	}
	return g.streams.NewCallback(shim.Callback{Function: p.Function, Data: p.Data})
}

func (g *Graphs) hostNodeParams(n *node, a api.Args) error {
	if w, isCallback := n.Work.(*streams.Callback); isCallback {
		return api.Put(g.caller, a[1], hostParams{w.Function, w.Data})
	}
	return api.ErrInvalidValue
}

func (g *Graphs) eventNode(op command.Op) streams.Maker {
	return func(a api.Args) (streams.Work, error) {
		e, err := g.streams.Events.Get(a[0], api.ErrInvalidValue)
		return &streams.EventWork{Streams: g.streams, Op: op, Event: e}, err
	}
}

func (g *Graphs) childNode(a api.Args) (streams.Work, error) {
	child, err := g.Graphs.Get(a[0], api.ErrInvalidValue)
	if err != nil {
		return nil, err
	}
	return g.planOf(child)
}
