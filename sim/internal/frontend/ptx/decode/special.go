package decode

import (
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// positional is a special register whose value follows from a thread's position in its launch.
type positional struct {
	scope exec.Scope
	width lanes.Width
	read  func(*exec.Position) uint64
}

func word(scope exec.Scope, read func(*exec.Position) int) positional {
	return positional{scope, lanes.Word, func(p *exec.Position) uint64 { return uint64(read(p)) }}
}

// vectorSpecials have the components x, y and z, and a w that is zero.
var vectorSpecials = map[string]struct {
	scope exec.Scope
	read  func(*exec.Position) exec.Dim3
}{
	"%tid":    {exec.PerThread, func(p *exec.Position) exec.Dim3 { return p.Thread }},
	"%ntid":   {exec.PerLaunch, func(p *exec.Position) exec.Dim3 { return p.Launch.Block }},
	"%ctaid":  {exec.PerBlock, func(p *exec.Position) exec.Dim3 { return p.Block }},
	"%nctaid": {exec.PerLaunch, func(p *exec.Position) exec.Dim3 { return p.Launch.Grid }},

	"%clusterid":      {exec.PerBlock, func(p *exec.Position) exec.Dim3 { return p.Block.Over(p.Launch.ClusterShape()) }},
	"%nclusterid":     {exec.PerLaunch, func(p *exec.Position) exec.Dim3 { return p.Launch.Grid.Over(p.Launch.ClusterShape()) }},
	"%cluster_ctaid":  {exec.PerBlock, func(p *exec.Position) exec.Dim3 { return p.Launch.ClusterShape().At(p.Rank()) }},
	"%cluster_nctaid": {exec.PerLaunch, func(p *exec.Position) exec.Dim3 { return p.Launch.ClusterShape() }},
}

func isVectorSpecial(name string) bool { return vectorSpecials[name].read != nil }

const reservedPrefix = "%reserved_smem_offset_"

// reservedAt is an address in the shared memory that the driver keeps after the block's own.
func reservedAt(offset int) positional {
	return word(exec.PerLaunch, func(p *exec.Position) int { return p.Launch.OwnSharedBytes() + offset })
}

var scalarSpecials = map[string]positional{
	"%laneid":      word(exec.PerThread, func(p *exec.Position) int { return p.Lane() }),
	"%warpid":      word(exec.PerThread, func(p *exec.Position) int { return p.Index / lanes.WarpSize }),
	"%nwarpid":     word(exec.PerLaunch, func(p *exec.Position) int { return p.Launch.WarpsPerCore }),
	"%nsmid":       word(exec.PerLaunch, func(p *exec.Position) int { return p.Launch.Cores }),
	"%gridid":      {exec.PerLaunch, lanes.Double, func(p *exec.Position) uint64 { return uint64(p.Launch.ID) }},
	"%lanemask_eq": word(exec.PerThread, func(p *exec.Position) int { return 1 << p.Lane() }),
	"%lanemask_lt": word(exec.PerThread, func(p *exec.Position) int { return 1<<p.Lane() - 1 }),
	"%lanemask_le": word(exec.PerThread, func(p *exec.Position) int { return 2<<p.Lane() - 1 }),
	"%lanemask_ge": word(exec.PerThread, func(p *exec.Position) int { return -1 << p.Lane() }),
	"%lanemask_gt": word(exec.PerThread, func(p *exec.Position) int { return -2 << p.Lane() }),

	"%cluster_ctarank":     word(exec.PerBlock, func(p *exec.Position) int { return int(p.Rank()) }),
	"%cluster_nctarank":    word(exec.PerLaunch, func(p *exec.Position) int { return int(p.Launch.ClusterBlocks()) }),
	"%is_explicit_cluster": {exec.PerLaunch, lanes.Bit, func(p *exec.Position) uint64 { return scalar.Truth(p.Launch.Cluster != exec.Dim3{}) }},

	"%aggr_smem_size":        word(exec.PerLaunch, func(p *exec.Position) int { return p.Launch.OwnSharedBytes() + exec.ReservedSharedBytes }),
	"%dynamic_smem_size":     word(exec.PerLaunch, func(p *exec.Position) int { return p.Launch.DynamicShared }),
	"%total_smem_size":       word(exec.PerLaunch, func(p *exec.Position) int { return p.Launch.OwnSharedBytes() }),
	reservedPrefix + "begin": reservedAt(0),
	reservedPrefix + "0":     reservedAt(0),
	reservedPrefix + "1":     reservedAt(exec.SharedGranule),
	reservedPrefix + "end":   reservedAt(exec.ReservedSharedBytes),
	reservedPrefix + "cap":   word(exec.PerLaunch, func(*exec.Position) int { return exec.ReservedSharedBytes }),

	// This names a graph that a kernel has launched, and none can.
	"%current_graph_exec": {exec.PerLaunch, lanes.Double, func(*exec.Position) uint64 { return 0 }},
}

func positionalNamed(name string) (positional, bool) {
	base, component, _ := strings.Cut(name, ".")
	axis := max(strings.Index("xyzw", component), strings.Index("rgba", component))
	if vector := vectorSpecials[base]; vector.read != nil && len(component) == 1 && axis >= 0 {
		if axis == len(exec.Dim3{}) {
			return word(exec.PerLaunch, func(*exec.Position) int { return 0 }), true
		}
		if base == "%ctaid" { // this is read for every block, and copying all three axes would stall the host
			return positional{vector.scope, lanes.Word, func(p *exec.Position) uint64 { return uint64(p.Block[axis]) }}, true
		}
		return word(vector.scope, func(p *exec.Position) int { return int(vector.read(p)[axis]) }), true
	}
	if number, err := strconv.ParseUint(strings.TrimPrefix(name, "%envreg"), 10, 5); err == nil {
		return word(exec.PerLaunch, func(p *exec.Position) int { return int(p.Launch.Environment(int(number))) }), true
	}
	special, known := scalarSpecials[name]
	return special, known
}

func nanoseconds(c *exec.Context) uint64 { return uint64(float64(c.Clock) * 1000 / c.Launch.ClockMHz) }

// changingSpecials depend on when or where a thread runs.
var changingSpecials = map[string]struct {
	width lanes.Width
	read  func(*exec.Context) uint64
}{
	"%smid":           {lanes.Word, func(c *exec.Context) uint64 { return uint64(c.Core) }},
	"%clock":          {lanes.Word, func(c *exec.Context) uint64 { return c.Clock }},
	"%clock_hi":       {lanes.Word, func(c *exec.Context) uint64 { return c.Clock >> 32 }},
	"%clock64":        {lanes.Double, func(c *exec.Context) uint64 { return c.Clock }},
	"%globaltimer":    {lanes.Double, nanoseconds},
	"%globaltimer_lo": {lanes.Word, nanoseconds},
	"%globaltimer_hi": {lanes.Word, func(c *exec.Context) uint64 { return nanoseconds(c) >> 32 }},
}

// SpecialRegister reads one by its name.
func (d *Decoder) SpecialRegister(name string) ir.Value {
	if special, known := positionalNamed(name); known {
		d.Program.ReservesShared = d.Program.ReservesShared || strings.HasPrefix(name, reservedPrefix)
		return d.Special(name, special.width, special.scope, special.read)
	}
	special, known := changingSpecials[name]
	switch {
	case known:
	case !strings.HasPrefix(name, "%"):
		return d.Invalid("%s is not declared", name)
	default:
		return d.Fail("%s is not declared, or is a special register that is not supported", name)
	}
	d.Impure = true
	d.Inst.ReadsClock = true
	result := d.Temporary(special.width)
	d.Emit([]ir.Value{result}, nil, func(s *exec.Step, c *exec.Context) {
		value := special.read(c)
		for _, m := range c.Active() {
			c.FillActive(&s.D, m, value)
		}
	})
	return result
}
