package exec

import (
	"slices"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// place is a thread's position in a launch.
type place struct {
	launch        *Launch
	block, thread Dim3
	index         int // of the thread in its block
}

func (p *place) lane() int { return p.index % lanes.WarpSize }

func (p *place) advance() {
	p.index++
	for axis := range p.thread {
		if p.thread[axis]++; p.thread[axis] < p.launch.Block[axis] {
			return
		}
		p.thread[axis] = 0
	}
}

// special is a special register whose value follows from a thread's place.
type special struct {
	scope scope
	width lanes.Width
	read  func(*place) uint64
}

const reservedPrefix = "%reserved_smem_offset_"

func vectorSpecials() []string { return []string{"%tid", "%ntid", "%ctaid", "%nctaid"} }

func fixedSpecial(name string) (special, bool) {
	word := func(s scope, read func(*place) int) (special, bool) {
		return special{s, lanes.Word, func(p *place) uint64 { return uint64(read(p)) }}, true
	}
	base, component, _ := strings.Cut(name, ".")
	axis := max(strings.Index("xyzw", component), strings.Index("rgba", component))
	if len(component) == 1 && axis >= 0 && axis < 3 {
		switch base {
		case "%tid":
			return word(perThread, func(p *place) int { return int(p.thread[axis]) })
		case "%ntid":
			return word(perLaunch, func(p *place) int { return int(p.launch.Block[axis]) })
		case "%ctaid":
			return word(perBlock, func(p *place) int { return int(p.block[axis]) })
		case "%nctaid":
			return word(perLaunch, func(p *place) int { return int(p.launch.Grid[axis]) })
		}
	}
	if axis == 3 && slices.Contains(vectorSpecials(), base) {
		return word(perLaunch, func(*place) int { return 0 })
	}
	part, reserved := strings.CutPrefix(name, reservedPrefix)
	if offset, known := map[string]int{"begin": 0, "0": 0, "1": sharedGranule, "end": reservedSharedBytes}[part]; reserved && known {
		return word(perLaunch, func(p *place) int { return p.launch.ownSharedBytes() + offset })
	}
	if number, err := strconv.ParseUint(strings.TrimPrefix(name, "%envreg"), 10, 5); err == nil {
		return word(perLaunch, func(p *place) int { return int(p.launch.environment(int(number))) })
	}
	switch name {
	case reservedPrefix + "cap":
		return word(perLaunch, func(*place) int { return reservedSharedBytes })
	case "%current_graph_exec": // of a graph that a kernel has launched, and none can
		return special{perLaunch, lanes.Double, func(*place) uint64 { return 0 }}, true
	case "%nwarpid":
		return word(perLaunch, func(p *place) int { return p.launch.WarpsPerCore })
	case "%laneid":
		return word(perThread, func(p *place) int { return p.lane() })
	case "%warpid":
		return word(perThread, func(p *place) int { return p.index / lanes.WarpSize })
	case "%lanemask_eq":
		return word(perThread, func(p *place) int { return 1 << p.lane() })
	case "%lanemask_lt":
		return word(perThread, func(p *place) int { return 1<<p.lane() - 1 })
	case "%lanemask_le":
		return word(perThread, func(p *place) int { return 2<<p.lane() - 1 })
	case "%lanemask_ge":
		return word(perThread, func(p *place) int { return -1 << p.lane() })
	case "%lanemask_gt":
		return word(perThread, func(p *place) int { return -2 << p.lane() })
	case "%nsmid":
		return word(perLaunch, func(p *place) int { return p.launch.Cores })
	case "%dynamic_smem_size":
		return word(perLaunch, func(p *place) int { return p.launch.DynamicShared })
	case "%total_smem_size":
		return word(perLaunch, func(p *place) int { return p.launch.ownSharedBytes() })
	case "%gridid":
		return special{perLaunch, lanes.Double, func(p *place) uint64 { return uint64(p.launch.ID) }}, true
	}
	return special{}, false
}

// environment is a register that the driver sets. Cooperative groups find their barrier in the second and third.
func (l *Launch) environment(number int) uint32 {
	if !l.Cooperative || number != 1 && number != 2 {
		return 0
	}
	return uint32(l.Driver.GridBarrier >> (64 - 32*number))
}

// changingSpecial returns how to read a special register that depends on when or where a thread runs.
func changingSpecial(name string) (read func(*Context) uint64, width lanes.Width) {
	nanoseconds := func(c *Context) uint64 { return uint64(float64(c.Clock) * 1000 / c.Launch.ClockMHz) }
	switch name {
	case "%smid":
		return func(c *Context) uint64 { return uint64(c.Core) }, lanes.Word
	case "%clock":
		return func(c *Context) uint64 { return c.Clock }, lanes.Word
	case "%clock_hi":
		return func(c *Context) uint64 { return c.Clock >> 32 }, lanes.Word
	case "%clock64":
		return func(c *Context) uint64 { return c.Clock }, lanes.Double
	case "%globaltimer":
		return nanoseconds, lanes.Double
	case "%globaltimer_lo":
		return nanoseconds, lanes.Word
	case "%globaltimer_hi":
		return func(c *Context) uint64 { return nanoseconds(c) >> 32 }, lanes.Word
	}
	return nil, 0
}

func (d *decoder) specialRegister(name string) value {
	if known, ok := d.specials[name]; ok {
		return known
	}
	if s, ok := fixedSpecial(name); ok {
		d.program.ReservesShared = d.program.ReservesShared || strings.HasPrefix(name, reservedPrefix)
		d.specials[name] = d.newValue(valueInfo{kind: specialValue, width: s.width, scope: s.scope, read: s.read})
		return d.specials[name]
	}
	read, width := changingSpecial(name)
	switch {
	case read != nil:
	case !strings.HasPrefix(name, "%"):
		return d.invalid("%s is not declared", name)
	default:
		return d.fail("%s is not declared, or is a special register that is not supported", name)
	}
	d.impure, d.inst.ReadsClock = true, true
	result := d.temporary(width)
	d.emit([]value{result}, nil, perLane(func(s *Step, c *Context, m lanes.Member, lane int) { c.Put(&s.D, m, lane, read(c)) }))
	return result
}
