package process

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/runner/internal/process/procfs"
	"github.com/warpsim/warpsim/runner/internal/process/readings"
	"github.com/warpsim/warpsim/runner/internal/process/tracee"
)

// ids translates between the kernel's ids and those that a resumed program knows its processes and threads by.
// It has only those that differ. One outlives its thread, since a parent learns of its child's end later.
type ids struct {
	toKnown  map[tracee.Thread]int
	toActual map[int]tracee.Thread
}

func newIDs() *ids { return &ids{map[tracee.Thread]int{}, map[int]tracee.Thread{}} }

func (m *ids) set(actual tracee.Thread, known int) {
	if former, found := m.toKnown[actual]; found {
		delete(m.toActual, former)
	}
	delete(m.toKnown, m.toActual[known])
	delete(m.toKnown, actual)
	delete(m.toActual, known)
	if int(actual) != known {
		m.toKnown[actual], m.toActual[known] = known, actual
	}
}

func (m *ids) known(actual tracee.Thread) int {
	if known, differs := m.toKnown[actual]; differs {
		return known
	}
	return int(actual)
}

// actual also takes the negative id that stands for a process group.
func (m *ids) actual(known int) int {
	if known < -1 {
		return -m.actual(-known)
	}
	if actual, differs := m.toActual[known]; differs {
		return int(actual)
	}
	return known
}

// isTaken reports whether the program may still mean something by an id.
func (t *Tree) isTaken(id int) bool {
	holder := tracee.Thread(t.ids.actual(id))
	if t.ids.known(holder) != id {
		return false
	}
	return t.tasks[holder] != nil || int(holder) == os.Getpid() || t.zombies[holder] && procfs.Process(holder).State() == "Z"
}

// chooseID gives a new thread the id that it had before, or else the kernel's, or else one beyond any that the kernel gives.
func (t *Tree) chooseID(parent *task, child tracee.Thread) int {
	const largestKernelID = 1 << 22
	stream := readings.Stream{Thread: parent.id, Kind: readings.Child}
	delete(t.zombies, child)
	recalled, isRecalled := t.readings.Recall(stream)
	id := int(child)
	if isRecalled {
		id = int(recalled)
	}
	for t.isTaken(id) {
		id = max(id, largestKernelID) + 1
	}
	if !isRecalled {
		t.readings.Record(stream, int64(id))
	}
	return id
}

// cloning is what a parent has asked for.
type cloning struct{ flags, _, childIDAt, parentIDAt uint64 } // the start of struct clone_args

func cloningOf(parent tracee.Thread) (c cloning) {
	switch r, _ := parent.Registers(); r.Syscall {
	case unix.SYS_CLONE:
		c = cloning{flags: *r.Arg(0), parentIDAt: *r.Arg(2), childIDAt: *r.Arg(3)}
	case unix.SYS_CLONE3:
		c, _ = tracee.Load[cloning](parent, *r.Arg(0))
	}
	return c
}

func (t *Tree) spawned(parent *task, byVfork bool) {
	defer t.resume(parent, 0)
	thread, err := parent.thread.Related()
	if err != nil {
		return
	}
	if !t.unclaimed[thread] {
		if stop, err := thread.Wait(); err != nil || stop.Ended() {
			return
		}
	}
	delete(t.unclaimed, thread)
	how, process := cloningOf(parent.thread), thread
	if how.flags&unix.CLONE_THREAD != 0 {
		process = parent.process
	}
	child := t.add(thread, process, t.chooseID(parent, thread))
	child.borrowsMemory = byVfork
	if main := t.tasks[parent.process]; main != nil && how.flags&unix.CLONE_VM == 0 && !byVfork {
		child.shortcuts = main.shortcuts
		child.closeShortcuts()
	}
	if id := int32(child.id); id != int32(thread) {
		if how.flags&unix.CLONE_PARENT_SETTID != 0 {
			_ = tracee.Store(parent.thread, how.parentIDAt, id)
		}
		if how.flags&unix.CLONE_CHILD_SETTID != 0 {
			_ = tracee.Store(thread, how.childIDAt, id)
		}
		parent.onReturn = append(parent.onReturn, func(r *tracee.Registers) { r.SetResult(int64(id)) })
	}
	t.resume(child, 0)
}

func takesIDs(args ...int) func(*call) {
	return func(c *call) {
		for _, i := range args {
			if actual := c.ids.actual(c.intArg(i)); actual != c.intArg(i) {
				c.setArg(i, uint64(actual))
			}
		}
	}
}

// givesID is for a call that returns an id, and may take some.
func givesID(args ...int) func(*call) {
	return func(c *call) {
		takesIDs(args...)(c)
		c.onReturn(func(r *tracee.Registers) {
			if r.Result() > 0 {
				r.SetResult(int64(c.ids.known(tracee.Thread(r.Result()))))
			}
		})
	}
}

func (c *call) waitid() {
	if kind := c.intArg(0); kind == unix.P_PID || kind == unix.P_PGID {
		takesIDs(1)(c)
	}
	c.translateSender(c.arg(2))
}

// hasSender reports whether a signal comes from a process, or tells of a child.
func hasSender(info *tracee.SignalInfo) bool {
	const user, queue, thread = 0, -1, -6 // SI_USER, SI_QUEUE and SI_TKILL
	return info.Code == user || info.Code == queue || info.Code == thread || unix.Signal(info.Signal) == unix.SIGCHLD
}

// translateSender is for a call that fills in a siginfo_t.
func (c *call) translateSender(address uint64) {
	c.onReturn(func(r *tracee.Registers) {
		info, err := tracee.Load[tracee.SignalInfo](c.task.thread, address)
		if err == nil && r.Result() >= 0 && hasSender(&info) {
			info.Sender = int32(c.ids.known(tracee.Thread(info.Sender)))
			_ = tracee.Store(c.task.thread, address, info) // the kernel has just written there
		}
	})
}

func (c *call) timerCreate() {
	const howOffset, threadOffset, toThread = 12, 16, 4 // in struct sigevent, and SIGEV_THREAD_ID
	event := make([]byte, 64)
	if c.task.thread.Read(c.arg(1), event) == nil && binary.LittleEndian.Uint32(event[howOffset:]) == toThread {
		known := int(binary.LittleEndian.Uint32(event[threadOffset:]))
		binary.LittleEndian.PutUint32(event[threadOffset:], uint32(c.ids.actual(known)))
		c.pointArgAt(1, event)
	}
}

// KnownID returns the id by which the program knows one of its processes, or 0 for any other.
func (t *Tree) KnownID(actual int) (known int) {
	t.tracer.do(func() {
		if k := t.tasks[tracee.Thread(actual)]; k != nil {
			known = k.id
		}
	})
	return known
}

// ActualID is the reverse of KnownID.
func (t *Tree) ActualID(known int) (actual int) {
	t.tracer.do(func() {
		if k := t.tasks[tracee.Thread(t.ids.actual(known))]; k != nil {
			actual = int(k.thread)
		}
	})
	return actual
}
