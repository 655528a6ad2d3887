package saved

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/warpsim/warpsim/sim/codec"
)

// Encode saves parts, which are the pointers that a struct holds.
func Encode[Parts any](parts *Parts) ([]byte, error) {
	e := &encoder{numbers: map[any]int{}}
	doc := document{Parts: map[string]int{}}
	for name, part := range stateFields(reflect.ValueOf(parts).Elem()) {
		doc.Parts[name] = e.number(part)
	}
	// Objects are taken one after another, since a graph can be too long a chain for recursion.
	for i := 0; i < len(e.objects); i++ { //nolint:intrange // each can add more
		object, err := codec.Marshal(e.plain(e.objects[i].Elem()))
		if err := cmp.Or(e.err, err); err != nil {
			return nil, err
		}
		doc.Objects = append(doc.Objects, object)
	}
	return codec.Marshal(doc)
}

type encoder struct {
	numbers map[any]int // by pointer
	objects []reflect.Value
	err     error
}

func (e *encoder) number(pointer reflect.Value) int {
	if pointer.IsNil() {
		return 0
	}
	key := pointer.Interface()
	if e.numbers[key] == 0 {
		e.objects = append(e.objects, pointer)
		e.numbers[key] = len(e.objects)
	}
	return e.numbers[key]
}

// plain returns a value with numbers in place of its pointers. A map becomes a list of keys and values in turn.
func (e *encoder) plain(v reflect.Value) any {
	if isPlain(v.Type()) {
		return v.Interface()
	}
	switch v.Kind() {
	case reflect.Pointer:
		return e.number(v)
	case reflect.Interface:
		return e.box(v)
	case reflect.Struct:
		fields := map[string]any{}
		for name, field := range stateFields(v) {
			fields[name] = e.plain(field)
		}
		return fields
	case reflect.Map:
		var list []any
		for key, value := range v.Seq2() {
			list = append(list, e.plain(key), e.plain(value))
		}
		return list
	default:
		var list []any
		for _, item := range v.Seq2() {
			list = append(list, e.plain(item))
		}
		return list
	}
}

func (e *encoder) box(v reflect.Value) boxed {
	if v.IsNil() {
		return boxed{}
	}
	name, registered := namesByType[v.Elem().Type()]
	if !registered {
		e.err = fmt.Errorf("%v has not been registered, so it cannot be saved", v.Elem().Type())
		return boxed{}
	}
	return boxed{Type: name, Object: e.number(v.Elem())}
}
