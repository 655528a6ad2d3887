package saved

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/sim/codec"
)

// Decode gives parts that have just been made the state that Encode saved.
func Decode[Parts any](data []byte, parts *Parts) error {
	var doc document
	if err := codec.Unmarshal(data, &doc); err != nil {
		return err
	}
	d := &decoder{pointers: make([]reflect.Value, len(doc.Objects)+1)}
	for name, part := range stateFields(reflect.ValueOf(parts).Elem()) {
		if number := doc.Parts[name]; number > 0 && number < len(d.pointers) {
			d.pointers[number] = part
			d.unread = append(d.unread, number)
		}
	}
	for i := 0; i < len(d.unread); i++ { //nolint:intrange // each can add more
		number := d.unread[i]
		if err := d.fill(d.pointers[number].Elem(), doc.Objects[number-1]); err != nil {
			return fmt.Errorf("a saved %v: %w", d.pointers[number].Type(), err)
		}
	}
	return nil
}

type decoder struct {
	pointers []reflect.Value // by number
	unread   []int           // the objects in the order in which they were met
}

// pointer returns the object with a number, and makes it if this is its first mention.
func (d *decoder) pointer(number int, t reflect.Type) (reflect.Value, error) {
	if number == 0 {
		return reflect.Zero(t), nil
	}
	if number < 0 || number >= len(d.pointers) {
		return reflect.Value{}, fmt.Errorf("there is no object %d", number)
	}
	if !d.pointers[number].IsValid() {
		d.pointers[number] = reflect.New(t.Elem())
		d.unread = append(d.unread, number)
	}
	if d.pointers[number].Type() != t {
		return reflect.Value{}, fmt.Errorf("object %d is not a %v", number, t)
	}
	return d.pointers[number], nil
}

func (d *decoder) fill(v reflect.Value, data cbor.RawMessage) error {
	if isPlain(v.Type()) {
		return codec.NewDecoder(bytes.NewReader(data)).Decode(v.Addr().Interface())
	}
	switch v.Kind() {
	case reflect.Pointer:
		return d.fillPointer(v, data)
	case reflect.Interface:
		return d.fillInterface(v, data)
	case reflect.Struct:
		return d.fillStruct(v, data)
	default:
	}
	var items []cbor.RawMessage
	if err := codec.Unmarshal(data, &items); err != nil {
		return err
	}
	if v.Kind() == reflect.Map {
		return d.fillMap(v, items)
	}
	return d.fillList(v, items)
}

func (d *decoder) fillPointer(v reflect.Value, data cbor.RawMessage) error {
	var number int
	if err := codec.Unmarshal(data, &number); err != nil {
		return err
	}
	pointer, err := d.pointer(number, v.Type())
	if err == nil {
		v.Set(pointer)
	}
	return err
}

func (d *decoder) fillInterface(v reflect.Value, data cbor.RawMessage) error {
	var box boxed
	if err := codec.Unmarshal(data, &box); err != nil || box.Type == "" {
		return err
	}
	t := typesByName[box.Type]
	if t == nil || !t.Implements(v.Type()) {
		return fmt.Errorf("%q is not a kind of %v; was it saved by a newer warpsim?", box.Type, v.Type())
	}
	pointer, err := d.pointer(box.Object, t)
	if err == nil {
		v.Set(pointer)
	}
	return err
}

func (d *decoder) fillStruct(v reflect.Value, data cbor.RawMessage) error {
	var fields map[string]cbor.RawMessage
	if err := codec.Unmarshal(data, &fields); err != nil {
		return err
	}
	for name, field := range stateFields(v) {
		if fields[name] == nil {
			continue
		}
		if err := d.fill(field, fields[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (d *decoder) fillMap(v reflect.Value, items []cbor.RawMessage) error {
	v.Set(reflect.MakeMap(v.Type()))
	for i := 0; i+1 < len(items); i += 2 {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := cmp.Or(d.fill(key, items[i]), d.fill(value, items[i+1])); err != nil {
			return err
		}
		v.SetMapIndex(key, value)
	}
	return nil
}

func (d *decoder) fillList(v reflect.Value, items []cbor.RawMessage) error {
	if v.Kind() == reflect.Slice && len(items) > 0 {
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	}
	if v.Len() != len(items) {
		return fmt.Errorf("a list has %d items, not %d", len(items), v.Len())
	}
	for i, item := range items {
		if err := d.fill(v.Index(i), item); err != nil {
			return err
		}
	}
	return nil
}
