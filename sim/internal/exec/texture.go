package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/texture"
)

// openTexture points the context's sampler at a handle's texture, or fails.
func (c *Context) openTexture(at Site, handle uint64) *texture.Sampler {
	s := &c.sampler
	if s.Descriptor != nil && handle == c.sampled {
		return s
	}
	t := c.Launch.Driver.Textures[handle]
	switch {
	case t == nil:
		c.Fail(ErrIllegalAddress, at, "%#x is not a texture or surface object, or it has been destroyed", handle)
	case !c.Allocated(at.PC, t.Address, t.Bytes()):
		c.Fail(ErrIllegalAddress, at, "the memory of the texture or surface object %d has been freed", handle)
	default:
		s.Descriptor = t
		s.Memory = c.Launch.Memory.Bytes(t.Address, t.Bytes())
		c.sampled = handle
		return s
	}
	return nil
}

// PerTexture is a step that runs f for each lane, with the texture that its first source names.
func PerTexture(f func(s *Step, c *Context, m lanes.Member, lane int, t *texture.Sampler)) StepFunc {
	each := PerLane(func(s *Step, c *Context, m lanes.Member, lane int) {
		if t := c.openTexture(s.Site(m, lane), c.Get(&s.A, m, lane)); t != nil {
			f(s, c, m, lane, t)
		}
	})
	return func(s *Step, c *Context) {
		c.sampler.Descriptor = nil // the host may have destroyed it since
		each(s, c)
	}
}
