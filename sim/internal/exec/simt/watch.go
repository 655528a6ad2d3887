package simt

import "github.com/warpsim/warpsim/sim/internal/exec"

// Watcher looks at the memory accesses of functional execution. It cannot change a result.
type Watcher interface {
	// Watch is called each time that a block is about to run, on any thread. It returns nil to let it run unseen.
	Watch(b *Block) Observer
}

// Observer sees one block until it ends or has to yield.
type Observer interface {
	// Access is told what one warp's instruction touches.
	Access(warp int, pc exec.PC, touches []exec.Touch)
	Done()
}

// Profiler follows every block of functional execution, and looks closely at a sample of its work. It cannot change a result.
type Profiler interface {
	// Begin is called each time that a block is about to run, on the thread whose context is given.
	Begin(b *Block, c *exec.Context) Probe
}

// Probe follows one block until it ends or has to give way.
type Probe interface {
	// Run is told that the context's warps are about to execute from pc up to end. It reports whether it wants to see the accesses.
	Run(pc, end exec.PC) bool
	// Access is called just before they execute a memory instruction, and Touched after a warp has executed a composite one.
	Access(pc exec.PC)
	Touched(pc exec.PC, touches []exec.Touch)
	End()
}

// beginWatching tells the grid's profiler and watcher that a block is about to run.
func (g *Grid) beginWatching(b *Block, c *exec.Context) {
	g.beginCopyCheck(b, c)
	if g.Profiler != nil {
		b.probe = g.Profiler.Begin(b, c)
	}
	if g.Watcher != nil {
		b.observer = g.Watcher.Watch(b)
	}
}

func (b *Block) endWatching(c *exec.Context) {
	c.CopyCheck = nil
	if b.observer != nil {
		b.observer.Done()
		b.observer = nil
	}
	if b.probe != nil {
		b.probe.End()
		b.probe = nil
	}
}

// executeWatched is Context.Execute, with a pause at each access that the observer or, if the run is probed, the probe is to see.
func (b *Block) executeWatched(c *exec.Context, pc, end exec.PC, probed bool) {
	for next := pc; next < end; next++ {
		in := &b.launch.Program.Code[next]
		checked := c.CopyCheck != nil
		if checked {
			c.Execute(pc, next)
			pc = next
			checkBefore(c, pc)
		}
		if in.Class != exec.Memory {
			continue
		}
		observed := b.observer != nil && in.Access.LeavesCore()
		if !observed && !probed && !checked {
			continue
		}
		c.Execute(pc, next)
		pc = next
		if in.Composite {
			b.executeRecorded(c, pc, observed, probed)
			pc++
			continue
		}
		if probed {
			b.probe.Access(pc)
		}
		if !observed {
			continue
		}
		c.Touches = append(c.Touches[:0], exec.Touch{Space: in.Access.Space, Size: in.Access.Size})
		for _, m := range c.Active() {
			t := &c.Touches[0]
			t.Mask = c.Enabled(in, m)
			if t.Mask != 0 {
				c.Addresses(in.Access, m, &t.Addresses)
				b.observer.Access(int(m.Warp), pc, c.Touches)
			}
		}
	}
	c.Execute(pc, end)
}

// executeRecorded executes an instruction whose addresses are known only afterwards, a warp at a time.
func (b *Block) executeRecorded(c *exec.Context, pc exec.PC, observed, probed bool) {
	whole := c.WarpSet
	for _, m := range whole.Active() {
		c.RunOnly(m)
		c.Recording = true
		c.Touches = c.Touches[:0]
		c.Execute(pc, pc+1)
		c.Recording = false
		if c.Fault != nil {
			return
		}
		if c.CopyCheck != nil {
			checkTouches(c, pc, int(m.Warp))
		}
		if observed {
			b.observer.Access(int(m.Warp), pc, c.Touches)
		}
		if probed {
			b.probe.Touched(pc, c.Touches)
		}
	}
	c.WarpSet = whole
}
