package graphs

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// executable is a cudaGraphExec.
type executable struct {
	Plan  *plan
	Flags uint64
	Last  *streams.Stream // in which it was launched
}

func (g *Graphs) ofExecutable(handle func(*executable, api.Args) error) api.Handler {
	return func(a api.Args) error {
		e, err := g.Executables.Get(a[0], api.ErrInvalidValue)
		if err != nil {
			return err
		}
		return handle(e, a)
	}
}

// ofStep is for a call that names an executable graph, and a node of the graph that it was made from.
func (g *Graphs) ofStep(handle func(*step, api.Args) error) api.Handler {
	return g.ofExecutable(func(e *executable, a api.Args) error {
		if i := slices.IndexFunc(e.Plan.Steps, func(s step) bool { return s.Node == a[1] }); i >= 0 {
			return handle(&e.Plan.Steps[i], a)
		}
		return api.ErrInvalidValue
	})
}

// ExecutableCalls are those about executable graphs.
func (g *Graphs) ExecutableCalls() api.Calls {
	return api.Calls{
		"cudaGraphInstantiate cudaGraphInstantiateWithFlags cuGraphInstantiateWithFlags": g.ofGraph(1, func(gr *graph, a api.Args) error {
			return g.instantiate(gr, a[0], a[2])
		}),
		"cuGraphInstantiate cuGraphInstantiate_v2":                    g.ofGraph(1, func(gr *graph, a api.Args) error { return g.instantiate(gr, a[0], 0) }),
		"cudaGraphInstantiateWithParams cuGraphInstantiateWithParams": g.ofGraph(1, g.instantiateWithParams),
		"cudaGraphExecDestroy cuGraphExecDestroy": func(a api.Args) error {
			_, err := g.Executables.Take(a[0], api.ErrInvalidValue)
			return err
		},
		"cudaGraphLaunch cuGraphLaunch":                                             g.ofExecutable(g.launch),
		"cudaGraphUpload cuGraphUpload cudaDeviceGraphMemTrim cuDeviceGraphMemTrim": api.Accept,

		"cudaGraphExecGetFlags cuGraphExecGetFlags":     g.ofExecutable(func(e *executable, a api.Args) error { return api.Put(g.caller, a[1], e.Flags) }),
		"cudaGraphExecUpdate cuGraphExecUpdate_v2":      g.ofExecutable(g.update),
		"cudaGraphNodeGetEnabled cuGraphNodeGetEnabled": g.ofStep(func(s *step, a api.Args) error { return api.Put(g.caller, a[2], api.AsInt(!s.Disabled)) }),
		"cudaGraphNodeSetEnabled cuGraphNodeSetEnabled": g.ofStep(func(s *step, a api.Args) error {
			s.Disabled = uint32(a[2]) == 0
			return nil
		}),
	}
}

func (g *Graphs) instantiate(gr *graph, result, flags uint64) error {
	const deviceLaunch = 4
	if flags&deviceLaunch != 0 {
		return g.gpu.Unsupported("for a launch from the device")
	}
	p, err := g.planOf(gr)
	if err != nil {
		return err
	}
	return api.Put(g.caller, result, g.Executables.Add(&executable{Plan: p, Flags: flags}))
}

func (g *Graphs) instantiateWithParams(gr *graph, a api.Args) error {
	const outcomeOffset = 24
	flags, err := api.Read[uint64](g.caller, a[2])
	if err != nil {
		return err
	}
	err = g.instantiate(gr, a[0], flags)
	return cmp.Or(api.Put(g.caller, a[2]+outcomeOffset, api.AsInt(err != nil)), err)
}

func (g *Graphs) launch(e *executable, a api.Args) error {
	in, err := g.streams.Stream(a[1])
	if err != nil {
		return err
	}
	if g.IsCapturing(in) { // The new graph must not see later changes to this one.
		return g.streams.Submit(&plan{g.streams, slices.Clone(e.Plan.Steps), e.Plan.Branches, e.Plan.Defaults}, in)
	}
	if e.Last != nil && e.Last != in && !g.IsCapturing(e.Last) { // Launches of one graph never overlap.
		err = g.streams.Order(e.Last, in)
	}
	e.Last = in
	return cmp.Or(err, g.streams.Submit(e.Plan, in))
}

func (g *Graphs) update(e *executable, a api.Args) error {
	const topologyChanged, typeChanged = 2, 3
	gr, err := g.Graphs.Get(a[1], api.ErrInvalidValue)
	if err != nil {
		return err
	}
	fresh, err := g.planOf(gr)
	if err != nil {
		return err
	}
	var outcome uint64
	switch steps := e.Plan.Steps; {
	case !slices.EqualFunc(steps, fresh.Steps, func(was, now step) bool { return slices.Equal(was.After, now.After) }):
		outcome = topologyChanged
	case !slices.EqualFunc(steps, fresh.Steps, func(was, now step) bool { return typeOf(was.Work) == typeOf(now.Work) }):
		outcome = typeChanged
	}
	if err := api.Put(g.caller, a[2], [3]uint64{outcome}); err != nil {
		return err
	}
	if outcome != 0 {
		return api.ErrUpdateFailure
	}
	e.Plan.Defaults = fresh.Defaults
	for i := range e.Plan.Steps {
		e.Plan.Steps[i].Work, e.Plan.Steps[i].Hints = fresh.Steps[i].Work, fresh.Steps[i].Hints
	}
	return nil
}
