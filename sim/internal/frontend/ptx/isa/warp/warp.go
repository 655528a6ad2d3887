package warp

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// exchange adds a step whose first source goes from lane to lane.
func exchange(d *decode.Decoder, dst, src []ir.Value, run exec.StepFunc) {
	d.Inst.Exchanges = true
	d.Emit(dst, src, exec.Exchanging(run))
}

// optionalMembers also allows the old forms without .sync, which take whichever lanes are active.
func optionalMembers(d *decode.Decoder, i int) ir.Value {
	if d.Take("sync") {
		return d.MemberMask(i)
	}
	d.Impure = true
	return d.Word(lanes.AllLanes)
}

// shuffle gives zero for a lane that is not taking part; PTX leaves that undefined.
func shuffle(d *decode.Decoder) {
	d.Inst.Class = exec.Shuffle
	mode := d.Need("up", "down", "bfly", "idx")
	t := d.TakeType(ptx.B32)
	optionalMembers(d, 4)
	data := d.Source(1, t)
	step := d.And(d.Source(2, t), d.Word(31))
	limits := d.Source(3, t)
	lane := d.SpecialRegister("%laneid")
	segment := d.And(d.ShiftRight(limits, d.Word(8), false), d.Word(31))
	start := d.And(lane, segment)
	within := d.Xor(segment, d.Word(31))
	from, order := ir.Value(0), "le"
	switch mode {
	case "up":
		from = d.Subtract(lane, step)
		order = "ge"
	case "down":
		from = d.Add(lane, step)
	case "bfly":
		from = d.Xor(lane, step)
	default:
		from = d.Or(start, d.And(step, within))
	}
	inRange := d.CompareIntegers(order, ptx.S32, from, d.Or(start, d.And(limits, within)))
	result := d.Temporary(lanes.Word)
	permute := d.Routines.Permute32
	exchange(d, []ir.Value{result}, []ir.Value{data, d.Select(inRange, from, lane)}, func(s *exec.Step, c *exec.Context) {
		if permute != nil && !c.IsMeeting() {
			lanes.Run(&lanes.Op{D: s.D, A: s.A, B: s.B, Routine: permute}, &c.WarpSet, 0, 1)
			return
		}
		for _, m := range c.Active() {
			data, present := c.Offered(s, m)
			from := c.Words(&s.B, m)
			out := c.Words(&s.D, m)
			for lane := range lanes.Each(m.Mask) {
				out[lane] = uint32(data[from[lane]&31]) & -(present >> (from[lane] & 31) & 1)
			}
		}
	})
	d.Mean(exec.Meaning{Kind: exec.Permuting})
	d.WritePair(t, result, inRange)
}

// collective adds a step whose result in each lane is a function of a source over
// the group of active lanes that the lane's member mask names.
func collective(d *decode.Decoder, width lanes.Width, source, members ir.Value, f func(row *[lanes.WarpSize]uint64, group uint32, lane int) uint64) ir.Value {
	result := d.Temporary(width)
	exchange(d, []ir.Value{result}, []ir.Value{source, members}, func(s *exec.Step, c *exec.Context) {
		for _, m := range c.Active() {
			row, present := c.Offered(s, m)
			groups := c.Words(&s.B, m)
			for lane := range lanes.Each(m.Mask) {
				c.Put(&s.D, m, lane, f(row, groups[lane]&present|1<<lane, lane))
			}
		}
	})
	return result
}

func vote(d *decode.Decoder) {
	mode := d.Need("all", "any", "uni", "ballot")
	t := d.TakeType(ptx.Pred, ptx.B32)
	outcome := map[string]func(yes, group uint32) uint64{
		"all":    func(yes, group uint32) uint64 { return scalar.Truth(yes == group) },
		"any":    func(yes, _ uint32) uint64 { return scalar.Truth(yes != 0) },
		"uni":    func(yes, group uint32) uint64 { return scalar.Truth(yes == 0 || yes == group) },
		"ballot": func(yes, _ uint32) uint64 { return uint64(yes) },
	}[mode]
	result := d.Temporary(ir.WidthOf(t))
	exchange(d, []ir.Value{result}, []ir.Value{d.Source(1, ptx.Pred), optionalMembers(d, 2)}, func(s *exec.Step, c *exec.Context) {
		for _, m := range c.Active() {
			votes, present := c.Votes(s, m)
			groups := c.Words(&s.B, m)
			for lane := range lanes.Each(m.Mask) {
				group := groups[lane] & present
				c.Put(&s.D, m, lane, outcome(votes&group, group))
			}
		}
	})
	d.WriteResult(t, result)
}

func match(d *decode.Decoder) {
	d.Inst.Class = exec.Shuffle
	d.Need("sync")
	all := d.Need("any", "all") == "all"
	t := d.TakeType(ptx.B32, ptx.B64)
	result := collective(d, lanes.Word, d.Source(1, t), d.MemberMask(2), func(row *[lanes.WarpSize]uint64, group uint32, lane int) (same uint64) {
		for other := range lanes.Each(group) {
			same |= scalar.Truth(row[other] == row[lane]) << other
		}
		return same * scalar.Truth(!all || same == uint64(group))
	})
	if !all {
		d.WriteResult(ptx.B32, result)
		return
	}
	d.WritePair(ptx.B32, result, d.CompareIntegers("ne", ptx.B32, result, d.Word(0)))
}

func reduce(d *decode.Decoder) {
	d.Inst.Class = exec.Shuffle
	d.Need("sync")
	operation := d.Need("add", "min", "max", "and", "or", "xor")
	t := d.TakeType(ptx.U32, ptx.S32, ptx.B32)
	combine := scalar.Reduction(operation, t)
	d.WriteResult(t, collective(d, lanes.Word, d.Source(1, t), d.MemberMask(2), func(row *[lanes.WarpSize]uint64, group uint32, lane int) uint64 {
		total := row[lane]
		for other := range lanes.Each(group &^ (1 << lane)) {
			total = combine(total, row[other], 0)
		}
		return total
	}))
}

func activeMask(d *decode.Decoder) {
	t := d.TakeType(ptx.B32)
	result := d.Temporary(lanes.Word)
	d.Impure = true
	d.Emit([]ir.Value{result}, nil, exec.PerLane(func(s *exec.Step, c *exec.Context, m lanes.Member, lane int) { c.Put(&s.D, m, lane, uint64(m.Mask)) }))
	d.WriteResult(t, result)
}

// elect chooses the lowest of the member lanes.
func elect(d *decode.Decoder) {
	d.Need("sync")
	members := d.MemberMask(1)
	leader := collective(d, lanes.Word, members, members, func(_ *[lanes.WarpSize]uint64, group uint32, _ int) uint64 {
		return uint64(bits.TrailingZeros32(group))
	})
	d.WritePair(ptx.U32, leader, d.CompareIntegers("eq", ptx.U32, leader, d.SpecialRegister("%laneid")))
}
