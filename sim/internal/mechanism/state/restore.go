package state

import (
	"encoding/binary"
	"errors"
	"reflect"
)

var errOtherTypes = errors.New("the state of a mechanism is not that of this build's: resume with the build that wrote it")

type restorer struct {
	roots *Roots
	data  []byte
	// references are the pointers and maps so far, by number, and reused those of them that the constructors made.
	references []reflect.Value
	reused     map[identity]bool
	failed     bool
}

// Restore puts what Save wrote into roots that have just been made in the same way.
func (r *Roots) Restore(data []byte) error {
	in := &restorer{roots: r, data: data, reused: map[identity]bool{}}
	for _, root := range r.roots {
		in.references = append(in.references, root.pointer)
		in.reused[identity{root.pointer.UnsafePointer(), root.pointer.Type()}] = true
	}
	for _, root := range r.roots {
		in.value(root.pointer.Elem())
	}
	if in.failed || len(in.data) > 0 {
		return errOtherTypes
	}
	return nil
}

// number reads a number that is at most limit. After a failure every number is zero, so the restore soon ends.
func (in *restorer) number(limit int) int {
	n, size := binary.Uvarint(in.data)
	if size <= 0 || n > uint64(limit) || in.failed {
		in.failed = true
		return 0
	}
	in.data = in.data[size:]
	return int(n)
}

func (in *restorer) read(into []byte) {
	if len(into) > len(in.data) {
		in.failed = true
		return
	}
	in.data = in.data[copy(into, in.data):]
}

// value restores an addressable value.
func (in *restorer) value(value reflect.Value) {
	if typeOf(value.Type()).flat {
		in.read(memoryOf(value.Addr().UnsafePointer(), value.Type(), 1))
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		for field := range stateFields(value) {
			in.value(field)
		}
	case reflect.String:
		text := make([]byte, in.number(len(in.data)))
		in.read(text)
		value.SetString(string(text))
	case reflect.Array:
		in.elements(value.Slice(0, value.Len()))
	case reflect.Slice:
		in.slice(value)
	case reflect.Interface:
		in.dynamic(value)
	default:
		in.reference(value)
	}
}

func (in *restorer) slice(value reflect.Value) {
	length := in.number(len(in.data)+1) - 1
	if length < 0 {
		value.SetZero()
		return
	}
	// A new array is used because the constructor's may be shared, with other slices or other SMs.
	// The old elements are copied for the sake of their fields that are not state.
	elements := reflect.MakeSlice(value.Type(), length, max(length, value.Cap()))
	reflect.Copy(elements, value)
	in.elements(elements)
	value.Set(elements)
}

func (in *restorer) elements(slice reflect.Value) {
	if element := slice.Type().Elem(); typeOf(element).flat {
		in.read(memoryOf(slice.UnsafePointer(), element, slice.Len()))
		return
	}
	for i := range slice.Len() {
		in.value(slice.Index(i))
	}
}

func (in *restorer) dynamic(value reflect.Value) {
	index := in.number(len(in.roots.dynamic)) - 1
	if index < 0 {
		value.SetZero()
		return
	}
	held := reflect.New(in.roots.dynamic[index]).Elem()
	if !held.Type().AssignableTo(value.Type()) {
		in.failed = true
		return
	}
	if !value.IsNil() && value.Elem().Type() == held.Type() {
		held.Set(value.Elem())
	}
	in.value(held)
	value.Set(held)
}

// reference restores a pointer or a map.
func (in *restorer) reference(value reflect.Value) {
	switch number := in.number(firstIdentity + len(in.references) - 1); {
	case number == isNil:
		value.SetZero()
	case number == isNew && value.Kind() == reflect.Map:
		in.entries(value)
	case number == isNew:
		in.target(value)
	case in.references[number-firstIdentity].Type() == value.Type():
		value.Set(in.references[number-firstIdentity])
	default:
		in.failed = true
	}
}

func (in *restorer) target(pointer reflect.Value) {
	key := identity{pointer.UnsafePointer(), pointer.Type()}
	if pointer.IsNil() || in.reused[key] {
		pointer.Set(reflect.New(pointer.Type().Elem()))
	}
	in.reused[key] = true
	in.references = append(in.references, addressable(pointer))
	in.value(pointer.Elem())
}

func (in *restorer) entries(value reflect.Value) {
	table := reflect.MakeMap(value.Type())
	value.Set(table)
	in.references = append(in.references, table)
	for range in.number(len(in.data)) {
		key, element := reflect.New(table.Type().Key()).Elem(), reflect.New(table.Type().Elem()).Elem()
		in.value(key)
		in.value(element)
		table.SetMapIndex(key, element)
	}
}
