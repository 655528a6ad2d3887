package cuda

import "slices"

type graphs struct {
	graphs      table[graph]
	nodes       table[node]
	executables table[executable]
	captures    []*capture
}

type graph struct {
	handle uint64
	nodes  []*node // in the order in which they were added
}

type node struct {
	handle   uint64
	graph    *graph
	work     work
	after    []*node
	original *node // of which it is a clone
}

func (s *server) newGraph() *graph {
	g := &graph{}
	g.handle = s.graphs.graphs.add(g)
	return g
}

func (s *server) addNode(g *graph, w work, after []*node) *node {
	n := &node{graph: g, work: w, after: slices.Clone(after)}
	n.handle, g.nodes = s.nodes.add(n), append(g.nodes, n)
	return n
}

func (s *server) destroyGraph(g *graph) {
	for _, n := range g.nodes {
		delete(s.nodes.items, n.handle)
	}
	delete(s.graphs.graphs.items, g.handle)
}

// inOrder lists nodes and all that they come after, each after those, or fails for a cycle.
func inOrder(nodes []*node) (list []*node, err error) {
	listed := map[*node]bool{} // false while it is being visited
	var visit func(*node)
	visit = func(n *node) {
		if done, seen := listed[n]; seen {
			if !done {
				err = errInvalidValue
			}
			return
		}
		listed[n] = false
		for _, earlier := range n.after {
			visit(earlier)
		}
		listed[n], list = true, append(list, n)
	}
	for _, n := range nodes {
		visit(n)
	}
	return list, err
}

func handlesOf(nodes []*node) []uint64 {
	handles := make([]uint64, len(nodes))
	for i, n := range nodes {
		handles[i] = n.handle
	}
	return handles
}

// ofGraphAt is for a call that names a graph in one of its arguments.
func ofGraphAt(place int, handle func(*server, *graph, arguments) error) handler {
	return func(s *server, a arguments) error {
		g, err := s.graphs.graphs.get(a[place], errInvalidValue)
		if err != nil {
			return err
		}
		return handle(s, g, a)
	}
}

// ofNode is for a call whose first argument is a node.
func ofNode(handle func(*server, *node, arguments) error) handler {
	return func(s *server, a arguments) error {
		n, err := s.nodes.get(a[0], errInvalidValue)
		if err != nil {
			return err
		}
		return handle(s, n, a)
	}
}

func graphCalls() calls {
	all := calls{
		"cudaGraphCreate cuGraphCreate": func(s *server, a arguments) error { return put(s, a[0], s.newGraph().handle) },
		"cudaGraphDestroy cuGraphDestroy": ofGraphAt(0, func(s *server, g *graph, _ arguments) error {
			s.destroyGraph(g)
			return nil
		}),
		"cudaGraphClone cuGraphClone": ofGraphAt(1, (*server).cloneGraph),
		"cudaGraphNodeFindInClone": ofGraphAt(2, func(s *server, g *graph, a arguments) error {
			if i := slices.IndexFunc(g.nodes, func(n *node) bool { return n.original != nil && n.original.handle == a[1] }); i >= 0 {
				return put(s, a[0], g.nodes[i].handle)
			}
			return errInvalidValue
		}),
		"cudaGraphGetNodes cuGraphGetNodes": ofGraphAt(0, func(s *server, g *graph, a arguments) error { return s.putNodes(a[1], a[2], g.nodes) }),
		"cudaGraphGetRootNodes": ofGraphAt(0, func(s *server, g *graph, a arguments) error {
			return s.putNodes(a[1], a[2], g.nodesWhere(func(n *node) bool { return len(n.after) == 0 }))
		}),
		"cudaGraphDestroyNode": ofNode(func(s *server, n *node, _ arguments) error {
			n.graph.nodes = n.graph.nodesWhere(func(other *node) bool { return other != n })
			for _, other := range n.graph.nodes {
				other.after = slices.DeleteFunc(other.after, func(earlier *node) bool { return earlier == n })
			}
			delete(s.nodes.items, n.handle)
			return nil
		}),
	}
	for name, f := range map[string]struct {
		edgeData int
		plain    handler
	}{
		"cudaGraphAddDependencies":     {3, ofGraphAt(0, changeEdges(true))},
		"cudaGraphRemoveDependencies":  {3, ofGraphAt(0, changeEdges(false))},
		"cudaGraphGetEdges":            {3, ofGraphAt(0, (*server).listEdges)},
		"cudaGraphNodeGetDependencies": {2, ofNode(func(s *server, n *node, a arguments) error { return s.putNodes(a[1], a[2], n.after) })},
		"cudaGraphNodeGetDependentNodes": {2, ofNode(func(s *server, n *node, a arguments) error {
			return s.putNodes(a[1], a[2], n.graph.nodesWhere(func(other *node) bool { return slices.Contains(other.after, n) }))
		})},
	} {
		all[name], all[name+"_v2"] = byVersion(f.plain, withoutEdgeData(f.edgeData, f.plain)), withoutEdgeData(f.edgeData, f.plain)
	}
	return all
}

func (g *graph) nodesWhere(wanted func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return !wanted(n) })
}

func (s *server) cloneGraph(g *graph, a arguments) error {
	clone, twins := s.newGraph(), map[*node]*node{}
	for _, n := range g.nodes {
		twins[n] = s.addNode(clone, n.work, n.after)
		twins[n].original = n
	}
	for _, n := range clone.nodes {
		for i, earlier := range n.after {
			n.after[i] = twins[earlier]
		}
	}
	return put(s, a[0], clone.handle)
}
