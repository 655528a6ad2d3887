package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Options are the parameters of a mechanism, by name.
//
// Programs rely on this being a map of whole numbers. So a value of another type is held
// in its key, as in "gain=0.5", "eager=true" or `order="oldest"`, and the key's own value is 0.
type Options map[string]int

// Names lists the parameters that are given.
func (o Options) Names() []string {
	var names []string
	for key := range o {
		name, _, _ := strings.Cut(key, "=")
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Text returns a parameter's value as it is written in TOML.
func (o Options) Text(name string) (text string, given bool) {
	if number, whole := o[name]; whole {
		return strconv.Itoa(number), true
	}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if text, given := strings.CutPrefix(key, name+"="); given {
			return text, true
		}
	}
	return "", false
}

// optionWord is what the names of parameters are like, and the values that are words. Any such text is safe in TOML.
var optionWord = regexp.MustCompile(`^[\w-]+$`)

// UnmarshalTOML lays a table over the parameters that are there already.
func (o *Options) UnmarshalTOML(data any) error {
	table, isTable := data.(map[string]any)
	if !isTable {
		return errors.New("expected a table of parameters, such as { active_warps = 4 }")
	}
	if *o == nil {
		*o = Options{}
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		err := o.set(strings.ToLower(name), table[name])
		if err != nil {
			return err
		}
	}
	return nil
}

func (o Options) set(name string, value any) error {
	if !optionWord.MatchString(name) {
		return fmt.Errorf("%q is not the name of a parameter", name)
	}
	maps.DeleteFunc(o, func(key string, _ int) bool { return key == name || strings.HasPrefix(key, name+"=") })
	switch v := value.(type) {
	case int64:
		o[name] = int(v)
	case bool:
		o[name+"="+strconv.FormatBool(v)] = 0
	case float64:
		o.setFloat(name, v)
	case string:
		if !optionWord.MatchString(v) {
			return fmt.Errorf("%s: %q is not one word", name, v)
		}
		o[name+"="+strconv.Quote(strings.ToLower(v))] = 0
	default:
		return fmt.Errorf("%s: expected a number, a word, true or false", name)
	}
	return nil
}

// setFloat makes 2.0 the same config as 2.
func (o Options) setFloat(name string, x float64) {
	if x == math.Trunc(x) && math.Abs(x) < 1<<53 {
		o[name] = int(x)
		return
	}
	o[name+"="+strings.ToLower(strconv.FormatFloat(x, 'g', -1, 64))] = 0
}

// MarshalTOML writes an inline table.
func (o Options) MarshalTOML() ([]byte, error) {
	var pairs []string
	for _, name := range o.Names() {
		text, _ := o.Text(name)
		pairs = append(pairs, name+" = "+text)
	}
	return []byte("{" + strings.Join(pairs, ", ") + "}"), nil
}
