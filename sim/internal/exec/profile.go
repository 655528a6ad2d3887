package exec

import (
	"slices"
	"unsafe"
)

// Count is a number of executions. Threads leaves out lanes that are inactive or predicated off.
type Count struct {
	Warps   int64 `cbor:"warps"`
	Threads int64 `cbor:"threads"`
}

// Add accumulates another count.
func (c *Count) Add(other Count) {
	c.Warps += other.Warps
	c.Threads += other.Threads
}

// Profile counts the executions of each instruction. It stores the differences
// between neighbours, so a run of any length costs two updates.
type Profile struct {
	Total Count
	steps []Count
}

// Where compiled code, which does what Add does, finds a context's total and its differences.
const (
	ProfileTotalOffset = int(unsafe.Offsetof(Context{}.Profile) + unsafe.Offsetof(Profile{}.Total))
	ProfileStepsOffset = int(unsafe.Offsetof(Context{}.Profile) + unsafe.Offsetof(Profile{}.steps))
)

func (p *Profile) reset(instructions int) {
	p.Total = Count{}
	p.steps = slices.Grow(p.steps[:0], instructions)[:instructions]
	clear(p.steps)
}

// Add counts the instructions from pc up to end.
func (p *Profile) Add(pc, end PC, warps, threads int) {
	w, t := int64(warps), int64(threads)
	first, after := &p.steps[pc], &p.steps[end]
	first.Add(Count{w, t})
	after.Add(Count{-w, -t})
	p.Total.Add(Count{w * int64(end-pc), t * int64(end-pc)})
}

// AddTo adds each instruction's count to counts.
func (p *Profile) AddTo(counts []Count) {
	var running Count
	for pc := range counts {
		running.Add(p.steps[pc])
		counts[pc].Add(running)
	}
}
