package cuda

import (
	"cmp"
	"slices"
)

// putNodes fills a list whose length the program gives, or without a list only says how long it has to be.
func (s *server) putNodes(list, count uint64, nodes []*node) error {
	if list == 0 {
		return put(s, count, uint64(len(nodes)))
	}
	room, err := read[uint64](s, count)
	if err != nil || room > longestList {
		return cmp.Or(err, error(errInvalidValue))
	}
	handles := make([]uint64, room)
	return cmp.Or(put(s, count, uint64(copy(handles, handlesOf(nodes)))), put(s, list, handles))
}

func (s *server) readNodes(g *graph, list, count uint64) ([]*node, error) {
	handles, err := readList[uint64](s, list, count)
	nodes := make([]*node, len(handles))
	for i, handle := range handles {
		if nodes[i] = s.nodes.items[handle]; nodes[i] == nil || nodes[i].graph != g {
			return nil, errInvalidValue
		}
	}
	return nodes, err
}

func (s *server) listEdges(g *graph, a arguments) error {
	var from, to []*node
	for _, n := range g.nodes {
		from, to = append(from, n.after...), append(to, slices.Repeat([]*node{n}, len(n.after))...)
	}
	return cmp.Or(s.putNodes(a[1], a[3], from), s.putNodes(a[2], a[3], to))
}

func changeEdges(adding bool) func(*server, *graph, arguments) error {
	return func(s *server, g *graph, a arguments) error {
		from, fromErr := s.readNodes(g, a[1], a[3])
		to, toErr := s.readNodes(g, a[2], a[3])
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		for i, n := range to {
			switch at := slices.Index(n.after, from[i]); {
			case adding == (at >= 0) || n == from[i]:
				return errInvalidValue
			case adding:
				n.after = append(n.after, from[i])
			default:
				n.after = slices.Delete(n.after, at, at+1)
			}
		}
		return nil
	}
}
