// Package state saves and restores everything that some Go values can reach, unexported fields included.
// It is why the author of a mechanism writes no code for checkpoints, and cannot forget a field.
//
// Values are restored in place, into instances that the same constructors have just made, so pointers
// that others hold stay good. Pointers that were equal are equal again. The bytes belong to one build's types.
package state

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// Roots is the values whose state is saved together.
type Roots struct {
	roots []root
	// dynamic has the types that interfaces held when their roots were added. No others can be restored.
	dynamic []reflect.Type
}

type root struct {
	name    string
	pointer reflect.Value
}

// Has reports whether a pointer has been added.
func (r *Roots) Has(pointer reflect.Value) bool {
	if pointer.Kind() != reflect.Pointer {
		return false
	}
	return slices.ContainsFunc(r.roots, func(known root) bool { return known.pointer.Equal(pointer) })
}

// Add takes in the instance of a named mechanism, or says why its state could not be saved.
func (r *Roots) Add(name string, instance reflect.Value) error {
	switch {
	case !instance.IsValid() || instance.Kind() == reflect.Pointer && instance.IsNil():
		return fmt.Errorf("the constructor of %s returns nil", name)
	case instance.Type().Size() == 0:
		return nil
	case instance.Kind() != reflect.Pointer:
		return fmt.Errorf("the state of %s cannot be checkpointed: its constructor must return a pointer, not a %v", name, instance.Type())
	}
	inspector := inspector{roots: r}
	err := inspector.inspect(instance)
	if err != nil {
		return cannotSave(name, err)
	}
	r.roots = append(r.roots, root{name, instance})
	return nil
}

func cannotSave(name string, cause error) error {
	return fmt.Errorf("the state of %s cannot be checkpointed: %w", name, cause)
}

// isState reports whether a field is saved.
func isState(field reflect.StructField) bool {
	return field.Name != "_" && field.Tag.Get("state") != "-"
}

// stateFields yields the saved fields of an addressable struct, in a form that can be read and set even if it is unexported.
func stateFields(value reflect.Value) func(yield func(reflect.Value) bool) {
	return func(yield func(reflect.Value) bool) {
		for _, field := range typeOf(value.Type()).fields {
			address := unsafe.Add(value.Addr().UnsafePointer(), field.Offset)
			if !yield(reflect.NewAt(field.Type, address).Elem()) {
				return
			}
		}
	}
}

// addressable copies a value out of a map or an interface.
func addressable(value reflect.Value) reflect.Value {
	held := reflect.New(value.Type()).Elem()
	held.Set(value)
	return held
}

// memoryOf views the bytes of count flat values.
func memoryOf(first unsafe.Pointer, t reflect.Type, count int) []byte {
	return unsafe.Slice((*byte)(first), count*int(t.Size()))
}
