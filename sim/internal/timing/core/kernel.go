package core

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// Kernel is a launch as the cores see it.
type Kernel struct {
	ID        int
	Slot      uint8
	Footprint config.Footprint
	// WarpCycles has, for each instruction, the cycles that warps spent waiting to issue it and issuing it.
	WarpCycles []int64

	ops      []op
	counters *stats.Counters
	grid     *simt.Grid
	context  *exec.Context
	code     []exec.Inst
}

// Attach gives a kernel its grid, which is all that warming needs.
func (k *Kernel) Attach(grid *simt.Grid) {
	k.grid, k.context, k.code = grid, grid.Context(), grid.Launch.Program.Code
}

// Bind readies a new or restored kernel for timing a grid.
func (k *Kernel) Bind(chip *Chip, grid *simt.Grid) {
	k.Attach(grid)
	program := grid.Launch.Program
	if chip.ops[program] == nil {
		chip.ops[program] = chip.opsOf(program)
	}
	if k.ops, k.counters = chip.ops[program], &chip.Counters[k.Slot]; k.WarpCycles == nil {
		k.WarpCycles = make([]int64, len(k.ops))
	}
}

// Grid returns the kernel's grid.
func (k *Kernel) Grid() *simt.Grid { return k.grid }
