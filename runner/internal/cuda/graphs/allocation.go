package graphs

import (
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/saved"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// allocation is the work of a node that allocates or frees. A graph's memory has a fixed address in CUDA too.
// Here it is taken when its node is made, and kept, so the node has nothing to do.
type allocation struct {
	streams.NoWork `saved:"-"`

	Frees  bool
	Params allocationParams
}

func init() { saved.Register[allocation]("allocation") }

// allocationParams is a cudaMemAllocNodeParams.
type allocationParams struct {
	Pool                [11]uint64
	Access, AccessCount uint64
	Size, Address       uint64
}

func (g *Graphs) allocationNode(a api.Args) (streams.Work, error) {
	p, err := api.Read[allocationParams](g.caller, a[0])
	if err != nil {
		return nil, err
	}
	r, err := g.memory.Allocate(p.Size)
	if err != nil {
		return nil, err
	}
	r.Owner, p.Address = memory.OfGraph, r.Address
	return &allocation{Params: p}, api.Put(g.caller, a[0], p)
}

func (g *Graphs) freeNode(a api.Args) (streams.Work, error) {
	if r := g.memory.RegionAt(a[0]); r == nil || r.Address != a[0] || r.Owner != memory.OfGraph {
		return nil, api.ErrInvalidValue
	}
	return &allocation{Frees: true, Params: allocationParams{Address: a[0]}}, nil
}

func (g *Graphs) allocationNodeParams(frees bool) api.Handler {
	return g.ofNode(func(n *node, a api.Args) error {
		switch w, is := n.Work.(*allocation); {
		case !is || w.Frees != frees:
			return api.ErrInvalidValue
		case frees:
			return api.Put(g.caller, a[1], w.Params.Address)
		default:
			return api.Put(g.caller, a[1], w.Params)
		}
	})
}

// memoryAttribute gives the same for what is used and what is reserved, now and at most, since none of it is given back.
func (g *Graphs) memoryAttribute(a api.Args) error {
	const lastAttribute = 3
	if uint32(a[1]) > lastAttribute {
		return api.ErrInvalidValue
	}
	var total uint64
	for _, r := range g.memory.Regions {
		if r.Owner == memory.OfGraph {
			total += r.Size
		}
	}
	return api.Put(g.caller, a[2], total)
}
