package exec

import (
	"slices"
	"unsafe"
)

// MaxClusterBlocks is the size of the largest cluster, which is also the width of a multicast's mask.
const MaxClusterBlocks = 16

// An address in a cluster's shared memory has the offset in its low bits. Above those is 0 for the block's own memory,
// or one more than the rank of another block.
const rankShift = 24

// ClusterShape is the size of a cluster in blocks. A launch without clusters has clusters of one.
func (l *Launch) ClusterShape() Dim3 { return l.Cluster.OrOne() }

// OrOne returns a size, or 1 by 1 by 1 if it is absent.
func (d Dim3) OrOne() Dim3 {
	if d == (Dim3{}) {
		return Dim3{1, 1, 1}
	}
	return d
}

// ClusterBlocks counts the blocks of a cluster.
func (l *Launch) ClusterBlocks() int64 { return max(l.Cluster.Volume(), 1) }

// Over divides each dimension.
func (d Dim3) Over(unit Dim3) Dim3 { return Dim3{d[0] / unit[0], d[1] / unit[1], d[2] / unit[2]} }

// BlockAt is the position in a grid of the block with an index. Blocks are numbered cluster by cluster, in the order
// in which they start.
func BlockAt(grid, cluster Dim3, index int64) Dim3 {
	size := cluster.Volume()
	if size <= 1 {
		return grid.At(index)
	}
	position := cluster.At(index % size)
	for axis, at := range grid.Over(cluster).At(index / size) {
		position[axis] += at * cluster[axis]
	}
	return position
}

// Rank is the index of the context's block in its cluster.
func (c *Context) Rank() int { return int(c.Block % c.Launch.ClusterBlocks()) }

// MapToRank turns an address in shared memory, generic or not, into that of the same place in another block of the cluster.
func MapToRank(address, rank, ownRank uint64) uint64 {
	const rankField = WindowSize - 1<<rankShift
	address &^= rankField
	if rank == ownRank {
		return address
	}
	return address | (min(rank, MaxClusterBlocks)+1)<<rankShift
}

// RankOf returns the rank of the block that an address in shared memory, generic or not, points into.
func RankOf(address uint64, ownRank int) int {
	if field := int(uint32(address) >> rankShift); field != 0 {
		return field - 1
	}
	return ownRank
}

// IsRemote reports whether an address in shared memory points into another block.
func IsRemote(address uint64) bool { return address>>rankShift != 0 }

// OffsetInBlock is an address in shared memory without its rank.
func OffsetInBlock(address uint64) uint64 { return address & (1<<rankShift - 1) }

// SharedOf returns the shared memory of a block of the cluster, or nil if there is no such block.
func (c *Context) SharedOf(rank int) []byte {
	switch {
	case rank == c.Rank():
		return c.Shared
	case rank < len(c.ClusterShared):
		return c.ClusterShared[rank]
	}
	return nil
}

// sharedAt returns the shared memory that an address points into, and the offset there.
func (c *Context) sharedAt(address uint64) ([]byte, uint64) {
	if !IsRemote(address) || c.ClusterShared == nil || address >= WindowSize {
		return c.Shared, address
	}
	return c.SharedOf(RankOf(address, 0)), OffsetInBlock(address)
}

// isShared reports whether a pointer is into the shared memory of the block or its cluster.
func (c *Context) isShared(p unsafe.Pointer) bool {
	holds := func(shared []byte) bool {
		return uintptr(p)-uintptr(unsafe.Pointer(unsafe.SliceData(shared))) < uintptr(len(shared))
	}
	return holds(c.Shared) || slices.ContainsFunc(c.ClusterShared, holds)
}
