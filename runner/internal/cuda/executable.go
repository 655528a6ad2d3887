package cuda

import (
	"cmp"
	"slices"
)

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
