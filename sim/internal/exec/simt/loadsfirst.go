package simt

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// holdsStores reports whether a block is in the round that ends for it at its first store.
// Each later round adds to what it has been given, so no more state is needed to tell.
func (g *Grid) holdsStores(b *Block) bool {
	return g.LoadsFirst && !g.exact && b.executed+b.budget <= g.budget()
}

// firstStore returns the first instruction from pc up to end that may write global memory, or else end.
func firstStore(code []exec.Inst, pc, end exec.PC) exec.PC {
	for ; pc < end; pc++ {
		if a := code[pc].Access; a != nil && a.Kind == exec.Store && !code[pc].Async.Copies && (a.Space == ptx.Global || a.Space == ptx.Generic) {
			break
		}
	}
	return pc
}
