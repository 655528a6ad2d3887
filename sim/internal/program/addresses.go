package program

import "math/bits"

// Addresses is where some lanes of a warp access one space. It points into the front end's own registers,
// so it is valid only during the call that it is passed to.
type Addresses struct {
	Space Space
	// Remote says that they are in the shared memory of another block of the cluster.
	Remote bool
	// Size is the bytes that each lane accesses. It is a power of two, and divides each address.
	Size  uint64
	Lanes uint32
	// Follows has the lanes whose bytes come straight after those of the lane before, and Repeats those whose bytes are
	// the same. They let a regular access be handled without a look at each lane. A front end may leave them zero.
	Follows, Repeats uint32
	// A lane's address is Offset plus its element of Narrow, in 32 bits, or of Wide if Narrow is nil.
	Narrow *[WarpSize]uint32
	Wide   *[WarpSize]uint64
	Offset uint64
}

// At returns a lane's address.
func (a *Addresses) At(lane int) uint64 {
	if a.Narrow != nil {
		return uint64(a.Narrow[lane%WarpSize] + uint32(a.Offset))
	}
	return a.Wide[lane%WarpSize] + a.Offset
}

// FirstRun returns the lowest of some lanes, together with those after it that are each joined to the one before.
func FirstRun(lanes, joined uint32) (first, last int, run uint32) {
	lowest := lanes & -lanes
	chain := lanes&joined | lowest
	// Adding the lowest bit carries through exactly the unbroken part of the chain.
	run = chain &^ (chain + lowest)
	return bits.TrailingZeros32(run), bits.Len32(run) - 1, run
}

// AddressSink is told the addresses of a memory operation, in as many parts as the front end likes.
type AddressSink interface {
	Add(addresses *Addresses)
}
