package simt

import "github.com/warpsim/warpsim/sim/internal/exec"

// Watcher looks at the memory accesses of functional execution. It cannot change a result.
type Watcher interface {
	// Watch is called each time that a block is about to run, on any thread. It returns nil to let it run unseen.
	Watch(b *Block) Witness
}

// Witness sees one stretch of one block.
type Witness interface {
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
	// Run is told that the context's gang is about to execute from pc up to end. It reports whether it wants to see the accesses.
	Run(pc, end exec.PC) bool
	// Access is called just before the gang executes a memory instruction, and Touched after a warp has executed a composite one.
	Access(pc exec.PC)
	Touched(pc exec.PC, touches []exec.Touch)
	End()
}

// executeWatched is Context.Execute, with a pause at each access that the witness or, if it is looking, the probe is to see.
func (b *Block) executeWatched(c *exec.Context, pc, end exec.PC, looking bool) {
	for next := pc; next < end; next++ {
		in := &b.launch.Program.Code[next]
		if in.Class != exec.Memory {
			continue
		}
		witnessed := b.witness != nil && in.Access.LeavesCore()
		if !witnessed && !looking {
			continue
		}
		c.Execute(pc, next)
		pc = next
		if in.Composite {
			b.executeRecorded(c, pc, witnessed, looking)
			pc++
			continue
		}
		if looking {
			b.probe.Access(pc)
		}
		if !witnessed {
			continue
		}
		c.Touches = append(c.Touches[:0], exec.Touch{Space: in.Access.Space, Size: in.Access.Size})
		for _, m := range c.Active() {
			t := &c.Touches[0]
			if t.Mask = c.Enabled(in, m); t.Mask != 0 {
				c.Addresses(in.Access, m, &t.Addresses)
				b.witness.Access(int(m.Warp), pc, c.Touches)
			}
		}
	}
	c.Execute(pc, end)
}

// executeRecorded executes an instruction whose addresses are known only afterwards, a warp at a time.
func (b *Block) executeRecorded(c *exec.Context, pc exec.PC, witnessed, looking bool) {
	whole := c.WarpSet
	for _, m := range whole.Active() {
		c.N, c.Members[0] = 1, m
		c.Recording, c.Touches = true, c.Touches[:0]
		c.Execute(pc, pc+1)
		if c.Recording = false; c.Fault != nil {
			return
		}
		if witnessed {
			b.witness.Access(int(m.Warp), pc, c.Touches)
		}
		if looking {
			b.probe.Touched(pc, c.Touches)
		}
	}
	c.WarpSet = whole
}
