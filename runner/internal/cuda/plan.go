package cuda

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
)

// graphWork is a graph in the order in which it is launched. It becomes ordinary work: each
// chain of nodes goes in a stream, so that the chains overlap, and events join them.
type graphWork struct {
	steps    []step
	branches int // the first is the stream that it is launched in
}

type step struct {
	node     uint64 // its handle
	work     work
	after    []int
	branch   int
	signals  bool // to another branch
	disabled bool
}

func plan(g *graph) (*graphWork, error) {
	nodes, err := inOrder(g.nodes)
	if err != nil {
		return nil, err
	}
	w, places, continued := &graphWork{}, map[*node]int{}, map[int]bool{}
	for i, n := range nodes {
		next := step{node: n.handle, work: n.work, branch: w.branches}
		for _, earlier := range n.after {
			next.after = append(next.after, places[earlier])
		}
		if free := slices.IndexFunc(next.after, func(j int) bool { return !continued[j] }); free >= 0 {
			next.branch, continued[next.after[free]] = w.steps[next.after[free]].branch, true
		} else {
			w.branches++
		}
		for _, j := range next.after {
			w.steps[j].signals = w.steps[j].signals || w.steps[j].branch != next.branch
		}
		w.steps, places[n] = append(w.steps, next), i
	}
	return w, nil
}

// order makes some streams' later work come after a stream's work so far.
func (s *server) order(first *stream, others ...*stream) error {
	if len(others) == 0 {
		return nil
	}
	e := s.newEvent(false)
	err := s.submit(&eventWork{command.RecordEvent, e}, first)
	for _, other := range others {
		err = cmp.Or(err, s.submit(&eventWork{command.WaitEvent, e}, other))
	}
	return cmp.Or(err, s.forget(e))
}

func (w *graphWork) run(s *server, in *stream) error {
	// More would not overlap: a GPU runs no more kernels than this at once.
	const maxBranches = 128
	count := min(max(w.branches, 1), maxBranches)
	for len(in.branches) < count-1 {
		in.branches = append(in.branches, s.newStream(true))
	}
	streams, signals := append([]*stream{in}, in.branches[:count-1]...), make([]*event, len(w.steps))
	err := s.order(in, streams[1:]...)
	submit := func(next work, on *stream) {
		if err == nil {
			err = s.submit(next, on)
		}
	}
	for i, st := range w.steps {
		on := streams[st.branch%count]
		for _, j := range st.after {
			if w.steps[j].branch != st.branch {
				submit(&eventWork{command.WaitEvent, signals[j]}, on)
			}
		}
		if !st.disabled {
			submit(st.work, on)
		}
		if st.signals {
			signals[i] = s.newEvent(false)
			submit(&eventWork{command.RecordEvent, signals[i]}, on)
		}
	}
	for _, branch := range streams[1:] {
		err = cmp.Or(err, s.order(branch, in))
	}
	for _, e := range signals {
		if e != nil {
			err = cmp.Or(err, s.forget(e))
		}
	}
	return err
}
