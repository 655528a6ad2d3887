package wire

import "github.com/warpsim/warpsim/sim/codec"

// Queue is a ring buffer that grows on demand. Its owner enforces any limit.
type Queue[T any] struct {
	items     []T // the length is a power of two
	head, end int
}

// Len is the number of items.
func (q *Queue[T]) Len() int { return q.end - q.head }

// Front is the oldest item. It is valid until the next Push.
func (q *Queue[T]) Front() *T { return &q.items[q.head&(len(q.items)-1)] }

// At is the item that has so many older ones.
func (q *Queue[T]) At(i int) *T { return &q.items[(q.head+i)&(len(q.items)-1)] }

// Pop drops the oldest item.
func (q *Queue[T]) Pop() {
	q.head++
	// Starting over keeps a mostly empty queue within a few of the host's cache lines.
	if q.head == q.end {
		q.head, q.end = 0, 0
	}
}

// Push adds an item and returns it, for the caller to fill in whole.
func (q *Queue[T]) Push() *T {
	if q.end-q.head == len(q.items) {
		q.grow()
	}
	q.end++
	return &q.items[(q.end-1)&(len(q.items)-1)]
}

// Clear drops every item.
func (q *Queue[T]) Clear() { q.head, q.end = 0, 0 }

func (q *Queue[T]) grow() {
	items := q.appendTo(make([]T, 0, max(2*len(q.items), 4)))
	q.items, q.head, q.end = items[:cap(items)], 0, len(items)
}

func (q *Queue[T]) appendTo(list []T) []T {
	for i := range q.Len() {
		list = append(list, *q.At(i))
	}
	return list
}

// MarshalCBOR writes the items as a list.
func (q Queue[T]) MarshalCBOR() ([]byte, error) { return codec.Marshal(q.appendTo([]T{})) }

// UnmarshalCBOR reads what MarshalCBOR wrote.
func (q *Queue[T]) UnmarshalCBOR(data []byte) error {
	var list []T
	err := codec.Unmarshal(data, &list)
	q.Clear()
	for _, item := range list {
		*q.Push() = item
	}
	return err
}
