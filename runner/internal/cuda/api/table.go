package api

// Table has the objects of one kind that the program has made, by handle.
type Table[T any] struct {
	Items map[uint64]*T
	Made  uint64
}

// Add returns a new handle for an object. Handles are clear of CUDA's special ones, and never used twice.
func (t *Table[T]) Add(item *T) (handle uint64) {
	const firstHandle = 0x100
	if t.Items == nil {
		t.Items = map[uint64]*T{}
	}
	t.Made++
	t.Items[firstHandle+t.Made] = item
	return firstHandle + t.Made
}

// Get returns an object, or else a status.
func (t *Table[T]) Get(handle uint64, otherwise Status) (*T, error) {
	if item := t.Items[handle]; item != nil {
		return item, nil
	}
	return nil, otherwise
}

// Take is Get for an object that is being destroyed.
func (t *Table[T]) Take(handle uint64, otherwise Status) (*T, error) {
	defer delete(t.Items, handle)
	return t.Get(handle, otherwise)
}
