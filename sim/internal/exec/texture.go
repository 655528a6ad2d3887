package exec

import (
	"math/bits"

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
	return PerTextureRow(func(s *Step, c *Context, m lanes.Member, t *texture.Sampler) {
		for lane := range lanes.Each(m.Mask) {
			f(s, c, m, lane, t)
		}
	})
}

// PerTextureRow is PerTexture for all the adjacent lanes of a warp that name one texture, which are the member's mask.
func PerTextureRow(f func(s *Step, c *Context, m lanes.Member, t *texture.Sampler)) StepFunc {
	return func(s *Step, c *Context) {
		c.sampler.Descriptor = nil // the host may have destroyed it since
		for _, m := range c.Active() {
			for left := m.Mask; left != 0; left &^= m.Mask {
				first, handles := bits.TrailingZeros32(left), c.Doubles(&s.A, m)
				end := first + 1
				for end < lanes.WarpSize && handles[end] == handles[first] {
					end++
				}
				m.Mask = left & uint32(uint64(1)<<end-1)
				if t := c.openTexture(s.Site(m, first), handles[first]); t != nil {
					f(s, c, m, t)
				}
			}
		}
	}
}
