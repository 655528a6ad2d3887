// Package workers runs short parallel phases, such as an epoch's SMs, on several host threads.
package workers

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A phase can be as short as a tenth of a millisecond, and waking a thread takes half of that. So a thread that has
// nothing to do first looks for news busyLooks times, and then politeLooks times more, each after offering its
// processor to any other job that wants it. Then it sleeps or ends. In all that is about a fifth of a millisecond.
const (
	busyLooks   = 1 << 11
	politeLooks = 1 << 9
)

// Observer is given every phase to run, unless it is nil. A benchmark uses it to time each task alone.
var Observer func(threads, tasks int, work func(task int))

// Pool is the goroutines that help the caller with phases. They stay while phases keep coming, and need no closing.
// The zero Pool is ready for use, by one goroutine at a time.
type Pool struct {
	phase   atomic.Pointer[phase]
	helpers []*atomic.Bool // whether each is running
}

// phase is one call of Run.
type phase struct {
	work    func(worker, task int)
	queues  []queue // one for each worker
	pending atomic.Int64
	done    chan struct{}
	// failure is the first panic of a task, which Run passes on to its caller.
	failure atomic.Pointer[failure]
}

type failure struct{ raise func() }

// queue is a range of tasks. It fills a line of the host's cache, so that workers do not disturb each other.
type queue struct {
	// bounds has the first task in its upper half, and the one after the last in its lower.
	bounds atomic.Uint64
	_      [56]byte
}

// take returns the first task or the last, unless there is none.
func (q *queue) take(last bool) (task int, found bool) {
	for {
		bounds := q.bounds.Load()
		first, end := int(bounds>>32), int(uint32(bounds))
		switch {
		case first == end:
			return 0, false
		case last && q.bounds.CompareAndSwap(bounds, bounds-1):
			return end - 1, true
		case !last && q.bounds.CompareAndSwap(bounds, bounds+1<<32):
			return first, true
		}
	}
}

// Run calls work for each task below tasks, on up to so many threads, and returns when all those calls have.
// No two calls at a time have the same worker, which is below threads; the caller is worker 0.
//
// Each worker starts with the same part of the tasks every time, which keeps their state in its processor's cache, and
// then takes over from those that are behind. So the caller never waits for a helper that has not been given a processor.
func (p *Pool) Run(threads, tasks int, work func(worker, task int)) {
	threads = min(threads, tasks)
	if Observer != nil {
		Observer(max(threads, 1), tasks, func(task int) { work(0, task) })
		return
	}
	if threads <= 1 {
		for task := range tasks {
			work(0, task)
		}
		return
	}
	ph := &phase{work: work, queues: make([]queue, threads), done: make(chan struct{})}
	ph.pending.Store(int64(tasks))
	for worker := range ph.queues {
		first, end := worker*tasks/threads, (worker+1)*tasks/threads
		ph.queues[worker].bounds.Store(uint64(first)<<32 | uint64(end))
	}
	p.phase.Store(ph)
	p.startHelpers(threads - 1)

	ph.join(0)
	if !poll(func() bool { return ph.pending.Load() == 0 }) {
		<-ph.done
	}
	p.phase.Store(nil)
	if f := ph.failure.Load(); f != nil {
		f.raise()
	}
}

func (p *Pool) startHelpers(count int) {
	for len(p.helpers) < count {
		p.helpers = append(p.helpers, new(atomic.Bool))
	}
	for i, running := range p.helpers[:count] {
		if !running.Load() {
			running.Store(true)
			go p.help(i+1, running)
		}
	}
}

func (p *Pool) help(worker int, running *atomic.Bool) {
	defer running.Store(false)
	var last, current *phase
	isNew := func() bool {
		current = p.phase.Load()
		return current != nil && current != last && worker < len(current.queues)
	}
	for poll(isNew) {
		current.join(worker)
		last = current
	}
}

// join works through a worker's own queue, and then through the others from their ends.
// That way the same few tasks change hands each time, and neighbours, whose state may share lines, seldom run at once.
func (ph *phase) join(worker int) {
	finished := int64(0)
	for offset := range ph.queues {
		q := &ph.queues[(worker+offset)%len(ph.queues)]
		for task, found := q.take(offset > 0); found; task, found = q.take(offset > 0) {
			ph.attempt(worker, task)
			finished++
		}
	}
	if finished > 0 && ph.pending.Add(-finished) == 0 {
		close(ph.done)
	}
}

func (ph *phase) attempt(worker, task int) {
	defer func() {
		if cause := recover(); cause != nil {
			stack := debug.Stack()
			ph.failure.CompareAndSwap(nil, &failure{raise: func() { panic(fmt.Sprintf("%v\n\n%s", cause, stack)) }})
		}
	}()
	ph.work(worker, task)
}

// poll waits a moment for a condition, and reports whether it came.
func poll(condition func() bool) bool {
	for look := range busyLooks + politeLooks {
		if condition() {
			return true
		}
		if look >= busyLooks {
			_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // it cannot fail
		}
	}
	return false
}
