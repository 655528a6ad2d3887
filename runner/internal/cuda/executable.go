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

// executable is a cudaGraphExec.
type executable struct {
	*graphWork
	flags uint64
	last  *stream // in which it was launched
}

func ofExecutable(handle func(*server, *executable, arguments) error) handler {
	return func(s *server, a arguments) error {
		e, err := s.executables.get(a[0], errInvalidValue)
		if err != nil {
			return err
		}
		return handle(s, e, a)
	}
}

// ofStep is for a call that names an executable graph, and a node of the graph that it was made from.
func ofStep(handle func(*server, *step, arguments) error) handler {
	return ofExecutable(func(s *server, e *executable, a arguments) error {
		if i := slices.IndexFunc(e.steps, func(st step) bool { return st.node == a[1] }); i >= 0 {
			return handle(s, &e.steps[i], a)
		}
		return errInvalidValue
	})
}

func setStep(makeWork maker) handler {
	return ofStep(func(s *server, st *step, a arguments) error { return s.replace(&st.work, makeWork, a[2:]) })
}

func executableCalls() calls {
	return calls{
		"cudaGraphInstantiate cudaGraphInstantiateWithFlags cuGraphInstantiateWithFlags": ofGraphAt(1, (*server).instantiate),
		"cudaGraphInstantiateWithParams": ofGraphAt(1, func(s *server, g *graph, a arguments) (err error) {
			const resultOffset = 24
			params := a[2]
			if a[2], err = read[uint64](s, params); err != nil {
				return err
			}
			err = s.instantiate(g, a)
			return cmp.Or(put(s, params+resultOffset, asInt(err != nil)), err)
		}),
		"cudaGraphExecDestroy cuGraphExecDestroy": func(s *server, a arguments) error {
			_, err := s.executables.take(a[0], errInvalidValue)
			return err
		},
		"cudaGraphLaunch cuGraphLaunch":                        ofExecutable((*server).launchGraph),
		"cudaGraphUpload cuGraphUpload cudaDeviceGraphMemTrim": accept,
		"cudaGraphExecGetFlags":                                ofExecutable(func(s *server, e *executable, a arguments) error { return put(s, a[1], e.flags) }),
		"cudaGraphExecUpdate":                                  ofExecutable((*server).updateGraph),
		"cudaGraphNodeGetEnabled":                              ofStep(func(s *server, st *step, a arguments) error { return put(s, a[2], asInt(!st.disabled)) }),
		"cudaGraphNodeSetEnabled": ofStep(func(_ *server, st *step, a arguments) error {
			st.disabled = uint32(a[2]) == 0
			return nil
		}),
	}
}

func (s *server) instantiate(g *graph, a arguments) error {
	const deviceLaunch = 4
	if a[2]&deviceLaunch != 0 {
		return s.unsupported("for a launch from the device")
	}
	w, err := plan(g)
	if err != nil {
		return err
	}
	return put(s, a[0], s.executables.add(&executable{graphWork: w, flags: a[2]}))
}

func (s *server) launchGraph(e *executable, a arguments) error {
	in, err := s.stream(a[1])
	switch {
	case err != nil:
		return err
	case in.capture != nil:
		return s.submit(&graphWork{slices.Clone(e.steps), e.branches}, in)
	case e.last != nil && e.last != in && e.last.capture == nil: // launches of one graph never overlap
		err = s.order(e.last, in)
	}
	e.last = in
	return cmp.Or(err, s.submit(e.graphWork, in))
}

func (s *server) updateGraph(e *executable, a arguments) error {
	const topologyChanged, typeChanged = 2, 3
	g, err := s.graphs.graphs.get(a[1], errInvalidValue)
	if err != nil {
		return err
	}
	w, err := plan(g)
	if err != nil {
		return err
	}
	var outcome uint64
	if !slices.EqualFunc(e.steps, w.steps, func(was, now step) bool { return slices.Equal(was.after, now.after) }) {
		outcome = topologyChanged
	} else if !slices.EqualFunc(e.steps, w.steps, func(was, now step) bool { return nodeType(was.work) == nodeType(now.work) }) {
		outcome = typeChanged
	}
	if err := put(s, a[2], [3]uint64{outcome}); err != nil || outcome != 0 {
		return cmp.Or(err, error(errUpdateFailure))
	}
	for i := range e.steps {
		e.steps[i].work = w.steps[i].work
	}
	return nil
}
