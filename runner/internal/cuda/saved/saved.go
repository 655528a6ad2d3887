// Package saved writes the state of the CUDA runtime's parts as CBOR, and reads it back into parts that have just been made.
//
// A part's state is its exported fields, and all that they lead to. Unexported fields, and those tagged `saved:"-"`,
// are wiring, which its constructor sets. Unlike a plain encoder this one keeps the identity of pointers, since streams,
// regions and nodes are shared, and can hold an interface whose concrete type has been registered.
//
// Fields go by name, and one that an older checkpoint lacks keeps what the constructor gave it.
// So a field may be added, but a release must not rename one.
package saved

import (
	"iter"
	"reflect"

	"github.com/fxamacker/cbor/v2"
)

var (
	typesByName = map[string]reflect.Type{}
	namesByType = map[reflect.Type]string{}
)

// Register lets an interface hold a *T. The name is a part of the checkpoint's format.
func Register[T any](name string) {
	pointer := reflect.TypeFor[*T]()
	typesByName[name], namesByType[pointer] = pointer, name
}

// document is the encoding. A pointer is written as the number of its object, counted from 1, and nil as 0.
type document struct {
	Parts   map[string]int    `cbor:"parts"`
	Objects []cbor.RawMessage `cbor:"objects"`
}

// boxed is the encoding of an interface.
type boxed struct {
	_      struct{} `cbor:",toarray"`
	Type   string
	Object int
}

// stateFields lists the fields of a struct that are saved.
func stateFields(v reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("saved") != "-" && !yield(field.Name, value) {
				return
			}
		}
	}
}

// isPlain reports whether CBOR can take a type as it is: a number or a string, or a list of those.
func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Struct, reflect.Map:
		return false
	case reflect.Slice, reflect.Array:
		return isPlain(t.Elem())
	default:
		return true
	}
}
