package sim

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// BlockState is a block that is in flight in a snapshot.
type BlockState struct {
	_      struct{}
	Launch int
	// Index counts the blocks of the grid, with x the fastest.
	Index int64
	// Local has each thread's local memory in turn.
	Shared, Local []byte
	Warps         []WarpState
}

// WarpState is a warp of such a block. One that has finished has no stack.
type WarpState struct {
	_ struct{}
	// Stack is the SIMT stack, from the bottom.
	Stack []StackEntry
	// Registers has those that are live.
	Registers []Register
}

// StackEntry is a level of a SIMT stack. Its PCs count instructions from the start of the function.
type StackEntry struct {
	_          struct{}
	Mask       uint32 `json:"mask"` // lane 0 is the lowest bit
	Function   string `json:"function"`
	PC         int    `json:"pc"`
	Reconverge int    `json:"reconverge"` // -1 for none
	Type       string `json:"type"`       // normal, call or joined
	CallDepth  int    `json:"call_depth"`
	DivergedAt uint64 `json:"diverged_at"`
	Wait       string `json:"wait,omitempty"` // barrier or lanes
	// Instruction is the text of the one at PC.
	Instruction string `json:"instruction"`
}

// Register is a PTX register's value in the lanes where it is live.
type Register struct {
	_        struct{}
	Function string `json:"function"`
	Name     string `json:"name"`
	Lanes    uint32 `json:"lanes"`
	// Values has one for each of those lanes, lowest first, or just one if they all agree.
	Values []uint64 `json:"values"`
}

// Blocks returns the blocks in flight, by launch and index. They share their bytes and values with the snapshot.
// If a trace is in flight, the error is an [errors.ErrUnsupported].
func (s *Snapshot) Blocks() (blocks []BlockState, err error) {
	for _, l := range s.saved.Launches {
		if l.Replayed != nil {
			return nil, fmt.Errorf("%w: launch %d replays a trace, which has no stacks or registers", errors.ErrUnsupported, l.ID)
		}
		if l.State == nil {
			continue
		}
		if l.Module < 0 || l.Module >= len(s.Modules) {
			return nil, fmt.Errorf("launch %d: there is no module %d", l.ID, l.Module)
		}
		module, err := ParseModule(s.Modules[l.Module].Name, s.Modules[l.Module].Text)
		if err != nil {
			return nil, err
		}
		l.State.Complete()
		code := listing{module: module, bodies: map[string]*ptx.Body{}}
		for _, b := range l.State.Blocks {
			block := BlockState{Launch: l.ID, Index: b.Index, Shared: b.Shared, Local: b.Local, Warps: make([]WarpState, len(b.Warps))}
			for i := range b.Warps {
				block.Warps[i], err = code.describeWarp(&b.Warps[i])
				if err != nil {
					return nil, fmt.Errorf("launch %d: %w", l.ID, err)
				}
			}
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}

// listing has the functions of a module that have been parsed so far.
type listing struct {
	module *Module
	bodies map[string]*ptx.Body
}

func (l *listing) describeWarp(saved *simt.SavedWarp) (w WarpState, err error) {
	for _, e := range saved.Stack {
		text, err := l.instruction(e.Function, int(e.PC))
		if err != nil {
			return w, err
		}
		w.Stack = append(w.Stack, StackEntry{
			Mask: e.Mask, Function: e.Function, PC: int(e.PC), Reconverge: int(e.Reconverge), Type: e.Type,
			CallDepth: int(e.CallDepth), DivergedAt: e.DivergedAt, Wait: e.Wait, Instruction: text,
		})
	}
	for _, function := range slices.Sorted(maps.Keys(saved.Registers)) {
		for _, r := range saved.Registers[function] {
			w.Registers = append(w.Registers, Register{Function: function, Name: r.Name, Lanes: r.Lanes, Values: r.Values})
		}
	}
	return w, nil
}

func (l *listing) instruction(function string, pc int) (text string, err error) {
	if l.bodies[function] == nil {
		f := l.module.syntax.Function(function)
		if f == nil {
			return "", fmt.Errorf("%s has no function %s", l.module.source.Name, function)
		}
		l.bodies[function], err = f.Body()
		if err != nil {
			return "", ptxError{err}
		}
	}
	switch body := l.bodies[function]; {
	case pc < 0 || pc > len(body.Instructions):
		return "", fmt.Errorf("%s has no instruction %d", function, pc)
	case pc == len(body.Instructions):
		return "ret", nil // a function that runs off its end returns
	default:
		return body.Instructions[pc].Text, nil
	}
}
