// Package unwaited finds reads of shared memory that an asynchronous copy writes, before any thread has waited for it.
// Copies move their data at once here, so such a read would otherwise get the right value, unlike on hardware.
//
// A wait by any thread of a block counts for all of them, so what it reports is certain but not complete.
package unwaited

import "slices"

// wordBytes is the size of the smallest copy.
const wordBytes = 4

// Copy is one that has been issued.
type Copy struct {
	PC     int32
	waited bool
	// commits counts those of its warp since it was issued.
	commits int
}

// phase names one of an mbarrier by the barrier's offset and the phase's parity.
type phase struct{ barrier, parity uint64 }

// Tracker follows the copies into one block's shared memory.
type Tracker struct {
	latest  []*Copy // by word
	byWarp  map[int][]*Copy
	byPhase map[phase][]*Copy
}

// New returns a tracker for so many bytes.
func New(bytes int) *Tracker {
	return &Tracker{latest: make([]*Copy, bytes/wordBytes), byWarp: map[int][]*Copy{}, byPhase: map[phase][]*Copy{}}
}

func (t *Tracker) words(offset, size uint64) []*Copy {
	count := uint64(len(t.latest))
	return t.latest[min(offset/wordBytes, count):min((offset+size+wordBytes-1)/wordBytes, count)]
}

// Write notes bytes that a copy writes.
func (t *Tracker) Write(c *Copy, offset, size uint64) {
	words := t.words(offset, size)
	for i := range words {
		words[i] = c
	}
}

// Read returns a copy into some bytes that nobody has waited for, or nil.
func (t *Tracker) Read(offset, size uint64) *Copy {
	for _, c := range t.words(offset, size) {
		if c != nil && !c.waited {
			return c
		}
	}
	return nil
}

// AddToGroup puts a copy in a warp's open group.
func (t *Tracker) AddToGroup(c *Copy, warp int) { t.byWarp[warp] = append(t.byWarp[warp], c) }

// Commit closes a warp's open group.
func (t *Tracker) Commit(warp int) {
	for _, c := range t.byWarp[warp] {
		c.commits++
	}
}

// WaitForGroups is a warp's wait for its copies that have seen at least so many commits.
func (t *Tracker) WaitForGroups(warp, commits int) {
	t.byWarp[warp] = markWaited(t.byWarp[warp], func(c *Copy) bool { return c.commits >= commits })
}

// Tie makes a copy a part of an mbarrier's phase.
func (t *Tracker) Tie(c *Copy, barrier, parity uint64) {
	t.byPhase[phase{barrier, parity}] = append(t.byPhase[phase{barrier, parity}], c)
}

// TieGroups is Tie for all the copies of a warp that nobody has waited for.
func (t *Tracker) TieGroups(warp int, barrier, parity uint64) {
	t.byWarp[warp] = slices.DeleteFunc(t.byWarp[warp], func(c *Copy) bool { return c.waited })
	for _, c := range t.byWarp[warp] {
		t.Tie(c, barrier, parity)
	}
}

// Test is a thread's look at an mbarrier whose phase now has some parity, so that the one before is complete.
func (t *Tracker) Test(barrier, parity uint64) {
	complete := phase{barrier, parity ^ 1}
	t.byPhase[complete] = markWaited(t.byPhase[complete], func(*Copy) bool { return true })
}

// markWaited marks the copies that a wait covers, and returns those that are still not waited for.
func markWaited(copies []*Copy, covers func(*Copy) bool) []*Copy {
	for _, c := range copies {
		c.waited = c.waited || covers(c)
	}
	return slices.DeleteFunc(copies, func(c *Copy) bool { return c.waited })
}
