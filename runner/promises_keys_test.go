package runner_test

import (
	"cmp"
	"fmt"
	"go/constant"
	"go/types"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// unreleasedKeys lists the keys that have been added since the last release.
const unreleasedKeys = "testdata/keys.txt"

// codec is an encoding, by the name of its struct tag.
type codec string

const (
	inCBOR codec = "cbor"
	inJSON codec = "json"
	inTOML codec = "toml"
)

// keyedFile is something that users write or keep. Its Go type is found by some of its
// keys, so that types can be renamed and moved.
type keyedFile struct {
	name    string
	codec   codec
	knownBy string
}

var keyedFiles = []keyedFile{
	{"job.toml", inTOML, "modules buffer launch gpu"},
	{"study.toml", inTOML, "job slurm"},
	{"gpu.toml", inTOML, "extends core dram"},

	{"document", inCBOR, "format hash body"},
	{"run.cbor", inCBOR, "options program job"},
	{"checksums.cbor", inCBOR, "files ended"},
	{"journal.cbor", inCBOR, "command reply"},
	{"sample.cbor", inCBOR, "profile design measured"},
	{"checkpoint", inCBOR, "commands device modules memory"},
	// The timing model's own state is raw CBOR in this one. It belongs to a version of the model, and is no promise.
	{"checkpoint.device", inCBOR, "progress allocations launches"},

	{"checkpoint.host", inCBOR, "snapshot commands journal_at"},
	{"history.cbor", inCBOR, "path original copy"},

	{"stats.json", inJSON, "total memory_digest by_name"},
	{"kernels.jsonl", inJSON, "id symbol grid occupancy_limit"},
	{"progress.json", inJSON, "at samples_done"},
	{"timeline.jsonl", inJSON, "cycle thread_insts l1 dram"},
	{"plan.jsonl.header", inJSON, "format source axes"},
	{"plan.jsonl.task", inJSON, "name key spec"},
	{"task.json", inJSON, "key state attempts"},
	{"status--json", inJSON, "counts tasks"},
	{"inspect--json", inJSON, "checkpoints data_bytes"},
}

func TestTheKeysOnDiskOnlyGrow(t *testing.T) {
	t.Parallel()
	var own []*types.Package
	for _, p := range must(modulePackages()) {
		own = append(own, p.Types)
	}
	today := listKeys(t, own, keyedFiles)
	listings := released(t, "keys.txt", sortedLines(today))
	if *release != "" {
		check(t, os.WriteFile(unreleasedKeys, nil, 0o666))
	}
	listings[unreleasedKeys] = string(must(os.ReadFile(unreleasedKeys)))

	var listed []string
	for path, text := range listings {
		listed = append(listed, linesOf(text)...)
		for _, line := range without(linesOf(text), today) {
			t.Errorf("this is gone or has changed, but %s promises it: %s", path, line)
		}
	}
	added := without(today, listed)
	switch {
	case len(added) == 0:
	case *update:
		check(t, os.WriteFile(unreleasedKeys, []byte(sortedLines(append(added, linesOf(listings[unreleasedKeys])...))), 0o666))
	default:
		t.Errorf("these keys are new; if they are to be kept for ever, run this test with -update:\n%s", sortedLines(added))
	}
}

func TestTheKeysOnDiskAreListedByPathAndNotByGoName(t *testing.T) {
	t.Parallel()
	source := strings.ReplaceAll(`package p
		type Root struct { Base; Parts []*Part 'cbor:"parts,omitempty"'; Skipped int 'cbor:"-"'; hidden int }
		type Base struct { Mode Mode 'json:"mode"' }
		type Mode string
		const Fast Mode = "fast"
		type Part struct { Spans map[string]Span 'cbor:"spans"'; Inner *Part 'cbor:"inner"' }
		type Span struct { _ struct{} 'cbor:",toarray"'; From int; Hash [4]byte }`, "'", "`")
	const want = `f mode = "fast"
f mode: text
f parts: list
f parts[].inner: table
f parts[].spans.*: list
f parts[].spans.*[0]: integer
f parts[].spans.*[1]: bytes
f parts[].spans: table by text
f parts[]: table
`
	renamed := strings.NewReplacer("Root", "Top", "Base", "Common", "Part", "Piece", "Span", "Range", "Mode", "Way", "From", "Start").Replace(source)
	for path, text := range map[string]string{module + "/p": source, module + "/moved": renamed} {
		p := must(typeCheck(path, text, importer{}))
		if got := sortedLines(listKeys(t, []*types.Package{p}, []keyedFile{{"f", inCBOR, "mode parts"}})); got != want {
			t.Errorf("the keys of %s are\n%s", path, got)
		}
	}
}

func linesOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// without returns the lines that are not among some others.
func without(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}

// listKeys gives a line for each key of each file, with its path and its kind of value, and one for each word that it may hold.
func listKeys(t *testing.T, list []*types.Package, files []keyedFile) (lines []string) {
	t.Helper()
	for _, file := range files {
		root := file.findType(list)
		if root == nil {
			t.Fatalf("no struct has these %s keys of %s any more: %s", file.codec, file.name, file.knownBy)
		}
		w := &keyWalk{t: t, file: file, inside: []*types.Struct{root}}
		w.members("", root)
		lines = append(lines, w.lines...)
	}
	return lines
}

// findType takes the struct with the most keys, since others may read only a part of the file.
func (f keyedFile) findType(list []*types.Package) (root *types.Struct) {
	most := 0
	for _, p := range list {
		for _, name := range p.Scope().Names() {
			s, isStruct := p.Scope().Lookup(name).Type().Underlying().(*types.Struct)
			if !isStruct {
				continue
			}
			var keys []string
			for _, m := range f.codec.membersOf(s) {
				if m.key != "" {
					keys = append(keys, m.key)
				}
			}
			if len(keys) > most && len(without(strings.Fields(f.knownBy), keys)) == 0 {
				root, most = s, len(keys)
			}
		}
	}
	return root
}

// member is a field that is encoded. Its key is "" if it has no tag.
type member struct {
	key   string
	field *types.Var
	tag   reflect.StructTag
}

func (c codec) membersOf(s *types.Struct) (members []member) {
	for i := range s.NumFields() {
		m := member{field: s.Field(i), tag: reflect.StructTag(s.Tag(i))}
		tag := m.tag.Get(string(c))
		if c == inCBOR {
			tag = cmp.Or(tag, m.tag.Get("json"))
		}
		m.key, _, _ = strings.Cut(tag, ",")
		embedded, isStruct := pointee(m.field.Type()).Underlying().(*types.Struct)
		switch {
		case m.key == "-":
		case m.key == "" && m.field.Embedded() && isStruct:
			if embedded != s {
				members = append(members, c.membersOf(embedded)...)
			}
		case m.field.Exported():
			members = append(members, m)
		}
	}
	return members
}

func pointee(t types.Type) types.Type {
	if pointer, isPointer := t.Underlying().(*types.Pointer); isPointer {
		return pointee(pointer.Elem())
	}
	return types.Unalias(t)
}

type keyWalk struct {
	t      *testing.T
	file   keyedFile
	inside []*types.Struct // so that a table that holds its own kind is listed once
	lines  []string
}

func (w *keyWalk) add(path, rest string) {
	w.lines = append(w.lines, w.file.name+" "+strings.TrimPrefix(path, ".")+rest)
}

// isList reports whether CBOR has a struct's fields in order, without keys.
func (w *keyWalk) isList(s *types.Struct) bool {
	return w.file.codec == inCBOR && s.NumFields() > 0 && strings.Contains(s.Tag(0), ",toarray")
}

func (w *keyWalk) members(path string, s *types.Struct) {
	for i, m := range w.file.codec.membersOf(s) {
		switch {
		case w.isList(s):
			w.value(fmt.Sprintf("%s[%d]", path, i), m.field.Type())
		case m.key == "":
			w.t.Errorf("%s has no %s tag, so its key in %s would change with its name", m.field, w.file.codec, w.file.name)
		default:
			w.value(path+"."+m.key, m.field.Type())
		}
		for word := range strings.FieldsFuncSeq(m.tag.Get("enum"), func(r rune) bool { return r == ',' }) {
			w.add(path+"."+m.key, fmt.Sprintf(" = %q", word))
		}
	}
}

func (w *keyWalk) value(path string, t types.Type) {
	t = pointee(t)
	kind, hasParts := w.kindOf(t)
	if w.file.codec == inTOML {
		w.add(path, "") // a key that users write may come to take more kinds of value
	} else {
		w.add(path, ": "+kind)
	}
	for _, word := range wordsOf(t) {
		w.add(path, " = "+word)
	}
	if !hasParts {
		return
	}
	switch t := t.Underlying().(type) {
	case *types.Struct:
		if !slices.Contains(w.inside, t) {
			w.inside = append(w.inside, t)
			w.members(path, t)
			w.inside = w.inside[:len(w.inside)-1]
		}
	case *types.Map:
		w.value(path+".*", t.Elem())
	case interface{ Elem() types.Type }:
		w.value(path+"[]", t.Elem())
	}
}

func (w *keyWalk) kindOf(t types.Type) (kind string, hasParts bool) {
	has := func(method string) bool { return types.NewMethodSet(types.NewPointer(t)).Lookup(nil, method) != nil }
	_, isMap := t.Underlying().(*types.Map)
	switch {
	case isMap && has("UnmarshalTOML"): // a mechanism's parameters, which are still a table, and take whole numbers among other values
	case has("UnmarshalText") || has("MarshalText"):
		return "text", false
	case has("Unmarshal" + strings.ToUpper(string(w.file.codec))), has("Marshal" + strings.ToUpper(string(w.file.codec))):
		return "encoded", false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		kinds := map[types.BasicInfo]string{types.IsBoolean: "boolean", types.IsInteger: "integer", types.IsFloat: "number", types.IsString: "text"}
		return kinds[t.Info()&^types.IsUnsigned], false
	case *types.Struct:
		if w.isList(t) {
			return "list", true
		}
		return "table", true
	case *types.Map:
		key, _ := w.kindOf(t.Key())
		return "table by " + key, true
	case interface{ Elem() types.Type }:
		if types.Identical(t.Elem(), types.Typ[types.Byte]) {
			return "bytes", false
		}
		return "list", true
	}
	return "anything", false
}

// wordsOf lists the constants of one of our string types, in quotes.
func wordsOf(t types.Type) (words []string) {
	named, isNamed := t.(*types.Named)
	if !isNamed || !isOurs(named.Obj().Pkg()) {
		return nil
	}
	scope := named.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		if c, isConstant := scope.Lookup(name).(*types.Const); isConstant && types.Identical(c.Type(), t) && c.Val().Kind() == constant.String {
			words = append(words, c.Val().ExactString())
		}
	}
	return words
}
