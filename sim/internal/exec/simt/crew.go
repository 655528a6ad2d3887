package simt

import "sync/atomic"

// vigil is how often a thread looks for news before it sleeps or leaves: about a tenth of a millisecond.
// A round can be as short as that, and waking a thread takes half as long.
const vigil = 1 << 18

// crew is the goroutines that help with rounds. They stay while rounds keep coming, and need no closing.
type crew struct {
	shift   atomic.Pointer[shift]
	present atomic.Int32
}

// shift is one piece of work, with a number of seats besides the caller's.
type shift struct {
	work  func(seat int)
	seats int32
	// taken counts the seats that helpers have asked for, and left those that they have finished with.
	taken, left atomic.Int32
	done        chan struct{}
}

// share calls work with seat 0, and at the same time with as many further seats, below threads, as helpers come
// before that call returns. It never waits for a helper that has not begun.
func (c *crew) share(threads int, work func(seat int)) {
	s := &shift{work: work, seats: int32(threads - 1), done: make(chan struct{}, threads)}
	c.shift.Store(s)
	for range s.seats - c.present.Load() {
		c.present.Add(1)
		go c.help()
	}
	work(0)
	c.shift.Store(nil)
	begun := min(s.taken.Swap(s.seats), s.seats)
	for range vigil {
		if s.left.Load() == begun {
			return
		}
	}
	for range begun {
		<-s.done
	}
}

func (c *crew) help() {
	defer c.present.Add(-1)
	var last *shift
	for idle := 0; idle < vigil; idle++ {
		s := c.shift.Load()
		if s == nil || s == last {
			continue
		}
		last = s
		if seat := s.taken.Add(1); seat <= s.seats {
			s.work(int(seat))
			s.left.Add(1)
			s.done <- struct{}{}
			idle = 0
		}
	}
}
