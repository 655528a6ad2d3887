package graphs

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/launches"
	"github.com/warpsim/warpsim/runner/internal/cuda/saved"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// plan is a graph in the order in which it is launched. It becomes ordinary work: each
// chain of nodes goes in a stream, so that the chains overlap, and events join them.
type plan struct {
	Streams  *streams.Streams
	Steps    []step
	Branches int // the first is the stream that it is launched in
	Defaults []streams.Work
}

type step struct {
	Node     uint64 // its handle
	Work     streams.Work
	Hints    streams.Hints
	After    []int
	Branch   int
	Signals  bool // to another branch
	Disabled bool
}

func init() { saved.Register[plan]("graph") }

// planOf has each node continue the branch of one that it comes after, unless another node has done so.
func (g *Graphs) planOf(gr *graph) (*plan, error) {
	nodes, err := inOrder(gr.Nodes)
	if err != nil {
		return nil, err
	}
	p := &plan{Streams: g.streams, Defaults: slices.Clone(gr.Defaults)}
	places, continued := map[*node]int{}, map[int]bool{}
	for i, n := range nodes {
		next := step{Node: n.Handle, Work: n.Work, Hints: n.Hints, Branch: p.Branches}
		if c, is := n.Work.(*conditional); is {
			next.Work, err = c.planned(p)
		}
		if err != nil {
			return nil, err
		}
		for _, earlier := range n.After {
			next.After = append(next.After, places[earlier])
		}
		if free := slices.IndexFunc(next.After, func(j int) bool { return !continued[j] }); free >= 0 {
			next.Branch = p.Steps[next.After[free]].Branch
			continued[next.After[free]] = true
		} else {
			p.Branches++
		}
		for _, j := range next.After {
			if p.Steps[j].Branch != next.Branch {
				p.Steps[j].Signals = true
			}
		}
		p.Steps = append(p.Steps, next)
		places[n] = i
	}
	return p, nil
}

func (*plan) IsComposite() {}

func (p *plan) Run(in *streams.Stream) error {
	// More would not overlap: a GPU runs no more kernels than this at once.
	const maxBranches = 128
	s := p.Streams
	count := min(max(p.Branches, 1), maxBranches)
	for len(in.Branches) < count-1 {
		in.Branches = append(in.Branches, s.NewStream(true))
	}
	sides := in.Branches[:count-1]
	branches := append([]*streams.Stream{in}, sides...)
	signals := make([]*streams.Event, len(p.Steps))

	var err error
	for _, reset := range p.Defaults {
		err = cmp.Or(err, s.Submit(reset, in))
	}
	err = cmp.Or(err, s.Order(in, sides...))
	for i := 0; err == nil && i < len(p.Steps); i++ {
		err = p.submitStep(i, branches[p.Steps[i].Branch%count], in.Hints, signals)
	}
	for _, side := range sides {
		err = cmp.Or(err, s.Order(side, in))
	}
	for _, e := range signals {
		if e != nil {
			err = cmp.Or(err, s.Forget(e))
		}
	}
	return err
}

// submitStep puts a step after the signals of other branches that it needs, and makes its own signal.
// The hints are those of the stream that the graph is launched in.
func (p *plan) submitStep(i int, in *streams.Stream, hints streams.Hints, signals []*streams.Event) error {
	s, this := p.Streams, &p.Steps[i]
	for _, j := range this.After {
		if p.Steps[j].Branch == this.Branch {
			continue
		}
		if err := s.SubmitEvent(command.WaitEvent, signals[j], in); err != nil {
			return err
		}
	}
	if !this.Disabled {
		if err := s.Submit(launches.AsNode(this.Work, this.Hints.Over(hints)), in); err != nil {
			return err
		}
	}
	if !this.Signals {
		return nil
	}
	signals[i] = s.NewEvent(false)
	return s.SubmitEvent(command.RecordEvent, signals[i], in)
}
