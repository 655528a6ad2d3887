package state

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
)

// typeInfo is what is worked out once about a type, since every SM has the same ones.
type typeInfo struct {
	// flat says that its bytes are its value: it has no pointers and no padding.
	flat   bool
	fields []reflect.StructField // that are saved

	checked sync.Once
	// problem says why it cannot be saved, and open that it may hold an interface.
	problem error
	open    bool
}

var knownTypes sync.Map

func typeOf(t reflect.Type) *typeInfo {
	if known, found := knownTypes.Load(t); found {
		return known.(*typeInfo)
	}
	info := &typeInfo{}
	switch kind := t.Kind(); {
	case kind >= reflect.Bool && kind <= reflect.Complex128:
		info.flat = true
	case kind == reflect.Array:
		info.flat = typeOf(t.Elem()).flat
	case kind == reflect.Struct:
		flatBytes := uintptr(0)
		for field := range t.Fields() {
			if !isState(field) {
				continue
			}
			info.fields = append(info.fields, field)
			if typeOf(field.Type).flat {
				flatBytes += field.Type.Size()
			}
		}
		info.flat = flatBytes == t.Size()
	}
	knownTypes.Store(t, info)
	return info
}

// check looks through everything that a type can reach.
func check(t reflect.Type) *typeInfo {
	info := typeOf(t)
	info.checked.Do(func() { info.problem = info.walk(t, t.String(), map[reflect.Type]bool{}) })
	return info
}

func (info *typeInfo) walk(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return fmt.Errorf("%s is a %v; keep plain data instead, or tag the field `state:\"-\"` if it holds no state", path, t.Kind())
	case reflect.Interface:
		info.open = true
	case reflect.Map:
		if !isPlainKey(t.Key()) {
			return fmt.Errorf("%s has keys of type %v, whose order would depend on the host; use numbers or strings", path, t.Key())
		}
		return info.walk(t.Elem(), path, seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return info.walk(t.Elem(), path, seen)
	case reflect.Struct:
		for _, field := range typeOf(t).fields {
			err := info.walk(field.Type, path+"."+field.Name, seen)
			if err != nil {
				return err
			}
		}
	default:
	}
	return nil
}

func isPlainKey(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isPlainKey(t.Elem())
	case reflect.Struct:
		return !slices.ContainsFunc(typeOf(t).fields, func(field reflect.StructField) bool { return !isPlainKey(field.Type) })
	default:
		return t.Kind() == reflect.String || typeOf(t).flat
	}
}

// inspector checks a new instance, and notes the types that its interfaces hold.
type inspector struct {
	roots *Roots
	seen  []reflect.Value // pointers
}

func (in *inspector) inspect(value reflect.Value) error {
	info := check(value.Type())
	if info.problem != nil || !info.open {
		return info.problem
	}
	for _, part := range in.parts(value) {
		err := in.inspect(part)
		if err != nil {
			return err
		}
	}
	return nil
}

// parts lists the values that one holds directly.
func (in *inspector) parts(value reflect.Value) (parts []reflect.Value) {
	switch value.Kind() {
	case reflect.Interface:
		if value.IsNil() {
			return nil
		}
		if held := value.Elem().Type(); !slices.Contains(in.roots.dynamic, held) {
			in.roots.dynamic = append(in.roots.dynamic, held)
		}
		return []reflect.Value{addressable(value.Elem())}
	case reflect.Pointer:
		if value.IsNil() || slices.ContainsFunc(in.seen, value.Equal) {
			return nil
		}
		in.seen = append(in.seen, value)
		return []reflect.Value{value.Elem()}
	case reflect.Struct:
		return slices.Collect(stateFields(value))
	default: // an array, a slice or a map
		for _, element := range value.Seq2() {
			parts = append(parts, addressable(element))
		}
		return parts
	}
}
