package config

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// firstLayout is the text by which the first release identified a config, with a $key$ in place of each value.
// Checkpoints and batches hold hashes of that text, so this file never changes, whatever becomes of the Go types.
//
//go:embed identity.txt
var firstLayout string

// layoutPieces has fixed text and keys by turns. The file's white space is only there for its readers.
var layoutPieces = strings.Split(strings.Join(strings.Fields(firstLayout), ""), "$")

// Identity is a text that two configs share only if they are the same, and that every release gives alike.
// It has all the keys of the first release, and then a line for each later key that is not zero.
// A key that is zero means what the model did before it had the key, so adding one changes no identity.
func Identity(g *GPU) (string, error) { return identity(reflect.ValueOf(g).Elem()) }

func identity(gpu reflect.Value) (string, error) {
	values := map[string]reflect.Value{}
	collectKeys(values, "", gpu)

	texts := map[string]string{}
	for key, value := range values {
		text, err := json.Marshal(value.Interface())
		if err != nil {
			return "", fmt.Errorf("the config's %s: %w", key, err)
		}
		texts[key] = string(text)
	}

	var text strings.Builder
	for i, piece := range layoutPieces {
		if isKey := i%2 == 1; isKey {
			text.WriteString(texts[piece])
			delete(values, piece)
		} else {
			text.WriteString(piece)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !isUnset(values[key]) {
			fmt.Fprintf(&text, "\n%s=%s", key, texts[key])
		}
	}
	return text.String(), nil
}

// collectKeys adds the values in a table, and in the tables inside it, under their dotted TOML keys.
func collectKeys(values map[string]reflect.Value, prefix string, table reflect.Value) {
	for field, value := range table.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		switch {
		case name == "-" || !field.IsExported() && !field.Anonymous:
		case field.Anonymous && name == "":
			collectKeys(values, prefix, value)
		case value.Kind() == reflect.Struct:
			collectKeys(values, prefix+name+".", value)
		default:
			values[prefix+name] = value
		}
	}
}

// isUnset takes an empty list or table for a missing one, since a file need not keep the difference.
func isUnset(value reflect.Value) bool {
	if value.Kind() == reflect.Pointer && !value.IsNil() {
		value = value.Elem()
	}
	if value.Kind() == reflect.Slice || value.Kind() == reflect.Map {
		return value.Len() == 0
	}
	return value.IsZero()
}
