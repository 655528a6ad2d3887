package core

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// countThreadAccesses counts the threads of a memory instruction, given the lanes whose addresses lie in each space.
func countThreadAccesses(c *stats.ThreadAccesses, in *exec.Inst, bySpace *spaces) {
	threads := func(mask uint32) int64 {
		// A whole warp executes a matrix instruction, whichever of its lanes give addresses.
		if mask != 0 && in.Composite && (in.Syntax.Opcode == "wmma" || in.Syntax.Opcode == "ldmatrix") {
			return 32
		}
		return int64(bits.OnesCount32(mask))
	}
	cached := bySpace[ptx.Global] | bySpace[ptx.Local]
	switch {
	case bySpace[ptx.Local] != 0 && in.NamesParamSpace():
		// A call's parameters lie in local memory, but count as parameters, from the instruction mix.
	case in.Access.Texture:
		c.Texture += threads(cached)
	case in.Access.Kind == exec.Store:
		c.Stores += threads(cached)
	default:
		c.Loads += threads(cached)
	}
	c.Shared += threads(bySpace[ptx.Shared])
	c.Constant += threads(bySpace[ptx.Const])
}
