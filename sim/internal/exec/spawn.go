package exec

// Child is a launch that a kernel has made.
type Child struct {
	ChildShape
	Params []byte `cbor:"params"`
	// Stream is the same for those that must run in order.
	Stream uint64 `cbor:"stream"`
}

// ChildShape is what a kernel says of a launch before it fills in the parameters.
type ChildShape struct {
	Kernel        uint64 `cbor:"kernel"` // its address
	Grid          Dim3   `cbor:"grid"`
	Block         Dim3   `cbor:"block"`
	DynamicShared uint32 `cbor:"dynamic_shared,omitempty"`
}

// Offspring is the launches that a grid has made so far.
type Offspring struct {
	Children []Child `cbor:"children,omitempty"`
	Handles  uint64  `cbor:"handles,omitempty"` // how many streams and events it has created
	// InOrder says that a stream has waited for an event. Running all the children in order honours any such wait.
	InOrder bool `cbor:"in_order,omitempty"`
}

// The streams of the device runtime, by its numbers for them.
const (
	PerThreadStream     = 2
	TailStream          = 3
	FireAndForgetStream = 4
	FirstHandle         = 16
)

// Status is an error code of the CUDA runtime.
type Status uint64

// The statuses that a kernel can get.
const (
	Success              Status = 0
	InvalidValue         Status = 1
	OutOfMemory          Status = 2
	InvalidConfiguration Status = 9
	InvalidFunction      Status = 98
	OutOfResources       Status = 701
)

// Spawner judges a child. An error is one that hardware would not have had, and so ends the run.
type Spawner func(*ChildShape) (paramBytes int, s Status, err error)
