// Package link finds every function that a kernel can call, and gives each of their variables an address.
package link

import (
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Loader gives the addresses of what a module keeps on the device.
type Loader interface {
	VariableAddress(*ptx.Variable) (uint64, error) // of a .global or .const one
	FunctionAddress(*ptx.Function) uint64
	IsConstant(address uint64) bool // whether it is in a .const variable
}

// Kernel is a kernel with all that it can call.
type Kernel struct {
	// Functions starts with the kernel. The others follow in the order in which a depth-first search finds them.
	Functions []*Function
	*Variables
}

// Function is a function that the kernel can reach.
type Function struct {
	*ptx.Function
	Index int // in Kernel.Functions
	Body  *ptx.Body
	Calls map[*ptx.Instruction]*CallSite
	// Cycle is the same for functions that can call each other.
	Cycle int
	// Framed says that each call of it takes a Frame on the stack, because it is recursive or uses alloca.
	Framed bool
	Frame  Extent
}

// Link links a kernel of a module.
func Link(module *ptx.Module, kernel *ptx.Function, loader Loader) (*Kernel, error) {
	calls := callGraph{module: module, found: map[*ptx.Function]*Function{}}
	if _, err := calls.visit(kernel); err != nil {
		return nil, err
	}
	calls.markRecursion()
	variables, err := placeVariables(module, calls.functions, loader)
	return &Kernel{Functions: calls.functions, Variables: variables}, err
}

// callGraph is the search for the functions that a kernel can reach.
type callGraph struct {
	module    *ptx.Module
	functions []*Function
	found     map[*ptx.Function]*Function
}

// visit adds a function and all that it can call.
func (g *callGraph) visit(f *ptx.Function) (*Function, error) {
	if known := g.found[f]; known != nil {
		return known, nil
	}
	body, err := f.Body()
	if err != nil {
		return nil, err
	}
	// A function that runs off its end returns.
	body.Instructions = append(body.Instructions, ptx.Instruction{Line: f.Line, Opcode: "ret", Text: "ret"})
	self := &Function{Function: f, Index: len(g.functions), Body: body, Calls: map[*ptx.Instruction]*CallSite{}}
	g.found[f] = self
	g.functions = append(g.functions, self)
	for i := range body.Instructions {
		switch in := &body.Instructions[i]; in.Opcode {
		case "alloca":
			self.Framed = !f.Kernel
		case "call":
			self.Calls[in] = callSiteOf(in)
			if err := g.visitTargets(self.Calls[in]); err != nil {
				return nil, err
			}
		}
	}
	return self, nil
}

func (g *callGraph) visitTargets(site *CallSite) error {
	for _, f := range site.candidates(g.module) {
		target, err := g.visit(f)
		if err != nil {
			return err
		}
		site.Targets = append(site.Targets, target)
	}
	return nil
}

// markRecursion numbers the cycles of the call graph, and gives frames to the functions in them.
func (g *callGraph) markRecursion() {
	calls := simple.NewDirectedGraph()
	for _, f := range g.functions {
		calls.AddNode(simple.Node(f.Index))
	}
	for _, caller := range g.functions {
		for _, site := range caller.Calls {
			for _, callee := range site.Targets {
				if callee == caller {
					caller.Framed = true
				} else {
					calls.SetEdge(simple.Edge{F: simple.Node(caller.Index), T: simple.Node(callee.Index)})
				}
			}
		}
	}
	for cycle, members := range topo.TarjanSCC(calls) {
		for _, member := range members {
			f := g.functions[member.ID()]
			f.Cycle = cycle
			f.Framed = f.Framed || len(members) > 1
		}
	}
}
