package input

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// maxNesting bounds brackets and dotted keys, whose cost in the TOML parser grows faster than their length.
const maxNesting = 100

// Document is TOML text, and the name under which to report its faults.
type Document struct{ Name, Text string }

// Errorf reports a fault at a line, or in the document as a whole if that is 0.
func (d Document) Errorf(line int, format string, args ...any) error {
	where := d.Name
	if line > 0 && strings.Contains(d.Text, "\n") {
		where = fmt.Sprintf("%s:%d", d.Name, line)
	}
	return Errorf("%s: %w", where, fmt.Errorf(format, args...))
}

// Lines lists the lines that match a pattern, since the parser does not say where a value was.
func (d Document) Lines(pattern string) (numbers []int) {
	matcher := regexp.MustCompile("(?i)" + pattern)
	for i, line := range strings.Split(d.Text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if matcher.MatchString(line) {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

// LineOfKey is the first line that sets a key or opens a table of that name, or 0.
func (d Document) LineOfKey(key string) int {
	return append(d.Lines(`(^|[\s{,.\["'])`+regexp.QuoteMeta(strings.ToValidUTF8(key, ""))+`["']?\s*[=.\]]`), 0)[0]
}

var quotedOrComment = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|#.*`)

func (d Document) checkNesting() error {
	depth := 0
	for i, line := range strings.Split(d.Text, "\n") {
		dots := 0
		for _, c := range quotedOrComment.ReplaceAllString(line, "") {
			switch c {
			case '[', '{':
				depth++
			case ']', '}':
				depth--
			case '.':
				dots++
			case ',':
				dots = 0
			}
			if depth+dots > maxNesting {
				return d.Errorf(i+1, "nested more than %d deep", maxNesting)
			}
		}
	}
	return nil
}

var (
	decodeError = regexp.MustCompile(`^toml: (?:line (\d+) )?\(last key "(.*?)"\): (.*)`)
	wrongType   = regexp.MustCompile(`incompatible types: TOML value has type (.*); destination has type (.*)`)
)

// Decode sets the fields of into that the document mentions. An unknown key is an error.
func Decode[T any](d Document, into *T) error {
	if err := d.checkNesting(); err != nil {
		return err
	}
	meta, err := toml.Decode(d.Text, into)
	if syntax := (toml.ParseError{}); errors.As(err, &syntax) {
		if syntax.LastKey != "" {
			syntax.Message = syntax.LastKey + ": " + syntax.Message
		}
		return d.Errorf(syntax.Position.Line, "%s", syntax.Message)
	}
	if err != nil {
		if parts := decodeError.FindStringSubmatch(err.Error()); parts != nil {
			line, _ := strconv.Atoi(parts[1])
			return d.Errorf(line, "%s: %s", parts[2], inUsersTerms(parts[3]))
		}
		return d.Errorf(0, "%w", err)
	}
	for _, key := range meta.Undecoded() {
		for depth, name := range key {
			if known := keysAt(reflect.TypeFor[T](), key[:depth]); known != nil && !containsFold(known, name) {
				return d.Errorf(d.LineOfKey(name), "unknown key %q%s", key[:depth+1].String(), Suggest(name, known))
			}
		}
	}
	return nil
}

func inUsersTerms(message string) string {
	types := wrongType.FindStringSubmatch(message)
	if types == nil {
		return message
	}
	names := map[string]string{
		"string": "text in quotes", "int64": "a whole number", "integer": "a whole number", "float64": "a number with a fraction", "float": "a number",
		"bool": "true or false", "boolean": "true or false", "slice": "a list in brackets", "[]any": "a list", "[]map[string]any": "a list of tables", "map[string]any": "a table",
	}
	return fmt.Sprintf("expected %s, not %s", cmp.Or(names[types[2]], types[2]), cmp.Or(names[types[1]], types[1]))
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// keysAt lists the keys of the table at a path, or nil if it takes any.
func keysAt(t reflect.Type, path []string) (keys []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[toml.Unmarshaler]()) {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		switch {
		case name == "" || name == "-":
		case len(path) == 0:
			keys = append(keys, name)
		case strings.EqualFold(name, path[0]):
			return keysAt(field.Type, path[1:])
		}
	}
	return keys
}

// Keys lists the dotted keys of a document that Decode has accepted, in the order in which they are written.
func (d Document) Keys() (keys []string) {
	meta, _ := toml.Decode(d.Text, &struct{}{})
	for _, key := range meta.Keys() {
		keys = append(keys, strings.Join(key, "."))
	}
	return keys
}
