package runner_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// TestTheExportedAPIIsCompatibleWithEveryRelease covers all that another module can reach, by a name or through a field or a result.
func TestTheExportedAPIIsCompatibleWithEveryRelease(t *testing.T) {
	t.Parallel()
	var own []*types.Package
	imports := importer{}
	for _, p := range must(modulePackages()) {
		own = append(own, p.Types)
	}
	for p := range packages.Postorder(must(modulePackages())) {
		imports[p.PkgPath] = p.Types
	}
	today := outlineAPI(own)
	for path, promised := range released(t, "api.txt", today) {
		for _, change := range incompatibleChanges(t, promised, today, imports) {
			// The format's number is there to be raised.
			if !strings.HasPrefix(change, "Checkpoint_Format: value changed") {
				t.Errorf("this would break a program that was written against %s:\n%s", path, change)
			}
		}
	}
}

func TestTheExportedAPICheckTellsBreaksFromAdditions(t *testing.T) {
	t.Parallel()
	const (
		inner = "package PKG; type Inner struct{ Deep Leaf }; type Leaf struct{ Size int }; func (Leaf) Double() int { return 0 }; type Set[T any] struct{ One T }"
		outer = `package sim; import "` + module + `/sim/internal/PKG"; type Config struct{ PKG.Inner }; const Limit = 4; func New(c *Config) PKG.Set[int] { panic(0) }`
	)
	outline := func(edits ...string) string {
		edit, imports := strings.NewReplacer(append(edits, "PKG", "config")...), importer{}
		var list []*types.Package
		for _, p := range [][2]string{{"/sim/internal/PKG", inner}, {"/sim", outer}} {
			path := module + edit.Replace(p[0])
			imports[path] = must(typeCheck(path, edit.Replace(p[1]), imports))
			list = append(list, imports[path])
		}
		return outlineAPI(list)
	}
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{"PKG", "moved", false},
		{"Leaf", "Renamed", false},
		{"Size int", "Size, Added int", false},
		{"const Limit", "func Added() {}; const Limit", false},
		{"Size int", "Bytes int", true},
		{"Size int", "Size int64", true},
		{"Size int", "Size int; hidden []int", true}, // it can no longer be compared
		{"Double", "double", true},
		{"Inner", "Embedded", true}, // which is the name of a field too
		{"PKG.Inner }", "Inner config.Inner }", true},
		{"One T", "Two T", true},
		{"Limit = 4", "Limit = 5", true},
		{"c *Config", "c *Config, more int", true},
	} {
		if changes := incompatibleChanges(t, outline(), outline(c.from, c.to), importer{}); (len(changes) > 0) != c.breaks {
			t.Errorf("with %q in place of %q, the incompatible changes are %q", c.to, c.from, changes)
		}
	}
}

func incompatibleChanges(t *testing.T, before, after string, imports importer) (messages []string) {
	t.Helper()
	was, beforeErr := typeCheck("api", before, imports)
	is, afterErr := typeCheck("api", after, imports)
	check(t, errors.Join(beforeErr, afterErr))
	for _, change := range apidiff.Changes(was, is).Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

// importer has packages by their paths.
type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) {
	if i[path] == nil {
		return nil, fmt.Errorf("nothing imports %s any more", path)
	}
	return i[path], nil
}

func typeCheck(path, source string, imports importer) (*types.Package, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, 0)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: imports, IgnoreFuncBodies: true}
	return config.Check(path, files, []*ast.File{file}, nil)
}

// outlineAPI writes the API of some packages as the declarations of a single one, which any toolchain can read.
//
// It has to be a single one because apidiff knows a type of another package only by its path and name. It would
// miss a field that an internal type has lost, and object to one that has only moved. Here every type is unexported,
// as sim_Device, so apidiff matches types by how they are reached. A name that users can write is exported, as Sim_Device.
func outlineAPI(list []*types.Package) string {
	o := &outline{seen: map[*types.TypeName]bool{}, imports: map[string]string{}}
	for _, p := range list {
		if p.Name() == "main" || strings.Contains(p.Path()+"/", "/internal/") {
			continue
		}
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				o.export(object)
			}
		}
	}
	return "package api\n\n" + sortedLines(slices.Collect(maps.Values(o.imports))) + "\n" + sortedLines(o.declarations)
}

type outline struct {
	declarations []string
	imports      map[string]string // declarations, by path
	seen         map[*types.TypeName]bool
}

func (o *outline) declare(format string, args ...any) {
	o.declarations = append(o.declarations, fmt.Sprintf(format, args...))
}

func isOurs(p *types.Package) bool { return p != nil && strings.HasPrefix(p.Path(), module+"/") }

// prefixOf starts the names of what one of our packages declares.
func prefixOf(p *types.Package) string {
	return strings.NewReplacer(module+"/", "", "internal/", "", "/", "_").Replace(p.Path()) + "_"
}

func (o *outline) export(object types.Object) {
	prefix := prefixOf(object.Pkg())
	name, form := strings.ToUpper(prefix[:1])+prefix[1:]+object.Name(), o.spell(object.Type())
	switch object := object.(type) {
	case *types.TypeName:
		// A generic type is spelt with its parameters, as T[P any], and used with only their names.
		base, parameters, isGeneric := strings.Cut(form, "[")
		if isGeneric {
			var names []string
			for p := range object.Type().(interface{ TypeParams() *types.TypeParamList }).TypeParams().TypeParams() {
				names = append(names, p.Obj().Name())
			}
			name, form = name+"["+parameters, base+"["+strings.Join(names, ", ")+"]"
		}
		o.declare("type %s = %s", name, form)
	case *types.Func:
		o.declare("func %s%s {}", name, strings.TrimPrefix(form, "func"))
	case *types.Const:
		value := object.Val().ExactString()
		if object.Val().Kind() == constant.Float {
			value = "1.0 * " + value // it is written as a fraction of two integers
		}
		if strings.HasPrefix(form, "untyped") {
			form = ""
		}
		o.declare("const %s = %s(%s)", name, form, value)
	default:
		o.declare("var %s %s", name, form)
	}
}

// spell returns how a type is written in the outline, and declares the types that it is made of.
func (o *outline) spell(t types.Type) string {
	o.visit(t)
	const noDot = "\x00"
	text := types.TypeString(t, func(p *types.Package) string {
		if isOurs(p) {
			return prefixOf(p) + noDot
		}
		o.imports[p.Path()] = fmt.Sprintf("import %q", p.Path())
		return p.Name()
	})
	return strings.ReplaceAll(text, noDot+".", "")
}

// declared is a type that has a name: a defined type or an alias.
type declared interface {
	Obj() *types.TypeName
	TypeArgs() *types.TypeList
}

func (o *outline) visit(t types.Type) {
	switch t := t.(type) {
	case declared:
		for argument := range t.TypeArgs().Types() {
			o.visit(argument)
		}
		if name := t.Obj(); isOurs(name.Pkg()) && !o.seen[name] {
			o.seen[name] = true
			o.declareType(name.Type())
		}
	case *types.Signature:
		for p := range t.TypeParams().TypeParams() {
			o.visit(p.Constraint())
		}
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			o.visit(v.Type())
		}
	case *types.Interface:
		for method := range t.ExplicitMethods() {
			o.visit(method.Type())
		}
		for embedded := range t.EmbeddedTypes() {
			o.visit(embedded)
		}
	case *types.Struct:
		for field := range t.Fields() {
			o.visit(field.Type())
		}
	case *types.Map:
		o.visit(t.Key())
		o.visit(t.Elem())
	case interface{ Elem() types.Type }:
		o.visit(t.Elem())
	}
}

func (o *outline) declareType(t types.Type) {
	switch t := t.(type) {
	case *types.Alias:
		o.declare("type %s = %s", o.spell(t), o.spell(t.Rhs()))
	case *types.Named:
		for p := range t.TypeParams().TypeParams() {
			o.visit(p.Constraint())
		}
		o.declare("type %s %s", o.spell(t), o.spellUnderlying(t))
		for method := range t.Methods() {
			if signature := method.Signature(); method.Exported() {
				o.declare("func (%s) %s%s {}", o.spell(signature.Recv().Type()), method.Name(), strings.TrimPrefix(o.spell(signature), "func"))
			}
		}
	}
}

// spellUnderlying leaves out the fields that users cannot see, but not whether they let a struct be compared.
func (o *outline) spellUnderlying(t *types.Named) string {
	s, isStruct := t.Underlying().(*types.Struct)
	if !isStruct {
		return o.spell(t.Underlying())
	}
	var fields []string
	for field := range s.Fields() {
		if field.Embedded() {
			fields = append(fields, o.spell(field.Type()))
		}
		// One of our types has another name here, so where it is embedded, it is listed again under its own.
		if field.Exported() && (!field.Embedded() || strings.Contains(field.Type().String(), module)) {
			fields = append(fields, field.Name()+" "+o.spell(field.Type()))
		}
	}
	if !types.Comparable(t) {
		fields = append(fields, "_ func()")
	}
	return "struct{ " + strings.Join(fields, "; ") + " }"
}
