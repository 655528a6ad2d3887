package program

// Async is an operation's part in work that goes on beside its warp, and in the signals that say when that is done.
type Async struct {
	Unit AsyncUnit
	// SharedBytes is what a product reads from shared memory.
	SharedBytes int
	// Signals says that it may end the phase of an mbarrier, at once or later.
	Signals bool
	// ArrivesAtCluster and WaitsForCluster are the two halves of a cluster's barrier.
	ArrivesAtCluster, WaitsForCluster bool
}

// AsyncUnit is what carries out an operation after its warp has gone on.
type AsyncUnit uint8

// The units.
const (
	NoUnit AsyncUnit = iota
	// BulkCopier moves whole tiles between L2 and shared memory, or between two SMs.
	BulkCopier
	// Prefetcher is the bulk copier, when it only brings lines into L2.
	Prefetcher
	// TensorCore queues matrix products that read shared memory.
	TensorCore
	// AfterCopies does nothing but wait for its warp's earlier copies, and then signals.
	AfterCopies
)

// Queue is a series of a warp's asynchronous work, which it commits in groups and waits for apart from the others.
type Queue uint8

// The queues.
const (
	ThreadCopies Queue = iota
	BulkCopies
	// BulkReads has the same copies as BulkCopies, but only until they have read their sources.
	BulkReads
	Products
	ClusterArrivals
)

// AsyncBlock is a Block of a launch that has clusters, or of a program that has any operation with an Async.
//
// The blocks of a cluster reach into each other, so their SMs run on one host thread, a cycle at a time.
type AsyncBlock interface {
	// TakeEffects follows each Issue that has executed such an operation, and every one in a cluster.
	TakeEffects() Effects
	// Deliver applies the signals that have a ticket, and returns a bit for the rank of each block that has got one.
	Deliver(ticket Ticket) (ranks uint32)
	// Resumable returns those of some suspended warps whose mbarriers have moved on.
	Resumable(warps uint32) uint32
	// SMOf returns the SM that holds the block of the cluster with a rank, if any does.
	SMOf(rank int) (sm int, resident bool)
}

// Ticket names the signals of one operation among those of its block. Zero stands for none.
type Ticket uint32

// Effects is what an operation has left for the SM to do.
type Effects struct {
	// Ticket is to be delivered when the operation is complete.
	Ticket Ticket
	// Remote says that those signals go to another block, after RemoteBytes of data from this one.
	Remote      bool
	RemoteBytes int
	// ReleasedCluster says that warps anywhere in the cluster may have been let through its barrier.
	ReleasedCluster bool
}
