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

// executeWatched is Context.Execute, with a pause at each access that may go through a cache.
func (b *Block) executeWatched(c *exec.Context, pc, end exec.PC) {
	for next := pc; next < end; next++ {
		in := &b.launch.Program.Code[next]
		if in.Class != exec.Memory || !in.Access.LeavesCore() {
			continue
		}
		c.Execute(pc, next)
		if pc = next; in.Composite {
			b.executeRecorded(c, pc)
			pc++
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
func (b *Block) executeRecorded(c *exec.Context, pc exec.PC) {
	whole := c.WarpSet
	for _, m := range whole.Active() {
		c.N, c.Members[0] = 1, m
		c.Recording, c.Touches = true, c.Touches[:0]
		c.Execute(pc, pc+1)
		if c.Recording = false; c.Fault != nil {
			return
		}
		b.witness.Access(int(m.Warp), pc, c.Touches)
	}
	c.WarpSet = whole
}
