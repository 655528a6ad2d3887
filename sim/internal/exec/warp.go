package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// members reads the mask of lanes that the instruction waits for, which is operand i.
func (d *decoder) members(i int) value {
	mask := d.source(i, ptx.B32)
	d.inst.Members, d.impure = &lanes.Ref{}, true
	d.bind(d.inst.Members, mask)
	return mask
}

// optionalMembers also allows the old forms without .sync, which take whichever lanes are active.
func (d *decoder) optionalMembers(i int) value {
	if d.has("sync") {
		return d.members(i)
	}
	d.impure = true
	return d.word(lanes.AllLanes)
}

// shuffle gives zero for a lane that is not taking part; PTX leaves that undefined.
func (d *decoder) shuffle() {
	d.inst.Class = Shuffle
	mode, t := d.need("up", "down", "bfly", "idx"), d.takeType(ptx.B32)
	d.optionalMembers(4)
	data, step, limits := d.source(1, t), d.and(d.source(2, t), d.word(31)), d.source(3, t)
	lane, segment := d.specialRegister("%laneid"), d.and(d.shiftRight(limits, d.word(8), false), d.word(31))
	start, within := d.and(lane, segment), d.xor(segment, d.word(31))
	from, order := value(0), "le"
	switch mode {
	case "up":
		from, order = d.subtract(lane, step), "ge"
	case "down":
		from = d.add(lane, step)
	case "bfly":
		from = d.xor(lane, step)
	default:
		from = d.or(start, d.and(step, within))
	}
	inRange, result, permute := d.compareIntegers(order, ptx.S32, from, d.or(start, d.and(limits, within))), d.temporary(lanes.Word), d.vector.Permute32
	d.exchange([]value{result}, []value{data, d.choose(inRange, from, lane)}, func(s *Step, c *Context) {
		if permute != nil && c.meeting.present == 0 {
			lanes.Run(&lanes.Op{D: s.D, A: s.A, B: s.B, Routine: permute}, &c.WarpSet, 0, 1)
			return
		}
		for _, m := range c.Active() {
			data, present := c.offered(s, m)
			from, out := c.Words(&s.B, m), c.Words(&s.D, m)
			for lane := range lanes.Each(m.Mask) {
				out[lane] = uint32(data[from[lane]&31]) & -(present >> (from[lane] & 31) & 1)
			}
		}
	})
	d.writePair(t, result, inRange)
}

func (d *decoder) writePair(t ptx.Type, result, predicate value) {
	first, second := d.pair()
	d.write(first, t, result)
	if second != nil {
		d.write(second, ptx.Pred, predicate)
	}
}

// collective adds a step whose result in each lane is a function of a source over
// the group of active lanes that the lane's member mask names.
func (d *decoder) collective(width lanes.Width, source, members value, f func(row *[lanes.WarpSize]uint64, group uint32, lane int) uint64) value {
	result := d.temporary(width)
	d.exchange([]value{result}, []value{source, members}, func(s *Step, c *Context) {
		for _, m := range c.Active() {
			row, present := c.offered(s, m)
			groups := c.Words(&s.B, m)
			for lane := range lanes.Each(m.Mask) {
				c.Put(&s.D, m, lane, f(row, groups[lane]&present|1<<lane, lane))
			}
		}
	})
	return result
}

func (d *decoder) vote() {
	mode, t := d.need("all", "any", "uni", "ballot"), d.takeType(ptx.Pred, ptx.B32)
	outcome := map[string]func(yes, group uint32) uint64{
		"all":    func(yes, group uint32) uint64 { return truth(yes == group) },
		"any":    func(yes, _ uint32) uint64 { return truth(yes != 0) },
		"uni":    func(yes, group uint32) uint64 { return truth(yes == 0 || yes == group) },
		"ballot": func(yes, _ uint32) uint64 { return uint64(yes) },
	}[mode]
	result := d.temporary(widthOf(t))
	d.exchange([]value{result}, []value{d.source(1, ptx.Pred), d.optionalMembers(2)}, func(s *Step, c *Context) {
		for _, m := range c.Active() {
			votes, present := c.votes(s, m)
			groups := c.Words(&s.B, m)
			for lane := range lanes.Each(m.Mask) {
				group := groups[lane] & present
				c.Put(&s.D, m, lane, outcome(votes&group, group))
			}
		}
	})
	d.result(t, result)
}

func (d *decoder) match() {
	d.inst.Class = Shuffle
	d.need("sync")
	all, t := d.need("any", "all") == "all", d.takeType(ptx.B32, ptx.B64)
	result := d.collective(lanes.Word, d.source(1, t), d.members(2), func(row *[lanes.WarpSize]uint64, group uint32, lane int) (same uint64) {
		for other := range lanes.Each(group) {
			same |= truth(row[other] == row[lane]) << other
		}
		return same * truth(!all || same == uint64(group))
	})
	if !all {
		d.result(ptx.B32, result)
		return
	}
	d.writePair(ptx.B32, result, d.compareIntegers("ne", ptx.B32, result, d.word(0)))
}

func (d *decoder) reduce() {
	d.inst.Class = Shuffle
	d.need("sync")
	operation, t := d.need("add", "min", "max", "and", "or", "xor"), d.takeType(ptx.U32, ptx.S32, ptx.B32)
	combine := reduction(operation, t)
	d.result(t, d.collective(lanes.Word, d.source(1, t), d.members(2), func(row *[lanes.WarpSize]uint64, group uint32, lane int) uint64 {
		total := row[lane]
		for other := range lanes.Each(group &^ (1 << lane)) {
			total = combine(total, row[other], 0)
		}
		return total
	}))
}

func (d *decoder) activeMask() {
	t, result := d.takeType(ptx.B32), d.temporary(lanes.Word)
	d.impure = true
	d.emit([]value{result}, nil, perLane(func(s *Step, c *Context, m lanes.Member, lane int) { c.Put(&s.D, m, lane, uint64(m.Mask)) }))
	d.result(t, result)
}
