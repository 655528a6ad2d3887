package runner_test

import (
	"cmp"
	"flag"
	"fmt"
	"go/types"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/warpsim/warpsim"

var update = flag.Bool("update", false, "rewrite the listings in testdata")

// TestTheExportedAPIIsTheListedOne covers all that another module can reach, by a name or through a field or a result.
func TestTheExportedAPIIsTheListedOne(t *testing.T) {
	t.Parallel()
	l := newListing((*listing).addAPI)
	for _, p := range load(t, packages.NeedTypes, module+"/...") {
		if p.Name == "main" || strings.Contains(p.PkgPath+"/", "/internal/") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			switch object := p.Types.Scope().Lookup(name); {
			case !object.Exported():
			case isDefinedType(object):
				l.visit(object.Type())
			default:
				l.visit(object.Type())
				l.lines = append(l.lines, types.ObjectString(object, (*types.Package).Name)+valueOf(object))
			}
		}
	}
	l.compare(t, "testdata/api.txt")
}

// TestTheKeysOnDiskAreTheListedOnes covers the CBOR files of a run directory, apart from the timing model's own state.
func TestTheKeysOnDiskAreTheListedOnes(t *testing.T) {
	t.Parallel()
	roots := map[string][]string{
		"checkpoint": {"envelope", "manifest", "entry"}, "sim": {"encodedSnapshot"}, "run": {"settings", "sampling"}, "command": {"Record"},
	}
	l := newListing((*listing).addKeys)
	for _, p := range load(t, packages.NeedTypes|packages.NeedSyntax, "../checkpoint", "../sim", "./internal/run", "./internal/command") {
		for _, name := range roots[p.Name] {
			l.visit(p.Types.Scope().Lookup(name).Type())
		}
	}
	for _, line := range l.lines {
		if strings.Contains(line, untagged) {
			t.Errorf("a field's key would change with its name: %s", line)
		}
	}
	l.compare(t, "testdata/keys.txt")
}

func load(t *testing.T, mode packages.LoadMode, patterns ...string) []*packages.Package {
	t.Helper()
	list, err := packages.Load(&packages.Config{Mode: mode | packages.NeedName}, patterns...)
	if err != nil || packages.PrintErrors(list) > 0 {
		t.Fatalf("the packages cannot be loaded: %v", err)
	}
	return list
}

func valueOf(object types.Object) string {
	if c, isConstant := object.(*types.Const); isConstant {
		return " = " + c.Val().String()
	}
	return ""
}

func isDefinedType(object types.Object) bool {
	name, isType := object.(*types.TypeName)
	return isType && !name.IsAlias()
}

// listing has a line for each of the project's types that it has visited.
type listing struct {
	lines []string
	seen  map[string]bool
	add   func(*listing, *types.Named)
}

func newListing(add func(*listing, *types.Named)) *listing {
	return &listing{seen: map[string]bool{}, add: add}
}

// visit adds the named types that a type is made of, and returns how it is written.
func (l *listing) visit(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if p := t.Obj().Pkg(); p != nil && strings.HasPrefix(p.Path(), module) && !l.seen[t.String()] {
			l.seen[t.String()] = true
			l.add(l, t)
		}
	case *types.Signature:
		for _, v := range slices.Concat(slices.Collect(t.Params().Variables()), slices.Collect(t.Results().Variables())) {
			l.visit(v.Type())
		}
	case *types.Map:
		l.visit(t.Key())
		l.visit(t.Elem())
	case interface{ Elem() types.Type }:
		l.visit(t.Elem())
	}
	return types.TypeString(t, (*types.Package).Name)
}

func (l *listing) addAPI(t *types.Named) {
	name := l.visit(t)
	if s, isStruct := t.Underlying().(*types.Struct); !isStruct {
		form := l.visit(t.Underlying())
		l.lines = append(l.lines, fmt.Sprintf("type %s %s", name, form))
	} else {
		var fields []string
		for f := range s.Fields() {
			if f.Embedded() {
				fields = append(fields, l.visit(f.Type()))
			} else if f.Exported() {
				fields = append(fields, f.Name()+" "+l.visit(f.Type()))
			}
		}
		l.lines = append(l.lines, fmt.Sprintf("type %s struct{%s}%s", name, strings.Join(fields, "; "), map[bool]string{true: " comparable"}[types.Comparable(t)]))
	}
	for m := range t.Methods() {
		if m.Exported() {
			l.visit(m.Type())
			l.lines = append(l.lines, types.ObjectString(m, (*types.Package).Name))
		}
	}
}

const untagged = "(untagged)"

func (l *listing) addKeys(t *types.Named) {
	s, isStruct := t.Underlying().(*types.Struct)
	encodesItself := slices.ContainsFunc(slices.Collect(t.Methods()), func(m *types.Func) bool { return m.Name() == "MarshalText" || m.Name() == "MarshalCBOR" })
	if encodesItself {
		return
	}
	if !isStruct {
		words, scope := []string{l.visit(t) + ":", l.visit(t.Underlying())}, t.Obj().Pkg().Scope()
		for _, name := range scope.Names() {
			if c, isConstant := scope.Lookup(name).(*types.Const); isConstant && types.Identical(c.Type(), t) {
				words = append(words, c.Val().String())
			}
		}
		l.lines = append(l.lines, strings.Join(words, " "))
		return
	}
	var keys []string
	inOrder := false
	for i := range s.NumFields() {
		f, tag := s.Field(i), reflect.StructTag(s.Tag(i))
		switch key, how, _ := strings.Cut(cmp.Or(tag.Get("cbor"), tag.Get("json")), ","); {
		case how == "toarray":
			inOrder, keys = true, append(keys, "a list")
		case key == "-" || !f.Exported() && !f.Embedded():
		case key == "" && (f.Embedded() || inOrder):
			keys = append(keys, l.visit(f.Type()))
		default:
			keys = append(keys, cmp.Or(key, untagged+f.Name())+" "+l.visit(f.Type()))
		}
	}
	l.lines = append(l.lines, l.visit(t)+": "+strings.Join(keys, "; "))
}

func (l *listing) compare(t *testing.T, path string) {
	t.Helper()
	if slices.Sort(l.lines); *update {
		if err := os.WriteFile(path, []byte(strings.Join(l.lines, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, line := range listed {
		if !slices.Contains(l.lines, line) {
			t.Errorf("%s has this, which users depend on; it may only grow:\n%s", path, line)
		}
	}
	for _, line := range l.lines {
		if !slices.Contains(listed, line) {
			t.Errorf("%s lacks this; if it is to be kept for ever, run this test with -update:\n%s", path, line)
		}
	}
}
