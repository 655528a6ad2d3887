package wire

import "github.com/fxamacker/cbor/v2"

// Queue is a ring buffer that grows on demand. Its owner enforces any limit.
type Queue[T any] struct {
	items     []T // the length is a power of two
	head, end int
}

// Len is the number of items.
func (q *Queue[T]) Len() int { return q.end - q.head }

// Front is the oldest item. It is valid until the next Push.
func (q *Queue[T]) Front() *T { return &q.items[q.head&(len(q.items)-1)] }

// Pop drops the oldest item.
func (q *Queue[T]) Pop() {
	// Starting over keeps a mostly empty queue within a few of the host's cache lines.
	if q.head++; q.head == q.end {
		q.head, q.end = 0, 0
	}
}

// Push adds an item and returns it, for the caller to fill in whole.
func (q *Queue[T]) Push() *T {
	q.MakeRoom()
	return q.PushInRoom()
}

// MakeRoom and PushInRoom are the halves of Push, each small enough to be inlined.
func (q *Queue[T]) MakeRoom() {
	if q.end-q.head == len(q.items) {
		q.grow()
	}
}

// PushInRoom must follow MakeRoom.
func (q *Queue[T]) PushInRoom() *T {
	q.end++
	return &q.items[(q.end-1)&(len(q.items)-1)]
}

func (q *Queue[T]) grow() {
	items := q.appendTo(make([]T, 0, max(2*len(q.items), 4)))
	q.items, q.head, q.end = items[:cap(items)], 0, len(items)
}

func (q *Queue[T]) appendTo(list []T) []T {
	for i := q.head; i < q.end; i++ {
		list = append(list, q.items[i&(len(q.items)-1)])
	}
	return list
}

// MarshalCBOR writes the items as a list.
func (q Queue[T]) MarshalCBOR() ([]byte, error) { return cbor.Marshal(q.appendTo([]T{})) }

// UnmarshalCBOR reads what MarshalCBOR wrote.
func (q *Queue[T]) UnmarshalCBOR(data []byte) error {
	var list []T
	err := Decode(data, &list)
	*q = Queue[T]{}
	for _, item := range list {
		*q.Push() = item
	}
	return err
}

// Decode reads saved state in place, keeping whatever wiring the target already has.
func Decode[T any](data []byte, into *T) error {
	mode, err := cbor.DecOptions{MaxArrayElements: 1 << 27}.DecMode()
	if err != nil {
		return err
	}
	return mode.Unmarshal(data, into)
}
