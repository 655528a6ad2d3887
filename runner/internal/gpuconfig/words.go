package gpuconfig

import (
	"reflect"
	"strings"

	"github.com/warpsim/warpsim/sim"
)

// lowerWords puts in lower case all that is one of a set of words: policies, their parameters, and enumerations.
func lowerWords(gpu *sim.Config) {
	name, source := gpu.Name, gpu.Source
	lower(reflect.ValueOf(gpu).Elem())
	gpu.Name, gpu.Source = name, source
}

func lower(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		value.SetString(strings.ToLower(value.String()))
	case reflect.Struct:
		for _, field := range value.Fields() {
			lower(field)
		}
	case reflect.Map:
		for _, key := range value.MapKeys() {
			if lowered := strings.ToLower(key.String()); lowered != key.String() {
				value.SetMapIndex(reflect.ValueOf(lowered), value.MapIndex(key))
				value.SetMapIndex(key, reflect.Value{})
			}
		}
	default:
	}
}
