package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// A pointer or a map is saved as one of these, or as firstIdentity plus the number of those that came before its first mention.
const (
	isNil = iota
	isNew
	firstIdentity
)

// identity tells apart the things that can be reached in several ways.
type identity struct {
	address unsafe.Pointer
	t       reflect.Type
}

// extent is memory that has been saved as one value.
type extent struct {
	start, end uintptr
	root       string
	t          reflect.Type
}

type saver struct {
	roots      *Roots
	root       string
	data       []byte
	identities map[identity]int
	extents    []extent
	err        error
}

// Save encodes the state of all the roots. Equal states give equal bytes.
func (r *Roots) Save() ([]byte, error) {
	s := &saver{roots: r, identities: map[identity]int{}}
	for _, root := range r.roots {
		s.identify(root.pointer)
	}
	for _, root := range r.roots {
		s.root = root.name
		s.target(root.pointer)
	}
	return s.data, cmp.Or(s.err, s.overlap())
}

func (s *saver) number(n int) { s.data = binary.AppendUvarint(s.data, uint64(n)) }

// identify numbers a pointer or a map, and reports whether it already had a number.
func (s *saver) identify(value reflect.Value) (number int, known bool) {
	key := identity{value.UnsafePointer(), value.Type()}
	number, known = s.identities[key]
	if !known {
		s.identities[key] = len(s.identities)
	}
	return number, known
}

func (s *saver) cover(first unsafe.Pointer, t reflect.Type, count int) {
	if size := uintptr(count) * t.Size(); size > 0 {
		s.extents = append(s.extents, extent{uintptr(first), uintptr(first) + size, s.root, t})
	}
}

func (s *saver) target(pointer reflect.Value) {
	s.cover(pointer.UnsafePointer(), pointer.Type().Elem(), 1)
	s.value(pointer.Elem())
}

// value saves an addressable value.
func (s *saver) value(value reflect.Value) {
	if typeOf(value.Type()).flat {
		s.data = append(s.data, memoryOf(value.Addr().UnsafePointer(), value.Type(), 1)...)
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		for field := range stateFields(value) {
			s.value(field)
		}
	case reflect.String:
		s.number(value.Len())
		s.data = append(s.data, value.String()...)
	case reflect.Array:
		s.elements(value.Slice(0, value.Len()))
	case reflect.Slice:
		s.slice(value)
	case reflect.Interface:
		s.dynamic(value)
	default:
		s.reference(value)
	}
}

func (s *saver) slice(value reflect.Value) {
	if value.IsNil() {
		s.number(isNil)
		return
	}
	s.number(value.Len() + 1)
	s.cover(value.UnsafePointer(), value.Type().Elem(), value.Len())
	s.elements(value)
}

func (s *saver) elements(slice reflect.Value) {
	if element := slice.Type().Elem(); typeOf(element).flat {
		s.data = append(s.data, memoryOf(slice.UnsafePointer(), element, slice.Len())...)
		return
	}
	for i := range slice.Len() {
		s.value(slice.Index(i))
	}
}

func (s *saver) dynamic(value reflect.Value) {
	if value.IsNil() {
		s.number(isNil)
		return
	}
	index := slices.Index(s.roots.dynamic, value.Elem().Type())
	if index < 0 {
		s.err = cmp.Or(s.err, cannotSave(s.root, fmt.Errorf(
			"an interface holds a %v, which none held when it was built; give the field that type instead", value.Elem().Type())))
		return
	}
	s.number(index + 1)
	s.value(addressable(value.Elem()))
}

// reference saves a pointer or a map.
func (s *saver) reference(value reflect.Value) {
	if value.IsNil() {
		s.number(isNil)
		return
	}
	number, known := s.identify(value)
	if known {
		s.number(firstIdentity + number)
		return
	}
	s.number(isNew)
	if value.Kind() == reflect.Pointer {
		s.target(value)
	} else {
		s.entries(value)
	}
}

// entries saves a map in the order of its keys' bytes.
func (s *saver) entries(table reflect.Value) {
	type entry struct {
		key   []byte
		value reflect.Value
	}
	var entries []entry
	for key, value := range table.Seq2() {
		keySaver := saver{}
		keySaver.value(addressable(key))
		entries = append(entries, entry{keySaver.data, value})
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	s.number(len(entries))
	for _, e := range entries {
		s.data = append(s.data, e.key...)
		s.value(addressable(e.value))
	}
}

// overlap refuses memory that was reached in two ways, which would be two separate copies after a restore.
func (s *saver) overlap() error {
	slices.SortFunc(s.extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(s.extents); i++ {
		if earlier, later := s.extents[i-1], s.extents[i]; later.start < earlier.end {
			return cannotSave(later.root, fmt.Errorf(
				"a pointer to a %v, or a slice of them, lies inside other state of type %v; keep an index instead", later.t, earlier.t))
		}
	}
	return nil
}
