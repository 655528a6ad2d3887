package cuda

import (
	"cmp"
	"encoding/binary"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// nodeCalls has, for each kind of node, the calls that add one, change one, and change one in an executable graph.
func nodeCalls() calls {
	all := calls{
		"cudaGraphAddEmptyNode":        addNodeOf(func(*server, arguments) (work, error) { return noWork{}, nil }),
		"cudaGraphNodeGetType":         ofNode(func(s *server, n *node, a arguments) error { return s.put32(a[1], nodeType(n.work)) }),
		"cudaGraphKernelNodeGetParams": ofNode((*server).kernelNodeParams),
		"cudaGraphHostNodeGetParams": ofNode(func(s *server, n *node, a arguments) error {
			if w, ok := n.work.(*hostWork); ok {
				return put(s, a[1], [2]uint64{w.Function, w.Data})
			}
			return errInvalidValue
		}),
	}
	for _, kind := range []struct {
		add, set string
		makeWork maker
	}{
		{"KernelNode", "KernelNodeSetParams", (*server).kernelNode},
		{"MemcpyNode", "MemcpyNodeSetParams", (*server).copy3D},
		{"MemcpyNode1D", "MemcpyNodeSetParams1D", (*server).linearCopy},
		{"MemcpyNodeToSymbol", "MemcpyNodeSetParamsToSymbol", (*server).copyToSymbol},
		{"MemcpyNodeFromSymbol", "MemcpyNodeSetParamsFromSymbol", (*server).copyFromSymbol},
		{"MemsetNode", "MemsetNodeSetParams", (*server).memsetNode},
		{"HostNode", "HostNodeSetParams", (*server).hostNode},
		{"EventRecordNode", "EventRecordNodeSetEvent", eventNode(command.RecordEvent)},
		{"EventWaitNode", "EventWaitNodeSetEvent", eventNode(command.WaitEvent)},
		{"ChildGraphNode", "ChildGraphNodeSetParams", (*server).childNode},
	} {
		all["cudaGraphAdd"+kind.add], all["cudaGraphExec"+kind.set] = addNodeOf(kind.makeWork), setStep(kind.makeWork)
		if kind.add != "ChildGraphNode" {
			all["cudaGraph"+kind.set] = ofNode(func(s *server, n *node, a arguments) error { return s.replace(&n.work, kind.makeWork, a[1:]) })
		}
	}
	return all
}

// nodeType is a cudaGraphNodeType.
func nodeType(w work) int {
	const kernel, memcpy, memset, host, child, empty, waitEvent, recordEvent = 0, 1, 2, 3, 4, 5, 6, 7
	switch w := w.(type) {
	case *launchWork:
		return kernel
	case *copyWork:
		return memcpy
	case *fillWork:
		return memset
	case *hostWork:
		return host
	case *graphWork:
		return child
	case *eventWork:
		return map[command.Op]int{command.WaitEvent: waitEvent, command.RecordEvent: recordEvent}[w.op]
	default:
		return empty
	}
}

// shifted calls a maker with the last of a call's arguments.
func (s *server) shifted(makeWork maker, rest []uint64) (work, error) {
	var a shim.Arguments
	copy(a[:], rest)
	return makeWork(s, &a)
}

func addNodeOf(makeWork maker) handler {
	return ofGraphAt(1, func(s *server, g *graph, a arguments) error {
		after, err := s.readNodes(g, a[2], a[3])
		if err != nil {
			return err
		}
		w, err := s.shifted(makeWork, a[4:])
		if err != nil {
			return err
		}
		return put(s, a[0], s.addNode(g, w, after).handle)
	})
}

// replace gives a node other work of the same type.
func (s *server) replace(old *work, makeWork maker, rest []uint64) error {
	w, err := s.shifted(makeWork, rest)
	if err != nil || nodeType(w) != nodeType(*old) {
		return cmp.Or(err, error(errInvalidValue))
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

func (s *server) kernelNode(a arguments) (work, error) {
	p, err := read[kernelParams](s, a[0])
	if err != nil {
		return nil, err
	}
	return s.prepareLaunch(&launchRequest{shape: shape{p.Grid, p.Block, uint64(p.Shared)}, kernel: p.Kernel, arguments: p.Arguments, extra: p.Extra})
}

func (s *server) kernelNodeParams(n *node, a arguments) error {
	w, ok := n.work.(*launchWork)
	if !ok {
		return errInvalidValue
	}
	// The program may change what it is given, so that is not shared with any other node.
	size := (len(w.launch.Params) + 7) / 8 * 8
	params, err := s.link.Allocate(uint64(size + 8*len(w.kernel.resources.Params) + 1))
	if err != nil || params == 0 {
		return cmp.Or(err, error(errMemoryAllocation))
	}
	block := append(make([]byte, 0, size), w.launch.Params...)[:size]
	for _, p := range w.kernel.resources.Params {
		block = binary.LittleEndian.AppendUint64(block, params+uint64(p.Offset))
	}
	return cmp.Or(put(s, params, block), put(s, a[1], kernelParams{
		Kernel: w.handle, Grid: w.launch.Grid, Block: w.launch.Block, Shared: uint32(w.launch.DynamicShared), Arguments: params + uint64(size),
	}))
}

func (s *server) memsetNode(a arguments) (work, error) {
	p, err := read[struct {
		Address, Pitch      uint64
		Value, ElementBytes uint32
		Width, Height       uint64
	}](s, a[0])
	if err != nil {
		return nil, err
	}
	return s.prepareFill(box{address: p.Address, pitch: p.Pitch}, extent{p.Width, p.Height, 1}, uint64(p.Value), uint64(p.ElementBytes))
}

func (s *server) hostNode(a arguments) (work, error) {
	p, err := read[[2]uint64](s, a[0])
	if err != nil {
		return nil, err
	}
	return s.callback(shim.Callback{Function: p[0], Data: p[1]})
}

func eventNode(op command.Op) maker {
	return func(s *server, a arguments) (work, error) {
		e, err := s.events.get(a[0], errInvalidValue)
		return &eventWork{op, e}, err
	}
}

func (s *server) childNode(a arguments) (work, error) {
	g, err := s.graphs.graphs.get(a[0], errInvalidValue)
	if err != nil {
		return nil, err
	}
	return plan(g)
}
