package exec

import "github.com/warpsim/warpsim/sim/internal/exec/lanes"

// AddressView is the addresses of one access in every lane of a warp, active or not.
type AddressView struct {
	Size uint64 // bytes for each lane
	// Follows has the lanes whose bytes come straight after those of the lane before, and Repeats those whose bytes are the same.
	Follows, Repeats uint32

	words   *[lanes.WarpSize]uint32
	doubles *[lanes.WarpSize]uint64
	offset  uint64
}

// At returns a lane's address.
func (a *AddressView) At(lane int) uint64 {
	if a.words != nil {
		return uint64(a.words[lane&31] + uint32(a.offset))
	}
	return a.doubles[lane&31] + a.offset
}

// ViewAccess views the addresses of a member that has not yet made an access.
func (c *Context) ViewAccess(a *Access, m lanes.Member, view *AddressView) {
	vector := c.Launch.Program.Routines
	view.Size, view.offset = a.Size, a.Offset
	if a.Address.Width == lanes.Word {
		row := c.Words(&a.Address, m)
		view.words, view.doubles = row, nil
		view.Follows, view.Repeats = vector.Steps32(row, uint32(a.Size))
	} else {
		row := c.Doubles(&a.Address, m)
		view.words, view.doubles = nil, row
		view.Follows, view.Repeats = vector.Steps64(row, a.Size)
	}
}

// ViewTouch views addresses that have been recorded.
func (c *Context) ViewTouch(t *Touch, view *AddressView) {
	view.Size = t.Size
	view.offset = 0
	view.words = nil
	view.doubles = &t.Addresses
	view.Follows, view.Repeats = c.Launch.Program.Routines.Steps64(&t.Addresses, t.Size)
}
